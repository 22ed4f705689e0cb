//! The refusal for a PMU that the machine does not have.

use crate::name::{Fault, NameErrorKind, suggest};
use crate::pmu::PmuSet;
use crate::tables::{PfmPmu, WellKnownPmu};

pub(crate) fn unknown_pmu(pmus: &PmuSet, typed: &str) -> Box<Fault> {
    if let Some(subject) = PfmPmu::left_out(typed) {
        let problem = format_args!("is libpfm's PMU for {subject}, and lspmu has no table for that");
        return Fault::quoting(NameErrorKind::UnknownPmu, typed, problem);
    }
    if let Some(known) = WellKnownPmu::find(&typed.to_ascii_lowercase()) {
        let (reason, suggestions) = why_missing(pmus, &known);
        let problem = format_args!("is {}{reason}", known.description);
        return Fault::quoting(NameErrorKind::UnknownPmu, typed, problem).suggesting(suggestions);
    }
    let mut names: Vec<_> = pmus.views().iter().map(|view| view.family.as_str()).collect();
    names.extend(["perf", "portable", "tracepoint"]);
    names.extend(PfmPmu::all().iter().map(|pmu| pmu.name));
    names.extend(pmus.tables.model_names());
    Fault::quoting(NameErrorKind::UnknownPmu, typed, "is not a PMU of this machine, nor one of libpfm's")
        .suggesting(suggest::nearest(typed, names.into_iter().map(|name| (name, name.to_owned()))))
}

/// The end of the sentence that says what the PMU is, and the machine's PMUs that do its job.
fn why_missing(pmus: &PmuSet, known: &WellKnownPmu) -> (String, Vec<String>) {
    let own: Vec<_> = pmus.views().iter().filter(|view| view.family == known.name).collect();
    match own[..] {
        [] => {}
        [only] => return (format!(", which Linux calls `{}` here", only.name), vec![only.name.clone()]),
        [first, .., last] => {
            return (
                format!(", which Linux calls `{}` to `{}` here", first.name, last.name),
                vec![known.name.to_owned()],
            );
        }
    }
    if let Some(vendor) = pmus.vendor().filter(|&vendor| !known.may_be_on(vendor)) {
        return (format!(", which this machine's {vendor} CPU does not have"), Vec::new());
    }
    let cores: Vec<_> = pmus.core_views().map(|view| view.name.clone()).collect();
    if known.needs.is_none() && !cores.is_empty() {
        return (format!(", but this machine's cores have `{}`", cores.join("` and `")), cores);
    }
    let reason = if !pmus.machine.has_sysfs {
        ", which only sysfs describes, and this machine is known only by its CPU id".to_owned()
    } else if pmus.machine.is_virtual() && known.is_of_the_cpu() {
        ", which this virtual machine lacks; hypervisors seldom pass it through".to_owned()
    } else if let Some(needs) = known.needs {
        format!(", which this machine lacks; it needs {needs}")
    } else {
        ", but this machine's kernel has found no core PMU".to_owned()
    };
    (reason, Vec::new())
}
