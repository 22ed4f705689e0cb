//! What sysfs would say of a PMU, for when the machine lacks it.

use std::sync::{LazyLock, OnceLock};

use crate::bits::{Alias, Field, Layout};
use crate::text::{Cut, Pieces, lines_of, setting};
use crate::vendor::Vendor;

const LAYOUTS: &str = include_str!("../../data/layouts.tsv");

/// The section of a table that is for the core PMU, whatever sysfs calls it.
pub(crate) const CORE: &str = "core";

/// A CPU model as the files of `data/` name it.
#[derive(Debug)]
pub(crate) struct ModelName {
    pub name: String,
    pub vendor: Option<Vendor>,
}

impl ModelName {
    /// Whether a list of models has this one, by its name or as `@vendor`.
    pub fn is_among(&self, models: &str) -> bool {
        models.pieces(b' ').any(|name| {
            name == self.name || name.strip_prefix('@').is_some_and(|key| Vendor::from_key(key) == self.vendor)
        })
    }
}

/// A `pmu` row of `data/layouts.tsv`.
#[derive(Debug)]
pub(crate) struct KnownPmu {
    field_sets: &'static str,
    settings: &'static str,
    layout: OnceLock<Layout>,
}

impl KnownPmu {
    /// `family` is a PMU family's name, or `CORE`.
    pub fn find(model: &ModelName, family: &str) -> Option<Self> {
        Self::from_columns(rows_for("pmu", model, family).next()?)
    }

    /// The core PMU of a CPU of this vendor that no table knows.
    pub fn unlisted_core(vendor: Vendor) -> Option<Self> {
        Self::from_columns(rows_of_vendor("unlisted", vendor).next()?)
    }

    fn from_columns(mut columns: Pieces<'static>) -> Option<Self> {
        let (field_sets, settings) = (columns.next()?, columns.next().unwrap_or_default());
        Some(Self { field_sets, settings, layout: OnceLock::new() })
    }

    /// The model's PMUs that the driver calls by another name than the table does, with that name. The name in
    /// today's kernels comes first.
    pub fn renames(model: &ModelName) -> Vec<(&'static str, &'static str)> {
        let rename = |row: &Line| {
            let [table_name] = row.pmus[..] else { return None };
            let settings = row.rest().nth(1)?;
            let unnamed = setting(settings, "unnamed").filter(|_| setting(settings, "works-unnamed").is_some());
            Some(setting(settings, "sysfs").into_iter().chain(unnamed).map(move |name| (table_name, name)))
        };
        ROWS.iter()
            .filter(|row| row.kind == "pmu" && row.rest.contains("sysfs=") && model.is_among(row.models))
            .filter_map(rename)
            .flatten()
            .collect()
    }

    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            let mut fields: Vec<Field> = Vec::new();
            for set in self.field_sets.pieces(b' ').filter_map(field_set) {
                for (name, bits) in set.pieces(b' ').filter_map(|field| field.cut(b'=')) {
                    // A later set overrides an earlier one.
                    fields.retain(|field| field.name() != name);
                    fields.extend(Field::parse(name, bits));
                }
            }
            Layout::new(fields)
        })
    }

    pub fn setting(&self, key: &str) -> Option<&'static str> {
        setting(self.settings, key)
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.setting(key)?.parse().ok()
    }
}

/// The `FIELD=BITS` words of the `fields` row of this name.
fn field_set(name: &str) -> Option<&'static str> {
    lines_of(LAYOUTS).find_map(|row| row.strip_prefix("fields\t")?.strip_prefix(name)?.strip_prefix('\t'))
}

/// The rows of one kind that apply to a model's PMU, each from its fourth column on.
fn rows_for<'a>(kind: &'a str, model: &'a ModelName, pmu: &'a str) -> impl Iterator<Item = Pieces<'static>> + 'a {
    ROWS.iter().filter(move |row| row.kind == kind && row.is_for(pmu) && model.is_among(row.models)).map(Line::rest)
}

/// A row of the file, with its first three columns cut off.
struct Line {
    kind: &'static str,
    models: &'static str,
    pmus: Vec<&'static str>,
    rest: &'static str,
}

static ROWS: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let line = |text: &'static str| {
        let (kind, rest) = text.cut(b'\t').filter(|(kind, _)| matches!(*kind, "pmu" | "events"))?;
        let (models, rest) = rest.cut(b'\t')?;
        let (pmus, rest) = rest.cut(b'\t')?;
        Some(Line { kind, models, pmus: pmus.pieces(b' ').collect(), rest })
    };
    lines_of(LAYOUTS).filter_map(line).collect()
});

impl Line {
    fn is_for(&self, pmu: &str) -> bool {
        self.pmus.contains(&pmu) || self.pmus == ["*"]
    }

    fn rest(&self) -> Pieces<'static> {
        self.rest.pieces(b'\t')
    }
}

/// The events that only sysfs names, and no vendor's table. Few PMUs have any, and so need `layout`.
pub(crate) fn usual_aliases<'l>(
    model: &ModelName,
    pmu: &str,
    layout: impl Fn() -> &'l Layout,
) -> Vec<(&'static str, Alias)> {
    aliases_in(rows_for("events", model, pmu), layout)
}

/// The events that every core of a vendor has and sysfs does not name, for a CPU that no table knows.
pub(crate) fn unlisted_aliases<'l>(vendor: Vendor, layout: impl Fn() -> &'l Layout) -> Vec<(&'static str, Alias)> {
    aliases_in(rows_of_vendor("unlisted-events", vendor), layout)
}

fn rows_of_vendor(kind: &str, vendor: Vendor) -> impl Iterator<Item = Pieces<'static>> {
    let columns = move |row: &'static str| {
        row.strip_prefix(kind)?.strip_prefix('\t')?.strip_prefix(vendor.key())?.strip_prefix('\t')
    };
    lines_of(LAYOUTS).filter_map(columns).map(|columns| columns.pieces(b'\t'))
}

fn aliases_in<'l>(
    rows: impl Iterator<Item = Pieces<'static>>,
    layout: impl Fn() -> &'l Layout,
) -> Vec<(&'static str, Alias)> {
    let mut aliases = Vec::new();
    for mut columns in rows {
        let (events, settings) = (columns.next().unwrap_or_default(), columns.next().unwrap_or_default());
        let (scale, unit) =
            (setting(settings, "scale").and_then(|scale| scale.parse().ok()), setting(settings, "unit"));
        for (name, terms) in events.pieces(b' ').filter_map(|event| event.cut(b':')) {
            let Ok(definition) = layout().encode(terms) else { continue };
            let unit = unit.map(str::to_owned);
            aliases.push((name, Alias { terms: terms.to_owned(), definition, scale, unit, is_level: false }));
        }
    }
    aliases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_parses_and_every_set_exists() {
        let rows =
            |kind| LAYOUTS.lines().map(|line| line.split('\t').collect::<Vec<_>>()).filter(move |row| row[0] == kind);
        for field in rows("fields").flat_map(|row| row[2].split(' ')) {
            let (name, bits) = field.split_once('=').unwrap();
            Field::parse(name, bits).unwrap();
        }
        for set in rows("pmu").flat_map(|row| row[3].split(' ')) {
            assert!(rows("fields").any(|row| row[1] == set), "no set of fields named {set}");
        }
    }
}
