//! Attrs as C and Rust, for `lspmu resolve --as c` and `--as rust`.

use lspmu::{Encoding, Resolved};

use super::attr_members::{Member, attr_members};

const RUST_TYPE: &str = "perf_event_open_sys::bindings::perf_event_attr";
/// The kernel numbers PMUs from here on as they register. Lower types are fixed.
const FIRST_DYNAMIC_TYPE: u32 = 6;

/// Writes the attrs of one run, which are named `attr`, `attr_2`, `attr_3` and so on.
#[derive(Default)]
pub struct CodeWriter {
    written: usize,
}

impl CodeWriter {
    pub fn c(&mut self, resolved: &Resolved) -> String {
        let mut lines = Vec::new();
        if self.written == 0 {
            lines.push("#include <linux/perf_event.h>".to_owned());
        }
        for (event, encoding) in encodings(resolved) {
            lines.push(String::new());
            lines.extend(comments(resolved, event, encoding));
            lines.push(format!("struct perf_event_attr {} = {{", self.next_name()));
            lines.push(format!("    .type = {},", type_number(encoding)));
            lines.push("    .size = sizeof(struct perf_event_attr),".to_owned());
            lines.extend(attr_members(&encoding.attr).iter().map(|(name, value)| format!("    .{name} = {value},")));
            lines.push("};".to_owned());
        }
        lines.join("\n") + "\n"
    }

    pub fn rust(&mut self, resolved: &Resolved) -> String {
        let mut lines = Vec::new();
        for (event, encoding) in encodings(resolved) {
            if self.written > 0 {
                lines.push(String::new());
            }
            lines.extend(comments(resolved, event, encoding));
            lines.push(format!("pub fn {}() -> {RUST_TYPE} {{", self.next_name()));
            lines.push(format!("    let mut attr = {RUST_TYPE}::default();"));
            lines.push(format!("    attr.type_ = {};", type_number(encoding)));
            lines.push("    attr.size = std::mem::size_of_val(&attr) as u32;".to_owned());
            lines.extend(attr_members(&encoding.attr).iter().map(|(name, value)| match value {
                Member::BitField(_) => format!("    attr.set_{name}({value});"),
                _ => format!("    attr.{name} = {value};"),
            }));
            lines.extend(["    attr".to_owned(), "}".to_owned()]);
        }
        lines.join("\n") + "\n"
    }

    fn next_name(&mut self) -> String {
        self.written += 1;
        if self.written == 1 { "attr".to_owned() } else { format!("attr_{}", self.written) }
    }
}

fn encodings(resolved: &Resolved) -> impl Iterator<Item = (&Resolved, &Encoding)> {
    resolved.events().into_iter().flat_map(|event| event.encodings.iter().map(move |encoding| (event, encoding)))
}

/// An unknown type is written as a number that no PMU has, so the attr fails to open until the user fills it in.
fn type_number(encoding: &Encoding) -> String {
    encoding.attr.type_id.map_or("0x7fffffff".to_owned(), |id| id.to_string())
}

/// The comments above an attr, valid in both languages. Outside text never ends a line, because in C a backslash
/// there would turn the next line into a comment too.
fn comments(whole: &Resolved, event: &Resolved, encoding: &Encoding) -> impl Iterator<Item = String> {
    let pmu = &encoding.pmu;
    let cpus = encoding.cpus.as_ref().map(|cpus| format!(", CPUs {cpus}")).unwrap_or_default();
    let advice = match encoding.attr.type_id {
        None => Some(format!("// Fill in the type from /sys/bus/event_source/devices/{pmu}/type.")),
        Some(FIRST_DYNAMIC_TYPE..) => {
            Some(format!("// The type can change at boot: /sys/bus/event_source/devices/{pmu}/type has it."))
        }
        Some(_) => None,
    };
    let weight = event.weight.map(|weight| format!("// A member of a sum: its count is multiplied by {weight}."));
    let is_grouped = |unit: &Resolved| unit.is_group() && unit.events().iter().any(|own| std::ptr::eq(*own, event));
    let group = std::iter::once(whole).chain(whole.members()).find(|unit| is_grouped(unit)).map(|group| {
        format!(
            "// In the group \"{}\": open it with its PMU's first member as group_fd.",
            group.input.escape_default()
        )
    });
    let leader = encoding.needed_leader().map(|leader| {
        format!(
            "// It opens only in a group led by config {:#x} of this PMU; `lspmu check` shows that attr.",
            leader.config
        )
    });
    let heading = format!("// \"{}\" on {pmu}{cpus}", event.input.escape_default());
    [heading].into_iter().chain(group).chain(leader).chain(weight).chain(advice)
}
