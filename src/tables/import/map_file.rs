//! Reads a `mapfile.csv`, which says which table is for which CPUs.

use std::path::{Component, Path, PathBuf};

use csv::StringRecord;

use super::files::read_text;
use crate::error::Error;
use crate::limits;
use crate::tables::cpu_match;
use crate::text::excerpt;

/// A row of a map file. The kernel's and Intel's have the same first four columns.
pub(super) struct MapRow {
    pub line: u64,
    pub cpu_id: String,
    pub version: String,
    /// The table's folder or file.
    pub path: PathBuf,
    /// What the file holds, in lower case, such as `core` or `uncore`.
    pub kind: String,
    /// On Intel's hybrid CPUs the core type, in lower case.
    pub core_role: String,
}

pub(super) fn read_map(folder: &Path) -> Result<Vec<MapRow>, Error> {
    let path = folder.join("mapfile.csv");
    let text = read_text(&path)?;
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).comment(Some(b'#'));
    let mut rows = Vec::new();
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| Error::invalid(&path, error))?;
        if !names_a_table(&record) {
            continue;
        }
        let line = line_of(&record, &text);
        let invalid = |problem: String| Error::invalid(&path, format!("line {line}: {problem}"));
        rows.push(parse_row(&record, line, folder).map_err(invalid)?);
        limits::at_most(limits::MAP_ROWS, rows.len(), "rows").map_err(invalid)?;
    }
    Ok(rows)
}

/// False for an empty line, the heading and an indented comment.
fn names_a_table(record: &StringRecord) -> bool {
    let first = record.get(0).unwrap_or_default();
    !(record.iter().all(str::is_empty) || first.eq_ignore_ascii_case("Family-model") || first.starts_with('#'))
}

/// The `csv` crate places a record before the comments and empty lines that lead up to it, so they are added.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    let Some(position) = record.position() else { return 0 };
    let lines = text[position.byte() as usize..].lines();
    position.line() + lines.take_while(|line| line.is_empty() || line.starts_with('#')).count() as u64
}

fn parse_row(record: &StringRecord, line: u64, folder: &Path) -> Result<MapRow, String> {
    let [cpu_id, version, path, kind, core_role] = [0, 1, 2, 3, 6].map(|index| record.get(index).unwrap_or_default());
    let other_separator =
        [(';', "semicolons"), ('\t', "tabs")].into_iter().find(|(mark, _)| record.as_slice().contains(*mark));
    if let Some((_, marks)) = other_separator.filter(|_| kind.is_empty()) {
        return Err(format!("it has {marks} between its columns, as a spreadsheet may save them; save it with commas"));
    }
    if [cpu_id, version, path, kind].iter().any(|column| column.is_empty() || column.contains(char::is_control)) {
        return Err("expected a CPU id, a version, a path and a type, with commas between them".to_owned());
    }
    if kind.eq_ignore_ascii_case("hybridcore") && core_role.is_empty() {
        return Err("a `hybridcore` table needs its core role, such as `Atom`, in the seventh column".to_owned());
    }
    if let Err(problem) = cpu_match::check(cpu_id) {
        return Err(format!("`{}` is not a pattern for CPU ids: {problem}", excerpt(cpu_id)));
    }
    let relative = Path::new(path.trim_start_matches('/'));
    if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(format!("`{}` leads out of the folder", excerpt(path)));
    }
    Ok(MapRow {
        line,
        cpu_id: cpu_id.to_owned(),
        version: version.to_ascii_lowercase(),
        path: folder.join(relative),
        kind: kind.to_ascii_lowercase(),
        core_role: core_role.to_ascii_lowercase(),
    })
}
