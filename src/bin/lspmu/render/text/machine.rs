//! The line that says which machine an answer is for.

use std::io;

use lspmu::Catalog;
use lspmu::report::Origin;

use super::words::note;
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// Says which CPU, kernel and privilege the answers hold for.
pub fn heading(out: &mut Out, catalog: &Catalog) -> io::Result<()> {
    let machine = catalog.machine();
    let mut models: Vec<_> =
        machine.cpu_ids().iter().map(|cpu| catalog.model_of(&cpu.id).unwrap_or_else(|| cpu.id.clone())).collect();
    models.dedup();
    let cpu = match (machine.host().and_then(|host| host.cpu_name.as_ref()), models.join(" + ")) {
        (Some(name), models) if models.is_empty() => name.clone(),
        (Some(name), models) => format!("{name} ({models})"),
        (None, models) if models.is_empty() => "an unidentified CPU".to_owned(),
        (None, models) => models,
    };
    let line = match machine.host() {
        Some(host) => {
            let recording = if machine.origin() == Origin::Recorded { "A recording of " } else { "" };
            let paranoid = host.paranoid.map_or("unknown".to_owned(), |level| level.to_string());
            format!("{recording}{cpu}, Linux {}, as {}, paranoid {paranoid}", host.kernel, host.privilege())
        }
        None if machine.origin() == Origin::Recorded => {
            format!("A recording of a description of {cpu}; nothing was opened")
        }
        None => format!("Another machine, with {cpu}; nothing is opened here"),
    };
    out.paragraph(&Text::styled(line, style::STRONG))?;
    for cpu in machine.cpu_ids().iter().filter(|cpu| catalog.model_of(&cpu.id).is_none()) {
        let advice = "so only its sysfs and generic events are known; `lspmu tables update` gets newer tables";
        note(out, "", &format!("no table has the CPU {}, {advice}", cpu.id))?;
    }
    Ok(())
}

/// Says on standard error that the answers come from a snapshot, for commands whose output has no heading.
pub fn heading_if_recorded(terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
    match catalog.machine().origin() {
        Origin::Recorded => heading(terminal.messages()?, catalog),
        _ => Ok(()),
    }
}
