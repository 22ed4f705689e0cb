//! Which module gives a PMU, and since which release of Linux, from `data/drivers.tsv`.

use std::sync::LazyLock;

use super::view::PmuView;
use crate::text::{columns, lines_of};

const DRIVERS: &str = include_str!("../../data/drivers.tsv");

static ROWS: LazyLock<Vec<[&str; 4]>> =
    LazyLock::new(|| lines_of(DRIVERS).filter(|row| !row.is_empty() && !row.starts_with('#')).map(columns).collect());

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Driver {
    /// How the names of the PMUs start that this is true of.
    pub pmus: &'static str,
    /// `None` if it is built into the kernel.
    pub module: Option<&'static str>,
    /// The first mainline release that has it for this CPU, where that is recent enough to matter.
    pub since: Option<(u32, u32)>,
    /// The numbers of the vendor and the PCI device without which it finds no PMU.
    pub pci_device: Option<&'static str>,
}

impl PmuView {
    /// `None` if no driver is known for this PMU on its CPU.
    pub(crate) fn driver(&self) -> Option<Driver> {
        let model = self.model()?;
        let name = if self.is_core { "core" } else { &self.name };
        let [_, pmu, module, settings] =
            *ROWS.iter().find(|[models, pmu, ..]| name.starts_with(pmu) && model.is_among(models))?;
        parse_driver(pmu, module, settings)
    }
}

fn parse_driver(pmus: &'static str, module: &'static str, settings: &'static str) -> Option<Driver> {
    let setting = |key| settings.split(' ').find_map(|word| word.strip_prefix(key));
    let release = |text: &str| {
        let (major, minor) = text.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    (module != "none").then(|| Driver {
        pmus,
        module: (module != "-").then_some(module),
        since: setting("since=").and_then(release),
        pci_device: setting("pci="),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Tables;

    #[test]
    fn every_row_names_known_models_and_settings() {
        let tables = Tables::built_in();
        for row in DRIVERS.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
            let columns: Vec<_> = row.split('\t').collect();
            assert!(columns[0].split(' ').all(|name| name.starts_with('@') || tables.model(name).is_some()), "{row}");
            let settings = columns.get(3).copied().unwrap_or_default();
            let driver = parse_driver("any", "any", settings).unwrap();
            let understood = usize::from(driver.since.is_some()) + usize::from(driver.pci_device.is_some());
            assert_eq!(understood, settings.split_whitespace().count(), "{row}");
        }
    }
}
