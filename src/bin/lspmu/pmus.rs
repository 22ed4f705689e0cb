//! `lspmu pmus`

use std::io;

use lspmu::{Catalog, PmuInfo};

use crate::failure::{Exit, answer};
use crate::json::Object;
use crate::out::{Out, Terminal, Text, style};
use crate::show::{self, count_of, label};

pub fn run(catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let pmus = catalog.pmus();
    let out = &mut terminal.out;
    if terminal.json {
        Object::begin(out)?.list("pmus", pmus.iter())?.end_about(catalog)?;
    } else {
        show::machine(out, catalog)?;
        out.blank()?;
        pmus.iter().try_for_each(|pmu| describe(out, pmu))?;
        let instances = pmus.iter().map(|pmu| pmu.instances.len()).sum();
        out.blank()?;
        out.line(&Text::styled(
            format!("{}, with {} in all.", count_of(pmus.len(), "PMU"), count_of(instances, "instance")),
            style::STRONG,
        ))?;
    }
    answer(!pmus.is_empty())
}

fn describe(out: &mut Out, pmu: &PmuInfo) -> io::Result<()> {
    let facts = [
        Some(pmu.kind.to_string()),
        pmu.type_id.filter(|_| pmu.instances.len() == 1).map(|id| format!("type {id}")),
        Some(pmu.instances.len()).filter(|&count| count > 1).map(|count| count_of(count, "instance")),
        pmu.cpus.as_ref().map(|cpus| format!("CPUs {cpus}")),
        Some(pmu.events.map_or("its events cannot be read".to_owned(), |count| count_of(count, "event"))),
        pmu.counters.map(|count| count_of(count as usize, "counter")),
        pmu.fixed_counters.filter(|&count| count > 0).map(|count| format!("{count} fixed")),
    ];
    out.hanging(
        &Text::styled(&pmu.name, style::STRONG).and(": ", style::PLAIN),
        &Text::from(facts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
    )?;
    let types = pmu.instances.iter().filter(|instance| instance.name != pmu.name).map(|instance| {
        format!("{}={}", &instance.name[pmu.name.len()..], instance.type_id.map_or("?".to_owned(), |id| id.to_string()))
    });
    let lists: [(_, Vec<_>); 3] = [
        ("types", types.collect()),
        ("fields", pmu.fields.iter().map(|field| format!("{}={field}", field.name())).collect()),
        ("caps", pmu.caps.iter().map(|(name, value)| format!("{name}={value}")).collect()),
    ];
    lists
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .try_for_each(|(name, items)| out.hanging(&label(name), &Text::from(items.join(" "))))
}
