//! Which of the imported metrics are for this machine.

use foldhash::HashSet;
use tiny_sort::stable::sort_by_key;

use crate::catalog::base::Catalog;
use crate::family::is_for_pmu;
use crate::tables::{MetricRow, MetricTable, matches_whole};
use crate::text::Caseless;

impl Catalog {
    /// The imported metrics of the machine's CPUs, then of its system PMUs, then those for every CPU.
    ///
    /// Where each core type has its own CPU id, a CPU's metrics have that core's PMU. A metric
    /// for every CPU gives way to one of the same name for this machine.
    pub(crate) fn metric_rows(&self) -> Vec<MetricRow<'_>> {
        let mut rows = Vec::new();
        for (core_pmu, table) in self.cpu_metric_tables() {
            let on_its_core = |row| MetricRow { pmu: core_pmu, ..row };
            rows.extend(table.rows().map(|row| if row.pmu.is_empty() { on_its_core(row) } else { row }));
        }
        rows.retain(|row| !self.machine().pmu(row.pmu).is_some_and(|core| core.has_no_cpus()));
        rows.extend(self.soc_metrics().into_iter().flat_map(|(_, rows)| rows));
        let taken: HashSet<_> = rows.iter().map(|row| Caseless(row.name)).collect();
        let common = self.tables().common_metrics().into_iter().flat_map(MetricTable::rows);
        rows.extend(common.filter(|row| !taken.contains(&Caseless(row.name))));
        rows
    }

    /// The name of each imported group that has a description, and the description.
    pub(crate) fn metric_group_descriptions(&self) -> Vec<(&str, &str)> {
        let mut groups: Vec<_> = self.metric_tables().into_iter().flat_map(MetricTable::groups).collect();
        sort_by_key(&mut groups, |(name, _)| *name);
        groups.dedup_by_key(|(name, _)| *name);
        groups
    }

    /// Whether the kernel's tables were imported by a release that left out their metrics.
    pub(crate) fn has_import_without_metrics(&self) -> bool {
        self.tables().imported_metrics().is_none()
    }

    /// Every table that [`Self::metric_rows`] draws on.
    pub(crate) fn metric_tables(&self) -> Vec<MetricTable<'_>> {
        let cpus = self.cpu_metric_tables().into_iter().map(|(_, table)| table);
        let socs = self.soc_metrics().into_iter().map(|(table, _)| table);
        cpus.chain(socs).chain(self.tables().common_metrics()).collect()
    }

    /// The table of each CPU id. Where there are several ids, it comes with the name of its core PMU.
    fn cpu_metric_tables(&self) -> Vec<(&str, MetricTable<'_>)> {
        let ids = self.machine().cpu_ids();
        let mut tables = Vec::new();
        for id in ids {
            let core_pmu = id.pmu.as_deref().filter(|_| ids.len() > 1).unwrap_or_default();
            tables.extend(self.tables().metrics_for(&id.id).map(|table| (core_pmu, table)));
        }
        tables
    }

    /// A system-on-chip's metrics go by the `identifier` file of their PMU, and not by the CPU.
    fn soc_metrics(&self) -> Vec<(MetricTable<'_>, Vec<MetricRow<'_>>)> {
        let identified = self.machine().identified_pmus();
        if identified.is_empty() {
            return Vec::new();
        }
        let has_pmu_for = |row: &MetricRow<'_>| {
            let mut named = identified.iter().filter(|(name, _)| row.pmu.is_empty() || is_for_pmu(row.pmu, name));
            !row.compat.is_empty() && named.any(|(_, identifier)| matches_whole(row.compat, &[identifier]))
        };
        let given_as_cpu: Vec<_> = self.cpu_metric_tables().into_iter().map(|(_, table)| table.model).collect();
        let mut found = Vec::new();
        for table in self.tables().soc_metrics().filter(|table| !given_as_cpu.contains(&table.model)) {
            let rows: Vec<_> = table.rows().collect();
            let for_one_pmu = rows.chunk_by(|a, b| (a.pmu, a.compat) == (b.pmu, b.compat));
            let matching: Vec<_> = for_one_pmu.filter(|rows| has_pmu_for(&rows[0])).flatten().copied().collect();
            if !matching.is_empty() {
                found.push((table, matching));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use serde_json::{Value, json};
    use tempfile::TempDir;

    use super::*;
    use crate::{Machine, MachineBuilder, Snapshot, Tables};

    fn write(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A folder with an import in `data`, and a system-on-chip's PMUs in `sysfs`.
    fn work() -> TempDir {
        let work = TempDir::new().unwrap();
        let metric = |name: &str| json!({"MetricName": name, "MetricExpr": "a / b"});
        let on_ddr = |name: &str, compat: &str| json!({"MetricName": name, "MetricExpr": "a", "Unit": "imx8_ddr", "Compat": compat});
        let full = json!({
            "MetricName": "Full", "MetricExpr": "cpu_atom@a\\,b@ /\n2", "Unit": "cpu_atom", "MetricGroup": "A;B",
            "ScaleUnit": "100%", "MetricThreshold": "Full > 0.1", "MetricConstraint": "NO_NMI_WATCHDOG",
            "BriefDescription": "Brief", "PublicDescription": "Long\twords",
        });
        let both = json!({"EventName": "E", "EventCode": "1", "Unit": "iMC", "MetricName": "both", "MetricExpr": "E"});
        let files: [(&str, Value); 7] = [
            (
                "x86/alderlake/metrics.json",
                json!([full, both, metric("IPC"), {"MetricName": "IPC", "MetricExpr": "2"}]),
            ),
            ("x86/alderlake/metricgroups.json", json!({"A": "The first\ngroup"})),
            ("common/common/metrics.json", json!([metric("ipc"), metric("anywhere")])),
            ("arm64/sbsa.json", json!([{"MetricName": "retiring", "MetricExpr": "r", "ScaleUnit": "100%"}])),
            ("arm64/arm/cortex-a55/m.json", json!([{"ArchStdEvent": "RETIRING", "MetricExpr": "own"}])),
            ("arm64/arm/cortex-a76/m.json", json!([{"ArchStdEvent": "retiring"}])),
            ("arm64/nxp/chip/sys/m.json", json!([on_ddr("here", "i.MX8M[PQ]"), on_ddr("elsewhere", "i.MX8MN")])),
        ];
        for (file, json) in files {
            write(&work.path().join("arch").join(file), &json.to_string());
        }
        for (file, text) in [
            ("arch/x86/mapfile.csv", "GenuineIntel-6-97,v1,alderlake,core"),
            ("arch/arm64/mapfile.csv", "0x410fd050,v1,arm/cortex-a55,core\n0x410fd0b0,v1,arm/cortex-a76,core"),
            ("sysfs/imx8_ddr0/type", "9"),
            ("sysfs/imx8_ddr0/identifier", "i.MX8MP"),
        ] {
            write(&work.path().join(file), text);
        }
        assert_eq!(Tables::import(work.path(), work.path().join("data")).unwrap().metrics, 9);
        work
    }

    /// The machine's catalog, and that of its snapshot.
    fn catalogs(work: &TempDir, machine: MachineBuilder) -> [Catalog; 2] {
        let catalog = Catalog::new(machine.build().unwrap(), Tables::load_from(work.path().join("data"))).unwrap();
        let mut saved = Vec::new();
        Snapshot::take(&catalog).unwrap().write(&mut saved).unwrap();
        [catalog, Snapshot::from_json(str::from_utf8(&saved).unwrap()).unwrap().into_catalog().unwrap()]
    }

    fn in_short(catalog: &Catalog) -> Vec<[&str; 3]> {
        catalog.metric_rows().iter().map(|row| [row.name, row.pmu, row.formula]).collect()
    }

    #[test]
    fn a_cpu_has_its_own_metrics_and_the_common_ones() {
        for catalog in catalogs(&work(), Machine::builder().cpu("GenuineIntel-6-9A-3")) {
            let full = MetricRow {
                name: "Full",
                formula: "cpu_atom@a\\,b@ / 2",
                pmu: "cpu_atom",
                groups: "A;B",
                scale_unit: "100%",
                threshold: "Full > 0.1",
                constraint: "NO_GROUP_EVENTS_NMI",
                compat: "",
                brief: "Brief",
                long: "Long words",
            };
            assert_eq!(catalog.metric_rows()[0], full);
            let rest = [["both", "uncore_imc", "E"], ["IPC", "", "a / b"], ["anywhere", "", "a / b"]];
            assert_eq!(in_short(&catalog)[1..], rest);
            assert_eq!(catalog.metric_group_descriptions(), [("A", "The first group")]);
            assert!(!catalog.has_import_without_metrics());
        }
    }

    #[test]
    fn each_kind_of_arm_core_has_its_own_metrics() {
        let machine = Machine::builder().cpu_of_pmu("little", "0x410fd050").cpu_of_pmu("big", "0x414fd0b1");
        for catalog in catalogs(&work(), machine) {
            assert_eq!(in_short(&catalog)[..2], [["retiring", "little", "own"], ["retiring", "big", "r"]]);
            assert_eq!(catalog.metric_rows()[0].scale_unit, "100%");
        }
    }

    #[test]
    fn a_system_pmu_has_the_metrics_that_match_its_identifier() {
        let work = work();
        for catalog in catalogs(&work, Machine::builder().sysfs(work.path().join("sysfs")).no_cpu()) {
            let expected = [["here", "imx8_ddr", "a"], ["ipc", "", "a / b"], ["anywhere", "", "a / b"]];
            assert_eq!(in_short(&catalog), expected);
        }
    }

    #[test]
    fn only_an_import_of_version_1_lacks_metrics() {
        let lacks = |tables| {
            Catalog::new(Machine::builder().cpu("amdzen4").build().unwrap(), tables)
                .unwrap()
                .has_import_without_metrics()
        };
        assert!(lacks(Tables::load_from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/tables-1"))));
        assert!(!lacks(Tables::built_in()));
    }
}
