//! Why `count` has no report. That goes where the report would, so with `--json` it is JSON too.

use std::io;

use lspmu::{Catalog, Verdict};

use super::format::{Format, Output};
use super::json;
use super::report::{Answer, Failed, Refusal, Report, Unusable};
use super::styled::Text;
use super::text::messages;

pub enum Complaint {
    Message(String),
    Names(Vec<Refusal>),
    /// Events and metrics, each with the verdict that stops it.
    Unusable(Vec<(String, Verdict)>),
}

impl Output {
    /// Writes to standard error. `exit_status` is lspmu's.
    pub fn complain(&mut self, complaint: &Complaint, exit_status: u8, catalog: &Catalog) -> io::Result<()> {
        let terminal = &mut self.terminal;
        match complaint {
            _ if self.format == Format::Json => {
                let (message, results) = complaint.for_json();
                json::write(
                    &mut terminal.err,
                    Report::CountRefused { error: Failed { message }, results, exit_status, catalog },
                )
            }
            Complaint::Message(message) => messages::error(&mut terminal.err, &Text::from(messages::clipped(message))),
            Complaint::Names(refusals) => refusals.iter().try_for_each(|refusal| messages::refusal(terminal, refusal)),
            Complaint::Unusable(unusable) => messages::cannot_count(&mut terminal.err, unusable),
        }
    }
}

impl Complaint {
    fn for_json(&self) -> (&str, Vec<Answer<Unusable<'_>>>) {
        match self {
            Self::Message(message) => (message, Vec::new()),
            Self::Names(refusals) => ("a name is refused", refusals.iter().cloned().map(Answer::Refused).collect()),
            Self::Unusable(unusable) => {
                let each = unusable.iter().map(|(input, probe)| Answer::Found(Unusable { input, probe }));
                ("an event or a metric cannot be counted", each.collect())
            }
        }
    }
}
