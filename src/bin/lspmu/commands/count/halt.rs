//! Why a count has no report, and how that is said.

use lspmu::{Catalog, Verdict};

use crate::failure::{Exit, Failure, NO, USAGE_OR_IO};
use crate::render::{Complaint, Output, Refusal};

pub struct Halt {
    pub status: u8,
    pub complaint: Complaint,
}

impl Halt {
    pub fn saying(status: u8, message: String) -> Self {
        Self { status, complaint: Complaint::Message(message) }
    }

    pub fn of_names(refusals: Vec<Refusal>) -> Self {
        Self { status: NO, complaint: Complaint::Names(refusals) }
    }

    pub fn of_events(unusable: Vec<(String, Verdict)>) -> Self {
        Self { status: NO, complaint: Complaint::Unusable(unusable) }
    }

    pub fn report(self, catalog: &Catalog, output: &mut Output) -> Exit {
        output.complain(&self.complaint, self.status, catalog)?;
        Ok(self.status.into())
    }
}

impl From<lspmu::Error> for Halt {
    fn from(error: lspmu::Error) -> Self {
        match error {
            lspmu::Error::Unusable { event, verdict, .. } => Self::of_events(vec![(event, *verdict)]),
            other => Self::saying(USAGE_OR_IO, other.to_string()),
        }
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::saying(USAGE_OR_IO, if let Failure::Message(message) = failure { message } else { String::new() })
    }
}
