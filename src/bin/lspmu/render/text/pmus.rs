//! The text of `lspmu pmus`.

use std::io;

use lspmu::Catalog;
use lspmu::report::PmuInfo;

use super::machine;
use super::words::{count_of, fact};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

pub fn write(out: &mut Out, catalog: &Catalog, pmus: &[PmuInfo]) -> io::Result<()> {
    machine::heading(out, catalog)?;
    out.blank()?;
    pmus.iter().try_for_each(|pmu| describe(out, pmu))?;
    let instances = pmus.iter().map(|pmu| pmu.instances.len()).sum();
    let summary = format!("{}, with {} in all.", count_of(pmus.len(), "PMU"), count_of(instances, "instance"));
    out.blank()?;
    out.line(&Text::styled(summary, style::STRONG))
}

fn describe(out: &mut Out, pmu: &PmuInfo) -> io::Result<()> {
    out.hanging(&Text::styled(&pmu.name, style::STRONG).and(": ", style::PLAIN), &Text::from(summary(pmu)))?;
    let mut types = Vec::new();
    for instance in pmu.instances.iter().filter(|instance| instance.name != pmu.name) {
        let suffix = &instance.name[pmu.name.len()..];
        types.push(format!("{suffix}={}", instance.type_id.map_or("?".to_owned(), |id| id.to_string())));
    }
    let fields: Vec<_> = pmu.fields.iter().map(|field| format!("{}={field}", field.name())).collect();
    let caps: Vec<_> = pmu.caps.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if pmu.instances.len() > 1 {
        fact(out, "types", &types.join(" "))?;
    }
    fact(out, "fields", &fields.join(" "))?;
    fact(out, "caps", &caps.join(" "))
}

/// As in `core, type 4, 412 events, 8 counters, 4 fixed`.
fn summary(pmu: &PmuInfo) -> String {
    let type_or_instances = match pmu.instances.len() {
        0 => None,
        1 => pmu.type_id.map(|id| format!("type {id}")),
        several => Some(count_of(several, "instance")),
    };
    let facts = [
        Some(pmu.kind.to_string()),
        type_or_instances,
        pmu.cpus.as_ref().map(|cpus| format!("CPUs {cpus}")),
        Some(pmu.events.map_or("its events cannot be read".to_owned(), |count| count_of(count, "event"))),
        pmu.counters.map(|count| count_of(count as usize, "counter")),
        pmu.fixed_counters.filter(|&count| count > 0).map(|count| format!("{count} fixed")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
