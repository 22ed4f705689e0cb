//! A machine and its verdicts in one file. `docs/formats.md` describes it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Metric, Query};
use crate::encoding::Encoding;
use crate::error::Error;
use crate::machine::{Machine, MachineRecord, Origin};
use crate::probe::{Effort, Prober, portable_bits};
use crate::source::Portable;
use crate::tables::{LayerRecord, Tables};
use crate::verdict::{Diagnosis, Recording, Verdict};
use crate::{file, limits};

const FORMAT: &str = "lspmu-snapshot";
const VERSION: u64 = 1;

/// A machine as it was: its PMUs, CPU ids, tracepoints, kernel, privileges and verdicts.
///
/// It holds no host name, user name or time. Nothing in one that is read is opened or executed.
#[derive(Clone, Debug)]
pub struct Snapshot(pub(super) Contents);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Contents {
    schema: u64,
    format: String,
    version: u64,
    /// The release that wrote it.
    lspmu: String,
    label: Option<String>,
    pub machine: MachineRecord,
    imported_tables: Vec<LayerRecord>,
    #[serde(default)]
    imported_metrics: Vec<LayerRecord>,
    /// Of both kinds of imported table, if there are any. The first release wrote none.
    imported_checksum: Option<String>,
    /// The errno with which the kernel refused every event, if it did.
    refused_with: Option<i32>,
    diagnosis: Diagnosis,
    /// Each different one, once.
    #[serde(deserialize_with = "limits::json_list")]
    pub verdicts: Vec<Verdict>,
    pub events: Vec<Row>,
    /// The first release recorded none.
    #[serde(default)]
    pub metrics: Vec<MetricRow>,
    /// What portable events are made of, where none of `events` has those bits. The first release recorded none.
    #[serde(default)]
    unnamed_events: Vec<UnnamedRow>,
}

/// A PMU family, the bits and which verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct UnnamedRow(String, String, usize);

/// A metric's full name, its core type, and which verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MetricRow(pub String, pub Option<String>, pub usize);

/// An event on one PMU family: its name, the family, the instances, the bits and which verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Row(pub String, pub String, pub usize, pub String, pub usize);

impl Snapshot {
    /// Probes every event of the catalog's machine, and records it.
    pub fn take(catalog: &Catalog) -> Result<Self, Error> {
        Self::take_with(&Prober::new(catalog))
    }

    pub(crate) fn take_with(prober: &Prober<'_>) -> Result<Self, Error> {
        let (catalog, machine) = (prober.catalog, prober.catalog.machine());
        let events = catalog.list(&Query::each_event_once())?.events;
        let marks = prober.mark_in_full(&events);
        let (mut verdicts, mut indices, mut rows) = (Vec::new(), HashMap::new(), Vec::new());
        let mut index_of = |verdict: &Verdict| {
            *indices.entry(Verdict { opened: None, ..verdict.clone() }).or_insert_with_key(|verdict| {
                verdicts.push(verdict.clone());
                verdicts.len() - 1
            })
        };
        for (event, mark) in events.iter().zip(&marks) {
            for (encoding, verdict) in event.encodings.iter().zip(mark.parts_by_encoding(&event.encodings)) {
                let index = index_of(verdict);
                let instances = event.instances / event.encodings.len();
                rows.push(Row(
                    event.name.clone(),
                    encoding.family().to_owned(),
                    instances,
                    portable_bits(encoding),
                    index,
                ));
            }
        }
        let unnamed_row = |encoding: &Encoding| {
            let verdict = index_of(&prober.mark_encoding_in_full(encoding));
            UnnamedRow(encoding.family().to_owned(), portable_bits(encoding), verdict)
        };
        let unnamed_events = unnamed_encodings(catalog, &rows).iter().map(unnamed_row).collect();
        let metrics = catalog.metrics(&Query::new());
        let metric_marks = prober.mark_metrics(&metrics, Effort::new());
        let metric_row = |(metric, mark): (Metric, &Verdict)| MetricRow(metric.full_name, metric.pmu, index_of(mark));
        let metrics = metrics.into_iter().zip(&metric_marks).map(metric_row).collect();
        let models: Vec<_> = catalog.views().iter().filter_map(|view| Some(view.model()?.name.as_str())).collect();
        let metric_models: Vec<_> = catalog.metric_tables().iter().map(|table| table.model).collect();
        let imported_tables = catalog.tables().record_events(&models)?;
        let imported_metrics = catalog.tables().record_metrics(&[models, metric_models].concat())?;
        let has_imports = !imported_tables.is_empty() || !imported_metrics.is_empty();
        let diagnosis = match &catalog.recording {
            Some(recording) => recording.diagnosis.clone(),
            None => prober.diagnosis_of(&events, &marks),
        };
        Ok(Self(Contents {
            schema: 1,
            format: FORMAT.to_owned(),
            version: VERSION,
            lspmu: env!("CARGO_PKG_VERSION").to_owned(),
            label: None,
            machine: machine.record(),
            imported_checksum: has_imports.then(|| LayerRecord::checksum(&imported_tables, &imported_metrics)),
            imported_tables,
            imported_metrics,
            refused_with: prober.kernel.blanket_refusal(),
            diagnosis,
            verdicts,
            events: rows,
            metrics,
            unnamed_events,
        }))
    }

    /// Reads a snapshot from a file or a pipe.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // Opened without waiting for a writer, but then read as usual: `<(ssh node lspmu snapshot)` is slow.
        let file = file::open(path).map_err(Error::io(path))?;
        rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::empty()).map_err(|errno| Error::io(path)(errno.into()))?;
        Self::from_reader(file, path)
    }

    /// Reads a snapshot from a stream, such as standard input. Errors call the stream `name`.
    pub fn from_reader(reader: impl Read, name: impl AsRef<Path>) -> Result<Self, Error> {
        let name = name.as_ref();
        let text = file::read_document(reader, limits::SNAPSHOT_BYTES).map_err(Error::io(name))?;
        Self::parse(&text).map_err(|problem| Error::invalid(name, problem))
    }

    /// Reads a snapshot from its text.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        if text.len() as u64 > limits::SNAPSHOT_BYTES {
            return Err(Error::invalid(
                Path::new("snapshot"),
                format!("larger than the limit of {} KiB", limits::SNAPSHOT_BYTES >> 10),
            ));
        }
        Self::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|problem| Error::invalid(Path::new("snapshot"), problem))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let contents = match serde_json::from_str::<Contents>(text) {
            Ok(contents) if contents.format == FORMAT && contents.version == VERSION && contents.schema == 1 => {
                contents
            }
            other => return Err(why_refused(text, other.err())),
        };
        let pmus = || contents.machine.pmus.iter().flat_map(|pmus| pmus.values());
        limits::at_most(limits::PMUS, pmus().count(), "PMUs")?;

        limits::at_most(limits::SNAPSHOT_FILES, pmus().map(|files| files.len()).sum(), "files of PMUs")?;
        limits::at_most(limits::SNAPSHOT_MODELS, contents.machine.cpu_ids.len(), "CPU ids")?;
        let mut marked = (contents.events.iter().map(|Row(name, .., verdict)| ("event", name, verdict)))
            .chain(contents.unnamed_events.iter().map(|UnnamedRow(_, bits, verdict)| ("event", bits, verdict)))
            .chain(contents.metrics.iter().map(|MetricRow(name, _, verdict)| ("metric", name, verdict)));
        if let Some((kind, name, _)) = marked.find(|(.., verdict)| **verdict >= contents.verdicts.len()) {
            return Err(format!("the snapshot is damaged: the {kind} `{name}` has no verdict"));
        }
        let (events, metrics) = (&contents.imported_tables, &contents.imported_metrics);
        Tables::from_record(events, metrics)?;
        if contents.imported_checksum.as_ref().is_some_and(|stated| *stated != LayerRecord::checksum(events, metrics)) {
            return Err(
                "the snapshot is damaged: its imported tables do not match their checksum; take it again".into()
            );
        }
        Ok(Self(contents))
    }

    /// Writes the snapshot as JSON.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        // In short lines, since pdsh cuts a line at 128 KiB without a word.
        let unindented = serde_json::ser::PrettyFormatter::with_indent(b"");
        self.0.serialize(&mut serde_json::Serializer::with_formatter(&mut out, unindented))?;
        writeln!(out)
    }

    /// Names the machine, for [`Comparison`](crate::Comparison) and for people.
    #[must_use]
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    /// The name that it was given, if any.
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// A catalog that answers as the machine did. A [`Prober`] on it gives the recorded verdicts.
    pub fn into_catalog(self) -> Result<Catalog, Error> {
        let Contents {
            machine,
            imported_tables,
            imported_metrics,
            verdicts,
            events,
            metrics,
            unnamed_events,
            diagnosis,
            refused_with,
            ..
        } = self.0;
        let tables = Tables::from_record(&imported_tables, &imported_metrics)
            .map_err(|problem| Error::invalid(Path::new("snapshot"), problem))?;
        let mut catalog = Catalog::new(Machine::from_record(machine, Origin::Recorded), tables)?;
        let named = events.into_iter().map(|Row(_, family, _, bits, verdict)| ((family, bits), verdict));
        let unnamed = unnamed_events.into_iter().map(|UnnamedRow(family, bits, verdict)| ((family, bits), verdict));
        let by_bits = named.chain(unnamed).collect();
        let by_metric = metrics.into_iter().map(|MetricRow(name, pmu, verdict)| ((name, pmu), verdict)).collect();
        let is_of_guest = catalog.machine().is_virtual();
        catalog.recording =
            Some(Recording { verdicts, by_bits, by_metric, diagnosis, is_of_guest, blanket_refusal: refused_with });
        Ok(catalog)
    }
}

/// The parts of the portable events and of PAPI's presets that have other bits than any of `rows`, each once.
fn unnamed_encodings(catalog: &Catalog, rows: &[Row]) -> Vec<Encoding> {
    let mut seen: HashSet<_> = rows.iter().map(|Row(_, family, _, bits, _)| (family.clone(), bits.clone())).collect();
    let mut encodings = Vec::new();
    for portable in Portable::all().iter().chain(Portable::presets()) {
        let Ok(resolved) = catalog.resolve(&portable.printed_name()) else { continue };
        let parts = resolved.encodings_by_family();
        encodings.extend(parts.filter(|part| seen.insert((part.family().to_owned(), portable_bits(part)))).cloned());
    }
    encodings
}

/// What tells a snapshot from any other JSON, in every version.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    #[serde(default)]
    version: u64,
    #[serde(default)]
    schema: u64,
}

/// `error` is what came of reading the text as a snapshot of this version.
fn why_refused(text: &str, error: Option<serde_json::Error>) -> String {
    match (serde_json::from_str::<Header>(text), error) {
        (Err(_), _) if text.trim().is_empty() => "the file is empty".to_owned(),
        (Err(error), _) => format!("not an lspmu snapshot, or not the whole of one: {error}"),
        (Ok(header), _) if header.format.as_deref() != Some(FORMAT) => {
            "not an lspmu snapshot; `lspmu snapshot` writes one".to_owned()
        }
        (Ok(Header { version, schema, .. }), _) if version.max(schema) > VERSION => format!(
            "the snapshot has format version {}, and this lspmu reads up to {VERSION}; upgrade lspmu",
            version.max(schema)
        ),
        (_, Some(error)) => format!("the snapshot is damaged: {error}"),
        (_, None) => "the snapshot is damaged: its version is not one that lspmu has written".to_owned(),
    }
}
