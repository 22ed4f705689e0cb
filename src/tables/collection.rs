//! The tables of all CPU models, and which of them is for a CPU id.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tiny_sort::stable::{sort_by, sort_by_key};

use super::compiled::Sources;
use super::cpu_match::looks_like_an_id;
use super::layer::{Kind, Layer};
use super::libpfm::{self, PfmPmu};
use super::metrics::{MetricLayer, MetricTable};
use super::model::{Model, Section};
use super::rows::{Origin, Rows};
use super::{built_in, cpu_names, store};
use crate::error::{Error, Warning, Warnings};

/// The event tables of every known CPU: those built in, and any that the user imported.
///
/// A model's table is read when first needed.
#[derive(Debug)]
pub struct Tables {
    /// The built-in ones come first, in the order in which their ids must be tried.
    pub(super) layers: Vec<Layer>,
    /// Only an import of the kernel's tables has any.
    pub(super) metrics: Vec<MetricLayer>,
    /// The models that have been read, by name and by each CPU id that was asked for.
    models: Mutex<HashMap<String, Arc<Model>>>,
    /// Where an import has left its tables compiled.
    compiled: Option<PathBuf>,
    warnings: Warnings,
}

/// A CPU model, or a system-on-chip, that the tables know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The table's name, such as `sapphirerapids`.
    pub name: String,
    /// `x86`, `arm64`, `powerpc`, `s390` or `riscv`.
    pub architecture: String,
    /// Where the table that gives the bits came from, such as `linux 7.3.8`.
    pub source: String,
    /// That table's own version.
    pub version: String,
    /// Whether an import adds to the model.
    pub imported: bool,
    /// How many events that table has.
    pub events: usize,
    /// How many metrics were imported for the model.
    pub metrics: usize,
    /// Patterns for the CPU ids that it is for. None for a system-on-chip.
    pub cpu_ids: Vec<String>,
    /// libpfm's names for its core PMUs.
    pub libpfm: Vec<String>,
}

impl Tables {
    /// The built-in tables alone.
    pub fn built_in() -> Self {
        Self {
            layers: Layer::built_in(),
            metrics: Vec::new(),
            models: Mutex::default(),
            compiled: None,
            warnings: Warnings::default(),
        }
    }

    /// The built-in tables, and what was imported into [`Tables::user_folder`].
    pub fn load() -> Self {
        Self::user_folder().map_or_else(Self::built_in, Self::load_from)
    }

    /// The built-in tables, and what was imported into `folder`.
    ///
    /// A damaged file there is left out, and named in [`Tables::warnings`].
    pub fn load_from(folder: impl AsRef<Path>) -> Self {
        let mut tables = Self { compiled: Some(folder.as_ref().join("compiled")), ..Self::built_in() };
        for name in [store::LINUX_FILE, store::PERFMON_FILE, store::PERF_LIST_FILE] {
            match store::read(&folder.as_ref().join(name)) {
                Ok(layers) => layers.into_iter().for_each(|layer| tables.add(layer)),
                Err(error) => tables.warn(error),
            }
        }
        tables
    }

    /// `lspmu` in the XDG data folder. `None` if the user has no home.
    pub fn user_folder() -> Option<PathBuf> {
        let data_home = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Some(data_home.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("lspmu"))
    }

    /// The version of libpfm whose names are built in.
    pub fn libpfm_version(&self) -> &str {
        libpfm::version()
    }

    /// Every model, by architecture and name.
    pub fn models(&self) -> Vec<ModelInfo> {
        let info = |name: &str| {
            let layers = self.layers_of(name);
            let top = layers[0];
            let metrics = self.metrics.iter().find(|metrics| metrics.layer.model() == name);
            ModelInfo {
                name: top.model().to_owned(),
                architecture: top.architecture().to_owned(),
                source: top.source().to_owned(),
                version: top.version().to_owned(),
                imported: metrics.is_some() || layers.iter().any(|layer| layer.is_imported()),
                events: top.row_count(),
                metrics: metrics.map_or(0, |metrics| metrics.layer.row_count()),
                cpu_ids: top.cpu_ids().map(str::to_owned).collect(),
                libpfm: PfmPmu::of_model(name)
                    .into_iter()
                    .filter(PfmPmu::is_core_of_its_models)
                    .map(|pmu| pmu.name.to_owned())
                    .collect(),
            }
        };
        let mut models: Vec<_> = self.model_names().into_iter().map(info).collect();
        sort_by(&mut models, |a, b| a.architecture.cmp(&b.architecture));
        models
    }

    /// How many metrics were imported, for all CPUs together.
    ///
    /// `None` if the kernel's tables were imported by a release that left out their metrics.
    /// Importing them again brings the metrics.
    pub fn imported_metrics(&self) -> Option<usize> {
        let has_kernel_import = self.layers.iter().any(|layer| layer.origin() == Origin::KernelImport);
        if has_kernel_import && self.metrics.is_empty() {
            return None;
        }
        Some(self.metrics.iter().fold(0, |sum: usize, metrics| sum.saturating_add(metrics.layer.row_count())))
    }

    /// Whether an import adds to the model of this name.
    pub fn has_import_for(&self, model: &str) -> bool {
        self.layers_of(model).iter().any(|layer| layer.is_imported())
    }

    /// Reads every imported table, so that [`Tables::warnings`] names all that are damaged.
    ///
    /// Without this, each table is checked when it is first needed.
    pub fn verify(&self) {
        for layer in self.layers.iter().chain(self.metrics.iter().map(|metrics| &metrics.layer)) {
            if let Err(error) = layer.text() {
                self.warn(error);
            }
        }
    }

    /// The imported files and tables that could not be used.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut said = HashSet::new();
        let mut warnings = self.warnings.all();
        warnings.retain(|warning| said.insert(warning.to_string()));
        warnings
    }

    pub(crate) fn model_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.layers.iter().map(Layer::model).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The model that has this name, or is for this CPU id, or is known by this nickname.
    pub(crate) fn model_for(&self, id: &str) -> Option<Arc<Model>> {
        if let Some(known) = self.kept_models().get(id) {
            return Some(Arc::clone(known));
        }
        let model = self.model(id).or_else(|| self.model(self.name_for(id).or_else(|| self.name_known_as(id))?))?;
        self.kept_models().insert(id.to_owned(), Arc::clone(&model));
        Some(model)
    }

    /// Every name that a CPU may be given by, with the name of its table.
    pub(crate) fn cpu_names(&self) -> impl Iterator<Item = (&str, &str)> {
        let of_libpfm = std::iter::once_with(PfmPmu::all).flatten().filter(PfmPmu::is_core_of_its_models);
        let others = cpu_names::nicknames().chain(of_libpfm.filter_map(|pmu| Some((pmu.name, pmu.models().next()?))));
        self.layers.iter().map(|layer| (layer.model(), layer.model())).chain(others.map(|names| names as (&str, &str)))
    }

    fn name_known_as(&self, nickname: &str) -> Option<&str> {
        // Most nicknames that are given are libpfm's, as it spells them.
        let in_libpfm = PfmPmu::named(nickname)
            .into_iter()
            .filter(PfmPmu::is_core_of_its_models)
            .find_map(|pmu| pmu.models().next());
        let is_same = |(name, _): &(&str, &str)| cpu_names::is_same_name(name, nickname);
        let of_all = || Some(self.cpu_names().find(is_same)?.1);
        cpu_names::nicknames().find(is_same).map(|(_, model)| model).or(in_libpfm).or_else(of_all)
    }

    /// If an x86 id is no known chip's, but would be with its numbers read as decimal: that id in hex.
    pub(crate) fn hex_spelling(&self, id: &str) -> Option<String> {
        let is_a_chip = |id: &str| cpu_names::may_be_a_chip(id) && self.model_for(id).is_some();
        cpu_names::from_decimal(id).filter(|in_hex| !is_a_chip(id) && is_a_chip(in_hex))
    }

    fn kept_models(&self) -> MutexGuard<'_, HashMap<String, Arc<Model>>> {
        self.models.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Map files end in catch-all rows, so an older one can claim a CPU that it never knew. An
    /// import therefore overrules the built-in map only with a new model from a source not older.
    pub(super) fn name_for(&self, id: &str) -> Option<&str> {
        let first = |imported| self.layers.iter().find(|layer| layer.is_imported() == imported && layer.is_for(id));
        // No built-in pattern matches a CPU's name. Arm's id is a number, which may be in decimal.
        let may_be_built_in = looks_like_an_id(id) || id.parse::<u64>().is_ok();
        let layer = match (if may_be_built_in { first(false) } else { None }, first(true)) {
            (Some(built_in), Some(imported)) => {
                let is_new = self.layers_of(imported.model()).iter().all(|layer| layer.is_imported());
                if is_new && imported.source_version() >= built_in.source_version() { imported } else { built_in }
            }
            (built_in, imported) => built_in.or(imported)?,
        };
        Some(layer.model())
    }

    pub(crate) fn model(&self, name: &str) -> Option<Arc<Model>> {
        let mut models = self.kept_models();
        let layers = self.layers_of(name);
        let name = layers.first()?.model();
        if let Some(model) = models.get(name) {
            return Some(Arc::clone(model));
        }
        let sources = self.sources(&layers)?;
        let (tables, is_imported) = (sources.cpu_tables(), sources.0.iter().any(|(layer, _)| layer.is_imported()));
        let sections = if is_imported {
            let saved = self.compiled.as_ref().and_then(|folder| sources.load_from(folder));
            saved.unwrap_or_else(|| sources.compile(&tables)).sections().map(Section::new).collect()
        } else {
            built_in::sections(name).map(Section::new).collect()
        };
        let model = Arc::new(Model { tables, sections, is_imported });
        models.insert(name.to_owned(), Arc::clone(&model));
        Some(model)
    }

    /// Those of the layers that can be read. `None` if none can.
    fn sources<'a>(&self, layers: &[&'a Layer]) -> Option<Sources<'a>> {
        let read = |&layer: &&'a Layer| Some((layer, layer.table().map_err(|error| self.warn(error)).ok()?));
        Some(Sources(layers.iter().filter_map(read).collect())).filter(|sources| !sources.0.is_empty())
    }

    /// Compiles these models for later commands, which do it themselves if this fails.
    pub(super) fn save_compiled(&self, models: &[String]) -> Option<()> {
        models.iter().try_for_each(|model| self.sources(&self.layers_of(model))?.save_in(self.compiled.as_ref()?).ok())
    }

    /// The tables that go by a PMU's `identifier`, and not by the CPU.
    pub(crate) fn soc_models(&self) -> Vec<Arc<Model>> {
        let is_soc =
            |name: &&str| self.layers.iter().any(|layer| layer.cpu_ids().next().is_none() && layer.model() == *name);
        self.model_names().into_iter().filter(is_soc).filter_map(|name| self.model(name)).collect()
    }

    /// The built-in models that have an event of this lower-case name.
    pub(crate) fn models_with_event(&self, name: &str) -> Vec<&str> {
        let mut layers: Vec<_> =
            self.layers.iter().filter(|layer| built_in_rows(layer).any(|rows| rows.find(name).is_some())).collect();
        // The largest tables are those of recent servers, which are the likeliest to be meant.
        sort_by_key(&mut layers, |layer| Reverse(layer.row_count()));
        layers.into_iter().map(Layer::model).collect()
    }

    /// Whether any built-in model has unit masks for an event of this lower-case name.
    pub(crate) fn has_umasks_of(&self, event: &str) -> bool {
        let start = format!("{event}.");
        self.layers.iter().any(|layer| built_in_rows(layer).any(|rows| rows.names_starting(&start).next().is_some()))
    }

    /// The imported metrics of the CPU that has this id or name.
    pub(crate) fn metrics_for(&self, id: &str) -> Option<MetricTable<'_>> {
        let mut all = self.metrics.iter().filter(|metrics| !metrics.is_common()).peekable();
        all.peek()?;
        // A known CPU goes by its name, since an older kernel's map file may give its id to another model.
        let found = match self.model_for(id) {
            Some(model) => all.find(|metrics| metrics.layer.model() == model.name),
            None => all.find(|metrics| metrics.layer.is_for(id)),
        };
        found.map(|metrics| self.read_metrics(metrics))
    }

    /// The imported metrics that are for every CPU.
    pub(crate) fn common_metrics(&self) -> Option<MetricTable<'_>> {
        self.metrics.iter().find(|metrics| metrics.is_common()).map(|metrics| self.read_metrics(metrics))
    }

    /// The imported metrics of each system-on-chip.
    pub(crate) fn soc_metrics(&self) -> impl Iterator<Item = MetricTable<'_>> {
        let is_soc = |metrics: &&MetricLayer| !metrics.is_common() && metrics.layer.cpu_ids().next().is_none();
        self.metrics.iter().filter(is_soc).map(|metrics| self.read_metrics(metrics))
    }

    fn read_metrics<'a>(&self, metrics: &'a MetricLayer) -> MetricTable<'a> {
        metrics.read(|error| self.warn(error))
    }

    pub(super) fn add(&mut self, layer: Layer) {
        match layer.kind {
            Kind::Events => self.layers.push(layer),
            Kind::Metrics => self.metrics.push(MetricLayer::new(layer)),
        }
    }

    /// The layers of a model, starting with the one that gives the bits.
    fn layers_of(&self, model: &str) -> Vec<&Layer> {
        let mut layers: Vec<_> = self.layers.iter().filter(|layer| layer.is_of_model(model)).collect();
        sort_by_key(&mut layers, |layer| Reverse(layer.rank()));
        layers
    }

    fn warn(&self, error: Error) {
        match error {
            Error::Io { path, error } => self.warnings.add(&path, error),
            Error::Invalid { path, message } => self.warnings.add(&path, message),
            other => self.warnings.add(Path::new("tables"), other),
        }
    }
}

fn built_in_rows(layer: &Layer) -> impl Iterator<Item = Rows> {
    built_in::sections(if layer.is_imported() { "" } else { layer.model() }).map(|(_, rows)| rows)
}
