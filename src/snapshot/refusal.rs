//! Says why a text is not a snapshot that this release can read.

use serde::Deserialize;
use serde_json::Value;

use crate::text::excerpt;

pub(super) const FORMAT: &str = "lspmu-snapshot";
pub(super) const VERSION: u64 = 1;

/// What tells a snapshot from any other JSON, in every version.
#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    format: Value,
    #[serde(default)]
    version: Value,
    #[serde(default)]
    schema: Value,
}

/// `error` is what came of reading the text as a snapshot of this version.
pub(super) fn why_not(text: &str, error: Option<serde_json::Error>) -> String {
    let Some(first_line) = first_line_of(text) else { return "the file is empty, and so not a snapshot".to_owned() };
    let holds_a_snapshot = text.contains(&format!("\"{FORMAT}\""));
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Header>();
    match values.next() {
        Some(Ok(header)) if header.format == FORMAT => match first_line_of(&text[values.byte_offset()..]) {
            Some(line) if line.starts_with('{') => {
                "the file holds more than one snapshot; give each its own".to_owned()
            }
            Some(line) => format!("other text follows the snapshot, starting with `{}`; remove it", excerpt(line)),
            None => why_unreadable(&header, error),
        },
        _ if holds_a_snapshot && first_line.ends_with(": {") => {
            "its lines start with a host's name, as pdsh writes them; `dshbak -d FOLDER` makes a file for each host"
                .to_owned()
        }
        _ if holds_a_snapshot && !starts_an_object(text) => format!(
            "other text comes before the snapshot, such as a login banner: `{}`; remove it, or write the snapshot \
             with `lspmu snapshot -o FILE` and copy the file",
            excerpt(first_line)
        ),
        Some(Err(error)) if starts_an_object(text) && error.is_eof() => {
            format!("the snapshot is truncated: it ends at line {}, column {}", error.line(), error.column())
        }
        Some(Err(error)) if holds_a_snapshot => format!("the snapshot is damaged: {error}"),
        Some(Err(_)) => format!("not an lspmu snapshot: it starts with `{}`", excerpt(first_line)),
        _ => "not an lspmu snapshot; `lspmu snapshot` writes one".to_owned(),
    }
}

/// For a whole JSON object that says that it is a snapshot.
fn why_unreadable(header: &Header, error: Option<serde_json::Error>) -> String {
    let mut versions = [&header.version, &header.schema].into_iter().filter_map(Value::as_u64);
    match (versions.find(|&version| version > VERSION), error) {
        (Some(version), _) => {
            format!("the snapshot has format version {version}, and this lspmu reads up to {VERSION}; upgrade lspmu")
        }
        (None, Some(error)) => format!("the snapshot is damaged: {error}"),
        (None, None) => "the snapshot is damaged: its version is not one that lspmu has written".to_owned(),
    }
}

/// The first line that is not blank.
fn first_line_of(text: &str) -> Option<&str> {
    text.trim_start().lines().next().map(str::trim_end)
}

fn starts_an_object(text: &str) -> bool {
    let after_brace = text.trim_start().strip_prefix('{').map(str::trim_start);
    after_brace.is_some_and(|rest| rest.is_empty() || rest.starts_with('"'))
}
