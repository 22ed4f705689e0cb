//! One source's table for one CPU model, and the ids that it is for.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{data, index};
use crate::Error;
use crate::name::is_plain;
use crate::text::Cut;

pub(super) const PERFMON: &str = "intel/perfmon";

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// Its row of an index: model, architecture, source, version, number of events, and CPU ids.
    row: Cow<'static, str>,
    body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    BuiltIn,
    Stored(Box<Stored>),
    Text(String),
}

/// The file stays open, so an import that replaces it meanwhile does no harm.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub path: PathBuf,
    pub file: Arc<File>,
    pub offset: u64,
    pub length: usize,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub text: Cow<'static, str>,
    pub index: Cow<'static, [u32]>,
}

/// An imported table inside a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LayerRecord {
    pub index: String,
    pub lines: Vec<String>,
}

impl Layer {
    /// In the order in which their ids must be tried.
    pub fn built_in() -> Vec<Self> {
        let (index, _) = data::events("index").unwrap_or_default();
        index.trim_end_matches('\n').pieces(b'\n').map(|row| Self { row: row.into(), body: Body::BuiltIn }).collect()
    }

    pub fn from_index_row(row: &str, body: Body) -> Option<Self> {
        let layer = Self { row: row.to_owned().into(), body };
        (is_plain(layer.model()) && layer.column(4).parse::<usize>().is_ok()).then_some(layer)
    }

    pub fn index_row(&self) -> &str {
        &self.row
    }

    fn column(&self, position: usize) -> &str {
        self.row.pieces(b'\t').nth(position).unwrap_or_default()
    }

    pub fn model(&self) -> &str {
        self.column(0)
    }

    pub fn architecture(&self) -> &str {
        self.column(1)
    }

    /// `linux 7.3.8`, `linux` when the version is not known, or `intel/perfmon`.
    pub fn source(&self) -> &str {
        self.column(2)
    }

    pub fn version(&self) -> &str {
        self.column(3)
    }

    pub fn events(&self) -> usize {
        self.column(4).parse().unwrap_or_default()
    }

    /// Patterns as the kernel's map files write them. None for a system-on-chip's table.
    pub fn cpu_ids(&self) -> impl Iterator<Item = &str> {
        self.row.pieces(b'\t').skip(5)
    }

    pub fn add_cpu_id(&mut self, pattern: &str) {
        self.row.to_mut().extend(["\t", pattern]);
    }

    pub fn is_from_intel(&self) -> bool {
        self.source() == PERFMON
    }

    pub fn is_imported(&self) -> bool {
        !matches!(self.body, Body::BuiltIn)
    }

    pub fn text(&self) -> Result<Cow<'static, str>, Error> {
        match &self.body {
            Body::BuiltIn => Ok(data::events(self.model()).unwrap_or_default().0.into()),
            Body::Text(text) => Ok(text.clone().into()),
            Body::Stored(stored) => {
                let mut bytes = vec![0; stored.length];
                stored.file.read_exact_at(&mut bytes, stored.offset).map_err(Error::io(&stored.path))?;
                let damaged = |_| Error::invalid(&stored.path, format!("the table of {} is not text", self.model()));
                String::from_utf8(bytes).map(Cow::Owned).map_err(damaged)
            }
        }
    }

    pub fn table(&self) -> Result<Table, Error> {
        let text = self.text()?;
        let index = match self.body {
            Body::BuiltIn => data::events(self.model()).unwrap_or_default().1.into(),
            _ => index::of(&text).into(),
        };
        Ok(Table { text, index })
    }

    /// Greater is newer. An import of unknown age counts as new, since the user asked for it.
    pub fn age_of_source(&self) -> Vec<u32> {
        Some(numbers(self.source())).filter(|numbers| !numbers.is_empty()).unwrap_or(vec![u32::MAX])
    }

    /// Of two layers for one model, the greater gives the bits. At the same version Intel's own
    /// files win, since the kernel's copy of them loses bits.
    pub fn rank(&self) -> impl Ord + use<> {
        (numbers(self.version()), self.is_from_intel(), self.age_of_source(), self.is_imported())
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.cpu_ids().any(|pattern| match self.architecture() {
            "arm64" => midr_matches(pattern, id),
            // The rest of the pattern is the counter facility's version, which the machine type implies.
            "s390" => {
                let machine_type = pattern.trim_start_matches('^').split(".*").next().unwrap_or_default();
                id.get(..3).is_some_and(|maker| maker.eq_ignore_ascii_case("IBM"))
                    && matches_whole(&format!("{machine_type}.*"), &[id])
            }
            // Most x86 patterns leave out the stepping.
            "x86" => match id.pieces(b'-').nth(3).and(id.rsplit_once('-')) {
                Some((without_stepping, _)) => matches_whole(pattern, &[without_stepping, id]),
                None => matches_whole(pattern, &[id]),
            },
            _ => matches_whole(pattern, &[id]),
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

/// Whether the pattern matches all of any of `texts`, ignoring case.
///
/// Compiling one takes longer than resolving a name, so it is done only if the answer is still open.
pub(crate) fn matches_whole(pattern: &str, texts: &[&str]) -> bool {
    let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    let (start, rest) = pattern.split_at(pattern.bytes().position(|byte| !is_literal(byte)).unwrap_or(pattern.len()));
    let after_start = || {
        let parts = texts.iter().filter_map(|text| text.split_at_checked(start.len()));
        parts.filter(|(own, _)| own.eq_ignore_ascii_case(start)).map(|(_, after)| after)
    };
    // As in `GenuineIntel-6-(97|9A)`.
    let choices = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some(choices) = choices.or(rest.is_empty().then_some(""))
        && choices.bytes().all(|byte| is_literal(byte) || byte == b'|')
    {
        return after_start().any(|after| choices.pieces(b'|').any(|choice| choice.eq_ignore_ascii_case(after)));
    }
    // Anything else may repeat or skip the character before it, or be an alternative to it all.
    if rest.starts_with(['(', '[', '.']) && after_start().next().is_none() {
        return false;
    }
    regex_lite::Regex::new(&format!("(?i)^(?:{pattern})$"))
        .is_ok_and(|regex| texts.iter().any(|text| regex.is_match(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_compiled_pattern() {
        let steppings = ["", "-4", "-B"];
        let ids = (0..=0xff).flat_map(|model| steppings.map(|stepping| format!("genuineintel-6-{model:X}{stepping}")));
        let ids: Vec<_> = ids.chain(["AuthenticAMD-25-1".to_owned(), "0x004e1203".to_owned()]).collect();
        let mut matches = 0;
        for pattern in Layer::built_in().iter().flat_map(Layer::cpu_ids) {
            let compiled = regex_lite::Regex::new(&format!("(?i)^(?:{pattern})$")).unwrap();
            for id in &ids {
                assert_eq!(matches_whole(pattern, &[id]), compiled.is_match(id), "{pattern} on {id}");
                matches += usize::from(compiled.is_match(id));
            }
        }
        assert!(matches > 50);
    }
}
