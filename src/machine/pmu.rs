//! One PMU as sysfs describes it. Each file is read on first use, and once.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tiny_sort::stable::sort_by;

use super::folder::{Files, Folder, Subfolder};
use crate::bits::{Alias, Field, Layout, parse_number};
use crate::cpu_list::CpuList;
use crate::error::Warnings;
use crate::family::UNNAMED_BOX;
use crate::name::is_plain;
use crate::text::{compare_names, excerpt, joined};

/// Files that describe the event of the same name, less the suffix.
const COMPANIONS: [&str; 4] = [".scale", ".unit", ".per-pkg", ".snapshot"];

const KERNELS_OWN: [&str; 5] = ["software", "tracepoint", "breakpoint", "kprobe", "uprobe"];

const TOP: &Subfolder = &Subfolder::NONE;

const UNWRITABLE: &str = "no event name could hold this name";

#[derive(Debug)]
pub(crate) struct Pmu {
    pub name: String,
    pub is_core: bool,
    folder: Folder,
    warnings: Arc<Warnings>,
    identity: OnceLock<Option<Identity>>,
    driver_name: OnceLock<Option<String>>,
    layout: OnceLock<Layout>,
    aliases: OnceLock<Vec<AliasFile>>,
}

#[derive(Debug)]
pub(crate) struct Identity {
    pub type_id: u32,
    /// From `cpus` for a core PMU, otherwise from `cpumask`.
    pub cpus: Option<CpuList>,
}

/// A file in `events/`.
#[derive(Debug)]
pub(crate) struct AliasFile {
    /// In lower case.
    pub name: String,
    file_name: String,
    /// Which of the [`COMPANIONS`] it has.
    companions: [bool; 4],
    alias: OnceLock<Option<Alias>>,
}

impl AliasFile {
    /// `names` are those of the folder, sorted.
    fn among(names: &[String]) -> Vec<Self> {
        let companion =
            |name| COMPANIONS.iter().zip(0..).find_map(|(suffix, kind)| Some((str::strip_suffix(name, suffix)?, kind)));
        let file = |name: &String| Self {
            name: name.to_ascii_lowercase(),
            file_name: name.clone(),
            companions: [false; 4],
            alias: OnceLock::new(),
        };
        let mut files: Vec<_> = names.iter().filter(|name| companion(name).is_none()).map(file).collect();
        for (owner, kind) in names.iter().filter_map(|name| companion(name)) {
            if let Ok(position) = files.binary_search_by_key(&owner, |file| &file.file_name) {
                files[position].companions[kind] = true;
            }
        }
        sort_by(&mut files, |a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
        files
    }
}

impl Pmu {
    pub(super) fn new(name: String, path: PathBuf, recorded: Option<Files>, warnings: &Arc<Warnings>) -> Option<Self> {
        if !is_plain(&name) {
            warnings.add(&path, UNWRITABLE);
            return None;
        }
        let folder = Folder { path, recorded };
        let is_core = name == "cpu" || name == "cpum_cf" || !is_common_and_no_core(&name) && folder.has("cpus");
        Some(Self {
            name,
            is_core,
            folder,
            warnings: Arc::clone(warnings),
            identity: OnceLock::new(),
            driver_name: OnceLock::new(),
            layout: OnceLock::new(),
            aliases: OnceLock::new(),
        })
    }

    /// `None`, with a warning, if the PMU is too damaged to use.
    pub fn identity(&self) -> Option<&Identity> {
        let read = || {
            let type_id = self.required("type", TOP, |text| text.parse().map_err(|_| not_a_number(text)))?;
            let file = if self.is_core { "cpus" } else { "cpumask" };
            let cpus = if self.is_kernels_own() { None } else { self.optional(file, TOP, str::parse)? };
            Some(Identity { type_id, cpus })
        };
        self.identity.get_or_init(read).as_ref()
    }

    /// Whether it stands for no hardware. It then works on every CPU, and has no folder of events.
    pub fn is_kernels_own(&self) -> bool {
        KERNELS_OWN.contains(&self.name.as_str())
    }

    /// Intel's driver registers a PMU for each core type that the model can have, even if this chip has none.
    pub fn has_no_cpus(&self) -> bool {
        self.is_core && self.identity().and_then(|identity| identity.cpus.as_ref()).is_some_and(CpuList::is_empty)
    }

    /// Whether it is a box of Intel's uncore that the driver knows only by its number in the firmware's table.
    pub fn is_unnamed_box(&self) -> bool {
        self.name.starts_with(UNNAMED_BOX)
    }

    /// For a box that the driver has a name for, the name that it would otherwise have, such as `uncore_type_6_0`.
    pub fn numbered_name(&self) -> Option<String> {
        self.text("alias")
    }

    /// What a core's driver takes the CPU for, such as `skylake`.
    pub fn driver_name(&self) -> Option<&str> {
        self.driver_name.get_or_init(|| self.text("caps/pmu_name")).as_deref()
    }

    /// Whether Intel's core driver does not know the CPU, and offers only what every Intel CPU has.
    pub fn has_generic_driver(&self) -> bool {
        self.driver_name().is_some_and(|name| name.starts_with("generic_arch"))
    }

    /// How many operations an Arm core can issue in a cycle. The driver says 0 if the core does not tell.
    pub fn slots(&self) -> Option<f64> {
        parse_number(&self.text("caps/slots")?).ok().filter(|&slots| slots > 0).map(|slots| slots as f64)
    }

    /// False for PMUs that never have an `identifier` file, which saves looking for one.
    pub fn may_be_on_a_soc(&self) -> bool {
        !self.is_core && self.name.contains('_') && !is_common_and_no_core(&self.name)
    }

    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            let (format, names) = self.names_in("format");
            let field =
                |name: String| self.required(&joined(["format/", &name]), &format, |text| Field::parse(&name, text));
            Layout::new(names.into_iter().filter_map(field).collect())
        })
    }

    /// Sorted by name.
    pub fn alias_files(&self) -> &[AliasFile] {
        self.aliases.get_or_init(|| AliasFile::among(&self.names_in("events").1))
    }

    pub fn alias_names_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let files = self.alias_files();
        let first = files.partition_point(|file| compare_names(file.name.as_bytes(), prefix.as_bytes()).is_lt());
        files[first..].iter().map(|file| file.name.as_str()).take_while(move |name| name.starts_with(prefix))
    }

    /// `name` is in lower case. `None` if there is no such alias, or a damaged one.
    pub fn alias(&self, name: &str) -> Option<&Alias> {
        let files = self.alias_files();
        let file = &files[files.binary_search_by(|file| compare_names(file.name.as_bytes(), name.as_bytes())).ok()?];
        file.alias.get_or_init(|| self.read_alias(file, TOP)).as_ref()
    }

    /// For when every alias will be wanted. Reading them together is quicker.
    pub fn read_aliases(&self) {
        let mut events = None;
        let files = self.aliases.get_or_init(|| {
            let (opened, names) = self.names_in("events");
            events = Some(opened);
            AliasFile::among(&names)
        });
        for file in files {
            let open = || self.folder.open("events").unwrap_or(Subfolder::NONE);
            file.alias.get_or_init(|| self.read_alias(file, events.get_or_insert_with(open)));
        }
    }

    fn read_alias(&self, file: &AliasFile, events: &Subfolder) -> Option<Alias> {
        let path = joined(["events/", &file.file_name]);
        let encode = |terms: &str| self.layout().encode(terms).map(|definition| (terms.to_owned(), definition));
        let (terms, definition) = match self.has_no_cpus() {
            // The driver gives a PMU some of its fields only when the first of its CPUs starts. That is no damage.
            true => encode(&self.text(&path)?).ok()?,
            false => self.required(&path, events, encode)?,
        };
        let [has_scale, has_unit, _, is_level] = file.companions;
        let mut alias = Alias { terms, definition, scale: None, unit: None, is_level };
        if has_scale {
            let scale = |text: &str| {
                text.parse().ok().filter(|scale: &f64| scale.is_finite()).ok_or_else(|| not_a_number(text))
            };
            alias.scale = self.optional(&joined([&path, ".scale"]), events, scale)?;
        }
        if has_unit {
            alias.unit = self.optional(&joined([&path, ".unit"]), events, str::parse::<String>)?;
        }
        Some(alias)
    }

    pub fn capabilities(&self) -> Vec<(String, String)> {
        let capability = |name: String| self.text(&format!("caps/{name}")).map(|value| (name, value));
        self.names_in("caps").1.into_iter().filter_map(capability).collect()
    }

    pub fn text(&self, file: &str) -> Option<String> {
        self.optional(file, TOP, str::parse::<String>).flatten()
    }

    /// Every file that lspmu reads, for a snapshot.
    pub fn record(&self) -> Files {
        let mut paths = Vec::from(["type", "cpus", "cpumask", "identifier", "alias"].map(str::to_owned));
        paths.extend(["interface/sockets", "interface/chipspersocket"].map(str::to_owned));
        for subfolder in ["caps", "format", "events"] {
            paths.extend(
                self.folder
                    .list(subfolder)
                    .into_iter()
                    .flat_map(|(_, names)| names)
                    .map(|name| format!("{subfolder}/{name}")),
            );
        }
        let text = |path: &str| self.folder.read(path, TOP).ok().flatten();
        paths.into_iter().filter_map(|path| text(&path).map(|text| (path, text))).collect()
    }

    fn names_in(&self, subfolder: &str) -> (Subfolder, Vec<String>) {
        let (opened, mut names) = self.folder.list(subfolder).unwrap_or_else(|error| {
            self.warn(subfolder, error);
            (Subfolder::NONE, Vec::new())
        });
        for name in names.extract_if(.., |name| !is_plain(name)) {
            self.warn(&format!("{subfolder}/{}", excerpt(&name)), UNWRITABLE);
        }
        (opened, names)
    }

    /// The outer `None` is a damaged file, and the inner a missing one.
    fn optional<T, E: fmt::Display>(
        &self,
        file: &str,
        within: &Subfolder,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<Option<T>> {
        let text = self.folder.read(file, within).map_err(|error| self.warn(file, error)).ok()?;
        text.map(|text| parse(text.trim())).transpose().map_err(|error| self.warn(file, error)).ok()
    }

    fn required<T, E: fmt::Display>(
        &self,
        file: &str,
        within: &Subfolder,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let value = self.optional(file, within, parse)?;
        if value.is_none() && !self.folder.has_dangling_link(file) {
            self.warn(file, "no such file");
        }
        value
    }

    fn warn(&self, file: &str, problem: impl fmt::Display) {
        self.warnings.add(&self.folder.path.join(file), problem);
    }
}

/// The kernel's own PMUs, and x86's beside the core. They have neither `cpus` nor `identifier`, and a server has hundreds.
fn is_common_and_no_core(name: &str) -> bool {
    KERNELS_OWN.contains(&name)
        || matches!(name, "msr" | "power" | "power_core")
        || ["uncore_", "cstate_", "intel_", "ibs_", "amd_"].iter().any(|start| name.starts_with(start))
}

fn not_a_number(text: &str) -> String {
    format!("`{}` is not a number", excerpt(text))
}
