//! The text of `lspmu tables`.

use std::io;

use lspmu::report::{Imported, ModelInfo};

use super::words::{count_of, grouped};
use crate::render::report::KnownTables;
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

pub fn write_models(out: &mut Out, tables: &KnownTables) -> io::Result<()> {
    let models = &tables.models;
    let heading = ["model", "arch", "events", "metrics", "source", "version", "libpfm"];
    let mut rows = vec![heading.map(|name| Text::styled(name, style::STRONG)).to_vec()];
    rows.extend(models.iter().map(model_row));
    out.table(&rows, &[2, 3])?;

    let events = count_of(models.iter().map(|model| model.events).sum(), "event");
    let metrics = match tables.metrics {
        Some(count @ 1..) => format!(" and {}", count_of(count, "metric")),
        _ => String::new(),
    };
    let summary = format!(
        "{} with {events}{metrics}, and the names of libpfm {}.",
        count_of(models.len(), "model"),
        tables.libpfm
    );
    let hint = match tables.metrics {
        None => {
            " * has an import, made before lspmu knew metrics. `lspmu tables update` or a new import of a kernel \
             tree adds them."
        }
        Some(_) if models.iter().any(|model| model.imported) => " * has an import on top of what is built in.",
        Some(_) => " `lspmu tables update` adds the vendors' descriptions and metrics, and newer CPUs.",
    };
    out.blank()?;
    out.paragraph(&Text::styled(summary, style::STRONG).and(hint, style::FAINT))
}

fn model_row(model: &ModelInfo) -> Vec<Text> {
    let events = grouped(model.events as u64);
    let metrics = if model.metrics > 0 { grouped(model.metrics as u64) } else { String::new() };
    let source = format!("{}{}", model.source, if model.imported { "*" } else { "" });
    [&model.name, &model.architecture, &events, &metrics, &source, &model.version, &model.libpfm.join(" ")]
        .map(Text::from)
        .to_vec()
}

pub fn write_import(out: &mut Out, imported: &Imported) -> io::Result<()> {
    let mut things = count_of(imported.events, "event");
    if imported.metrics > 0 {
        things += &format!(" and {}", count_of(imported.metrics, "metric"));
    }
    let models = count_of(imported.models.len(), "model");
    out.paragraph(&Text::from(format!("Imported {things} of {models} from {} into {}", imported.source, imported.file)))
}
