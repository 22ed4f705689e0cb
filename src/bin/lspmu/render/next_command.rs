//! The command that measures an answer of `find`.

use lspmu::report::{Finding, FindingKind, Measuring};
use lspmu::{Catalog, Cause, Status};

use super::styled::is_printable_ascii;

/// A line that is safe to paste in a shell. `None` if no command would measure the event.
pub fn next_command(
    Finding { event, kind, measuring, verdict, partner, parts, .. }: &Finding,
    catalog: &Catalog,
) -> Option<String> {
    // Without a PMU or its driver, the command still holds for another machine with this CPU.
    let works_elsewhere = matches!(verdict.cause(), Some(Cause::NoPmu | Cause::NoDriver | Cause::NoCounting));
    if !event.parameters.is_empty() || (verdict.status == Status::Unsupported && !works_elsewhere) {
        return None;
    }
    let (command, name, workload) = match measuring {
        Measuring::Recording => ("perf record", event.perf_name.clone(), "./your-program"),
        Measuring::PreciseSamples => {
            let name = format!("{}pp", event.perf_name);
            // Some cores need another event to lead it.
            let in_group =
                catalog.resolve(&name).map(|event| event.to_perf()).ok().filter(|spelled| spelled.starts_with('{'));
            ("perf record", in_group.unwrap_or(name), "./your-program")
        }
        Measuring::WholeCpus => ("lspmu count -a", event.name.clone(), "sleep 1"),
        _ => ("lspmu count", event.name.clone(), "./your-program"),
    };
    // A partner has only lspmu's name, which perf does not take.
    let partner = partner.as_ref().filter(|_| matches!(measuring, Measuring::Task | Measuring::WholeCpus));
    let flag = if *kind == FindingKind::Metric { "-M" } else { "-e" };
    let mut line = command.to_owned();
    for name in [&name].into_iter().chain(parts).chain(partner) {
        // No quoting makes a control character safe to paste.
        line += &format!(" {flag} {}", shlex::try_quote(name).ok().filter(|name| is_printable_ascii(name))?);
    }
    Some(format!("{line} -- {workload}"))
}
