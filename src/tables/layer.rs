//! One source's table for one CPU model, and the ids that it is for.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::name::is_plain;
use crate::text::Cut;

pub(super) const PERFMON: &str = "intel/perfmon";

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub model: String,
    pub architecture: String,
    /// `linux 7.3.8`, `linux` when the version is not known, or `intel/perfmon`.
    pub source: String,
    pub version: String,
    pub events: usize,
    /// Patterns as the kernel's map files write them. None for a system-on-chip's table.
    pub cpu_ids: Vec<String>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    BuiltIn,
    /// The file stays open, so an import that replaces it meanwhile does no harm.
    Stored {
        path: PathBuf,
        file: Arc<File>,
        offset: u64,
        length: usize,
    },
    Text(String),
}

/// An imported table inside a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LayerRecord {
    pub index: String,
    pub lines: Vec<String>,
}

impl Layer {
    pub fn from_index_row(row: &str, body: Body) -> Option<Self> {
        let mut columns = row.pieces(b'\t');
        let mut text = || columns.next().map(str::to_owned);
        Some(Self {
            model: text().filter(|name| is_plain(name))?,
            architecture: text()?,
            source: text()?,
            version: text()?,
            events: text()?.parse().ok()?,
            cpu_ids: columns.map(str::to_owned).collect(),
            body,
        })
    }

    pub fn index_row(&self) -> String {
        let columns = [&self.model, &self.architecture, &self.source, &self.version, &self.events.to_string()];
        columns.into_iter().chain(&self.cpu_ids).map(String::as_str).collect::<Vec<_>>().join("\t")
    }

    pub fn is_imported(&self) -> bool {
        !matches!(self.body, Body::BuiltIn)
    }

    pub fn text(&self) -> Result<Cow<'static, str>, Error> {
        match &self.body {
            Body::BuiltIn => Ok(super::data::events(&self.model).unwrap_or_default().into()),
            Body::Text(text) => Ok(text.clone().into()),
            Body::Stored { path, file, offset, length } => {
                let mut bytes = vec![0; *length];
                file.read_exact_at(&mut bytes, *offset).map_err(Error::io(path))?;
                let damaged = |_| Error::invalid(path, format!("the table of {} is not text", self.model));
                String::from_utf8(bytes).map(Cow::Owned).map_err(damaged)
            }
        }
    }

    /// Greater is newer. An import of unknown age counts as new, since the user asked for it.
    pub fn age_of_source(&self) -> Vec<u32> {
        Some(numbers(&self.source)).filter(|numbers| !numbers.is_empty()).unwrap_or(vec![u32::MAX])
    }

    /// Of two layers for one model, the greater gives the bits. At the same version Intel's own
    /// files win, since the kernel's copy of them loses bits.
    pub fn rank(&self) -> impl Ord + use<> {
        (numbers(&self.version), self.source == PERFMON, self.age_of_source(), self.is_imported())
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.cpu_ids.iter().any(|pattern| match self.architecture.as_str() {
            "arm64" => midr_matches(pattern, id),
            // The rest of the pattern is the counter facility's version, which the machine type implies.
            "s390" => matches_whole(
                &format!("{}.*", pattern.trim_start_matches('^').split(".*").next().unwrap_or_default()),
                id,
            ),
            // Most x86 patterns leave out the stepping.
            "x86" => {
                let without_stepping = id.rsplit_once('-').filter(|(rest, _)| rest.matches('-').count() == 2);
                matches_whole(pattern, id) || without_stepping.is_some_and(|(id, _)| matches_whole(pattern, id))
            }
            _ => matches_whole(pattern, id),
        })
    }
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// A table is for its core's first revision and all later ones.
fn midr_matches(pattern: &str, id: &str) -> bool {
    const VARIANT_AND_REVISION: u64 = 0x00f0_000f;
    let (Ok(pattern), Ok(id)) = (crate::bits::parse_number(pattern), crate::bits::parse_number(id)) else {
        return false;
    };
    (pattern ^ id) & !VARIANT_AND_REVISION == 0 && id >= pattern
}

/// Ignores case. Compiles the pattern only if its literal start leaves the answer open.
pub(crate) fn matches_whole(pattern: &str, text: &str) -> bool {
    let Some(special) = pattern.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_') else {
        return pattern.eq_ignore_ascii_case(text);
    };
    // What follows may repeat or skip the character before it, or be an alternative to it all.
    let certain = if pattern[special..].starts_with(['(', '[', '.']) { special } else { 0 };
    text.get(..certain).is_some_and(|start| start.eq_ignore_ascii_case(&pattern[..certain]))
        && regex_lite::Regex::new(&format!("(?i)^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(text))
}
