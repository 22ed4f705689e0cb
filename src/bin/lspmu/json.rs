//! What the commands' JSON has in common. `docs/formats.md` describes it.

use std::io::{self, Write};

use lspmu::{Catalog, Encoding, NameError, Verdict};
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Value, json};

use crate::out::{Out, is_unsafe};

/// Writes one object a member at a time, so that a long list need not be held in memory.
pub struct Object<'a> {
    out: &'a mut Out,
}

impl<'a> Object<'a> {
    pub fn begin(out: &'a mut Out) -> io::Result<Self> {
        out.raw().write_all(br#"{"schema":1"#)?;
        Ok(Self { out })
    }

    pub fn member(self, key: &str, value: &impl Serialize) -> io::Result<Self> {
        write!(self.out.raw(), ",\"{key}\":")?;
        write(self.out, value)?;
        Ok(self)
    }

    /// Each member of `value`, which is an object.
    pub fn members(self, value: &impl Serialize) -> io::Result<Self> {
        let Value::Object(members) = serde_json::to_value(value)? else { return Ok(self) };
        members.iter().try_fold(self, |object, (key, value)| object.member(key, value))
    }

    pub fn list(self, key: &str, items: impl Iterator<Item: Serialize>) -> io::Result<Self> {
        write!(self.out.raw(), ",\"{key}\":[")?;
        for (index, item) in items.enumerate() {
            self.out.raw().write_all(if index == 0 { b"\n" } else { b",\n" })?;
            write(self.out, &item)?;
        }
        self.out.raw().write_all(b"]")?;
        Ok(self)
    }

    pub fn end(self) -> io::Result<()> {
        self.out.raw().write_all(b"}\n")
    }

    /// Ends with the machine that the answers are for, and the files that were left out.
    pub fn end_about(self, catalog: &Catalog) -> io::Result<()> {
        self.member("machine", &machine(catalog))?.member("warnings", &catalog.warnings())?.end()
    }
}

fn write(out: &mut Out, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out.raw(), TerminalSafe))?)
}

/// JSON that was written elsewhere, with what a terminal would act on spelled out.
pub fn pass_on(out: &mut Out, json: &str) -> io::Result<()> {
    json.lines().try_for_each(|line| TerminalSafe.write_string_fragment(out.raw(), line).and_then(|()| out.blank()))
}

/// JSON itself escapes only the control characters below a space.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().fold(true, |plain, byte| plain & (byte < 0x7f)) {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if is_unsafe(c) { write!(writer, "\\u{:04x}", u32::from(c)) } else { write!(writer, "{c}") }
        })
    }
}

fn machine(catalog: &Catalog) -> Value {
    let machine = catalog.machine();
    let cpus: Vec<_> = machine
        .cpu_ids()
        .iter()
        .map(|cpu| json!({"pmu": cpu.pmu, "id": cpu.id, "model": catalog.model_of(&cpu.id)}))
        .collect();
    let mut object = machine.host().map_or(json!({"paranoid": null}), |host| json!(host));
    object["origin"] = json!(machine.origin());
    object["cpu"] = json!(machine.cpu_ids().first().map(|cpu| &cpu.id));
    object["cpus"] = cpus.into();
    object
}

/// A result for one input: what was found, or why not.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer<'a, T> {
    Found(T),
    Refused {
        input: &'a str,
        error: NameError,
        #[serde(skip_serializing_if = "Option::is_none")]
        probe: Option<Box<Verdict>>,
    },
}

impl<'a, T> Answer<'a, T> {
    pub fn new(input: &'a str, result: Result<T, NameError>) -> Self {
        result.map_or_else(|error| Self::refused(input, error, None), Self::Found)
    }

    pub fn refused(input: &'a str, error: NameError, probe: Option<Verdict>) -> Self {
        Self::Refused { input, error, probe: probe.map(Box::new) }
    }
}

/// Gives `object` its `probe`, and where they differ in that, its encodings theirs.
pub fn with_probe(mut object: Value, encodings: &[Encoding], verdict: &Verdict) -> Value {
    for (index, part) in verdict.parts_by_encoding(encodings).enumerate().filter(|_| !verdict.parts.is_empty()) {
        object["encodings"][index]["probe"] = json!(part);
    }
    object["probe"] = json!(verdict);
    object
}
