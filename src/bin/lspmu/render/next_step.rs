//! The `perf record` command that ends a top-down report.

use std::borrow::Cow;

use lspmu::Target;
use lspmu::report::NextStep;

use super::counts::{Counts, Next};

impl Next {
    pub fn new(step: NextStep, counts: &Counts) -> Self {
        let list = |ids: &[u32]| ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let mut words = vec!["perf".to_owned(), "record".to_owned(), "-e".to_owned(), step.perf];
        match &counts.subject.target {
            Target::Processes(ids) => words.extend(["-p".to_owned(), list(ids)]),
            Target::Threads(ids) => words.extend(["-t".to_owned(), list(ids)]),
            Target::Cpus(cpus) | Target::Cgroup { cpus: Some(cpus), .. } => {
                words.extend(["-C".to_owned(), cpus.to_string()])
            }
            Target::AllCpus | Target::Cgroup { .. } => words.push("-a".to_owned()),
            _ => {}
        }
        let cgroup =
            counts.mean.whole.metrics.iter().find(|metric| metric.bottleneck).and_then(|top| top.cgroup.clone());
        words.extend(cgroup.into_iter().flat_map(|name| ["-G".to_owned(), name]));
        words.extend((!counts.subject.command.is_empty()).then(|| "--".to_owned()));
        words.extend(counts.subject.command_words().into_iter().map(Cow::into_owned));
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        Self { message: step.message, command, events: step.events }
    }
}
