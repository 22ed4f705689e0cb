//! What a report says of the machine that it holds for.

use lspmu::Catalog;
use lspmu::report::{Host, Origin, Warning};
use serde::{Serialize, Serializer};

/// For a report that may have no machine.
#[derive(Serialize)]
pub struct OnMachine<'a>(#[serde(serialize_with = "on_machine")] pub &'a Catalog);

#[derive(Serialize)]
struct Ending<'a> {
    machine: Machine<'a>,
    /// The files that were left out.
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct Machine<'a> {
    origin: Origin,
    cpu: Option<&'a str>,
    cpus: Vec<Cpu<'a>>,
    #[serde(flatten)]
    host: KnownHost<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum KnownHost<'a> {
    Known(&'a Host),
    Unknown { paranoid: () },
}

#[derive(Serialize)]
struct Cpu<'a> {
    pmu: Option<&'a str>,
    id: &'a str,
    model: Option<String>,
}

pub fn on_machine<S: Serializer>(catalog: &Catalog, serializer: S) -> Result<S::Ok, S::Error> {
    let (machine, ids) = (catalog.machine(), catalog.machine().cpu_ids());
    let machine = Machine {
        origin: machine.origin(),
        cpu: ids.first().map(|cpu| cpu.id.as_str()),
        cpus: ids
            .iter()
            .map(|cpu| Cpu { pmu: cpu.pmu.as_deref(), id: &cpu.id, model: catalog.model_of(&cpu.id) })
            .collect(),
        host: machine.host().map_or(KnownHost::Unknown { paranoid: () }, KnownHost::Known),
    };
    Ending { machine, warnings: catalog.warnings() }.serialize(serializer)
}
