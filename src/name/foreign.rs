//! Rewrites the spellings of other tools in perf's or libpfm's: to be accepted if they can mean only one thing, and
//! otherwise for a refusal to offer.

use super::term::{is_plain, number, raw_code};

const INTEL: &str = "Intel's tools";

/// Intel's modifiers that have a number right after them, as in `c1`, with the terms that they stand for.
const NUMBERED_MODIFIERS: [(&str, &str); 7] =
    [("c", "c"), ("e", "e"), ("i", "i"), ("u", "umask"), ("eq", "eq"), ("amt", "any"), ("ocr_msr_val=", "offcore_rsp")];
const MODE_WORDS: [(&str, &str); 4] = [("sup", "k"), ("os", "k"), ("user", "u"), ("usr", "u")];
/// How likwid's names of a core's counters start. It puts one after each event.
const LIKWID_COUNTERS: [&str; 2] = ["pmc", "fixc"];

/// A name as it might be written for lspmu.
pub(crate) struct Respelled {
    pub name: String,
    /// Whose spelling the input seems to be.
    pub tool: &'static str,
}

/// A list with the spellings put right that have only one meaning. `None` if it has none of those.
pub(crate) fn respell_for_certain(input: &str) -> Option<String> {
    if !input.contains('/') && !input.contains("_PS") {
        return None;
    }
    let respell = |name: &str| {
        // AWS's guides have a slash before the PMU, and cAdvisor's files have none after the event.
        let name = name.trim().strip_prefix('/').unwrap_or(name.trim());
        if let Some((pmu, event)) = name.split_once('/')
            && is_plain(pmu)
            && is_plain(event)
        {
            return format!("{name}/");
        }
        // VTune's name for an event that is sampled precisely.
        match name.split_once("_PS") {
            Some((event, rest)) if rest.is_empty() || rest.starts_with('}') => format!("{event}:pp{rest}"),
            _ => name.to_owned(),
        }
    };
    let has_terms = input.contains('=') && !input.trim_start().starts_with('/');
    let names: Vec<_> = input.split(',').map(respell).collect();
    Some(names.join(",")).filter(|respelled| !has_terms && respelled != input.trim())
}

/// The tracepoint that `perf probe` makes for one of bpftrace's probes, and the argument that makes it.
pub(crate) fn probe_to_make(input: &str) -> Option<(String, String)> {
    match input.trim().split_once(':').filter(|(_, function)| is_plain(function))? {
        ("kprobe", function) => Some((format!("probe:{function}"), function.to_owned())),
        ("kretprobe", function) => Some((format!("probe:{function}__return"), format!("{function}%return"))),
        _ => None,
    }
}

/// `None` if the input has nothing of another tool's spelling.
pub(crate) fn respell(input: &str) -> Option<Respelled> {
    let input = input.trim();
    if input.contains('@') {
        return Some(Respelled { name: input.replace('@', "/").replace('\\', ""), tool: "perf's metric formulas" });
    }
    if let Some((_, name)) = input.split_once(":::") {
        return Some(Respelled { name: name.to_owned(), tool: "PAPI" });
    }
    if let Some(("tracepoint" | "software" | "hardware", name)) =
        input.split_once(':').filter(|_| !input.contains("::"))
    {
        return Some(Respelled { name: name.trim_end_matches(':').to_owned(), tool: "bpftrace" });
    }
    let lower = input.to_ascii_lowercase();
    if let Some(Ok(code)) = lower.strip_prefix("pmcx").and_then(|digits| raw_code(&format!("r{digits}"))) {
        return Some(Respelled { name: format!("cpu/event={code:#x}/"), tool: "AMD's manuals" });
    }
    if let Some(Ok(code)) = lower.starts_with("0x").then(|| number(&lower)) {
        return Some(Respelled { name: format!("r{code:x}"), tool: "the vendors' manuals" });
    }
    respell_modifiers(input)
}

fn respell_modifiers(input: &str) -> Option<Respelled> {
    let mut pieces = input.split(':');
    let event = pieces.next()?;
    let (mut name, mut tool) = match event.strip_suffix("_PS") {
        Some(event) => (format!("{event}:precise=2"), Some(INTEL)),
        None => (event.to_owned(), None),
    };
    for piece in pieces {
        // In a list or a group, more follows the modifier.
        let (word, rest) = piece.split_at(piece.find([',', '}', '/']).unwrap_or(piece.len()));
        let lower = word.to_ascii_lowercase();
        let number_after = |start: &str| lower.strip_prefix(start).filter(|digits| number(digits).is_ok());
        if let Some((_, letter)) = MODE_WORDS.iter().find(|(mode, _)| *mode == lower) {
            name += &format!(":{letter}");
            tool = Some(INTEL);
        } else if let Some((term, value)) =
            NUMBERED_MODIFIERS.iter().find_map(|(start, term)| Some((term, number_after(start)?)))
        {
            name += &format!(":{term}={value}");
            tool = Some(INTEL);
        } else if let Some(period) = number_after("sa=") {
            name += &format!(":period={period}");
            tool = Some(INTEL);
        } else if LIKWID_COUNTERS.iter().any(|start| number_after(start).is_some()) {
            tool = Some("likwid");
        } else {
            name += &format!(":{word}");
        }
        name += rest;
    }
    Some(Respelled { name, tool: tool? })
}
