//! The parts of a name that mean the same on every PMU: modes, precision, period and the like.

use super::error::{Fault, NameErrorKind, Parsed};
use super::term::{Term, fits_a_perf_value, number};
use crate::attr::{Attr, MAX_PRECISE};
use crate::cpu_list::CpuList;

const PERF_LETTERS: &str = "ukhIGHpPSDWebRX";

/// libpfm's modifiers that are not fields of a PMU.
pub(crate) const LIBPFM_MODIFIERS: [&str; 14] =
    ["u", "k", "h", "hv", "mg", "mh", "g", "period", "freq", "precise", "hw_smpl", "excl", "pinned", "cpu"];

/// perf's terms that are not fields of a PMU. All but the first four steer `perf record` itself.
pub(crate) const PERF_TERMS: [&str; 20] = [
    "name",
    "period",
    "freq",
    "cpu",
    "branch_type",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "nr",
    "inherit",
    "no-inherit",
    "overwrite",
    "no-overwrite",
    "percore",
    "aux-output",
    "aux-action",
    "aux-sample-size",
    "metric-id",
    "ratio-to-prev",
];

pub(crate) fn is_perf_modifiers(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| PERF_LETTERS.contains(letter))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Modifiers {
    /// User, kernel and hypervisor: asked for, refused, or not mentioned.
    modes: [Option<bool>; 3],
    /// Host and guest.
    sides: [Option<bool>; 2],
    exclude_idle: bool,
    precise: u8,
    pub most_precise: bool,
    pinned: bool,
    exclusive: bool,
    period: Option<u64>,
    is_frequency: bool,
    pub cpus: Option<CpuList>,
    pub label: Option<String>,
    /// Terms and letters that steer perf, and are no part of the attr that a name stands for.
    pub tool_terms: Vec<String>,
    pub tool_letters: String,
}

impl Modifiers {
    pub fn names_modes(&self) -> bool {
        self.modes.iter().any(Option::is_some)
    }

    pub fn has_any_outside_attr(&self) -> bool {
        self.most_precise || self.label.is_some() || !self.tool_terms.is_empty() || !self.tool_letters.is_empty()
    }

    pub fn add_perf_letters(&mut self, letters: &str) -> Parsed<()> {
        for (at, letter) in letters.char_indices() {
            let part = &letters[at..at + letter.len_utf8()];
            if letter != 'p' && letters[..at].contains(letter) {
                return Err(Fault::quoting(NameErrorKind::Syntax, part, "is given twice"));
            }
            match letter {
                'u' => self.modes[0] = Some(true),
                'k' => self.modes[1] = Some(true),
                'h' => self.modes[2] = Some(true),
                'H' => self.sides[0] = Some(true),
                'G' => self.sides[1] = Some(true),
                'I' => self.exclude_idle = true,
                'p' => self.set_precise(u64::from(self.precise) + 1, letters)?,
                'P' => self.most_precise = true,
                'D' => self.pinned = true,
                'e' => self.exclusive = true,
                'S' | 'W' | 'b' | 'R' | 'X' => self.tool_letters.push(letter),
                _ => {
                    let problem = format_args!("is not a modifier; perf's are the letters {PERF_LETTERS}");
                    return Err(Fault::quoting(NameErrorKind::UnknownTerm, part, problem));
                }
            }
        }
        Ok(())
    }

    /// Takes the term if it is one of [`PERF_TERMS`], and says whether it was.
    pub fn add_perf_term(&mut self, term: &Term<'_>) -> Parsed<bool> {
        match PERF_TERMS.iter().find(|key| term.is(key)).copied() {
            None => return Ok(false),
            Some("name") => self.label = Some(value_of(term)?.trim_matches('\'').to_owned()),
            Some("period") => self.set_period(term, false)?,
            Some("freq") => self.set_period(term, true)?,
            Some("cpu") => {
                let value = value_of(term)?;
                let cpus = CpuList::parse(value).map_err(|problem| Fault::syntax(value, problem))?;
                self.add_cpus(&cpus);
            }
            Some(key) => self.tool_terms.push(tool_term(key, term.value)?),
        }
        Ok(true)
    }

    pub fn add_cpus(&mut self, cpus: &CpuList) {
        self.cpus = Some(self.cpus.take().unwrap_or_default().union(cpus));
    }

    /// Whether `add_libpfm` takes the term.
    pub fn is_libpfm(term: &Term<'_>) -> bool {
        LIBPFM_MODIFIERS.iter().any(|key| term.is(key)) || is_shared_letters(term)
    }

    pub fn add_libpfm(&mut self, term: &Term<'_>) -> Parsed<()> {
        let flag = || match term.flag()? {
            value @ (0 | 1) => Ok(value == 1),
            _ => Err(Fault::quoting(NameErrorKind::ValueTooWide, term.text, "must be 0 or 1")),
        };
        let set_once = |slot: &mut Option<bool>| {
            let value = flag()?;
            match slot.replace(value) {
                Some(earlier) if earlier != value => {
                    Err(Fault::quoting(NameErrorKind::Conflict, term.text, "contradicts an earlier modifier"))
                }
                _ => Ok(()),
            }
        };
        match LIBPFM_MODIFIERS.iter().find(|key| term.is(key)).copied() {
            Some("u") => set_once(&mut self.modes[0])?,
            Some("k") => set_once(&mut self.modes[1])?,
            Some("h" | "hv") => set_once(&mut self.modes[2])?,
            Some("mh") => set_once(&mut self.sides[0])?,
            Some("mg" | "g") => self.sides[1] = Some(flag()? || self.sides[1] == Some(true)),
            Some("precise") => self.set_precise(term.number()?, term.text)?,
            Some("hw_smpl") => self.precise = self.precise.max(flag()?.into()),
            Some("excl") => self.exclusive = flag()?,
            Some("pinned") => self.pinned = flag()?,
            Some(_) => drop(self.add_perf_term(term)?),
            None => self.add_perf_letters(term.text)?,
        }
        Ok(())
    }

    fn set_precise(&mut self, level: u64, part: &str) -> Parsed<()> {
        if level > MAX_PRECISE.into() {
            return Err(too_precise(part));
        }
        self.precise = level as u8;
        Ok(())
    }

    fn set_period(&mut self, term: &Term<'_>, is_frequency: bool) -> Parsed<()> {
        let value = number(value_of(term)?)?;
        if value >> 63 != 0 {
            return Err(Fault::quoting(NameErrorKind::ValueTooWide, term.text, "does not fit in 63 bits"));
        }
        if self.period.is_some_and(|earlier| (earlier, self.is_frequency) != (value, is_frequency)) {
            return Err(Fault::new(
                NameErrorKind::Conflict,
                term.text,
                "an event has one period or one frequency, not two",
            ));
        }
        (self.period, self.is_frequency) = (Some(value), is_frequency);
        Ok(())
    }

    /// Adds to what `attr` has, as a group's modifiers add to its members'. A refusal points at `part`.
    pub fn apply(&self, attr: &mut Attr, is_leader: bool, part: &str) -> Parsed<()> {
        set_exclude_bits(self.modes, [&mut attr.exclude_user, &mut attr.exclude_kernel, &mut attr.exclude_hv]);
        set_exclude_bits(self.sides, [&mut attr.exclude_host, &mut attr.exclude_guest]);
        if attr.exclude_user && attr.exclude_kernel && attr.exclude_hv {
            return Err(Fault::new(NameErrorKind::Conflict, part, "the modifiers leave no mode to count in"));
        }
        attr.exclude_idle |= self.exclude_idle;
        attr.precise_ip += self.precise;
        if attr.precise_ip > MAX_PRECISE {
            return Err(too_precise(part));
        }
        // The kernel takes these two from a group's leader only.
        attr.pinned |= self.pinned && is_leader;
        attr.exclusive |= self.exclusive && is_leader;
        if let Some(period) = self.period {
            (attr.sample_period, attr.freq) = (period, self.is_frequency && period != 0);
        }
        Ok(())
    }
}

/// Asking for one of a set excludes the others, unless a choice among them was already made.
fn set_exclude_bits<const N: usize>(wishes: [Option<bool>; N], mut excludes: [&mut bool; N]) {
    if wishes == [None; N] {
        return;
    }
    if wishes.contains(&Some(true)) && excludes.iter().all(|excluded| !**excluded) {
        excludes.iter_mut().for_each(|excluded| **excluded = true);
    }
    for (wish, excluded) in wishes.into_iter().zip(excludes) {
        *excluded = wish.map_or(*excluded, |wanted| !wanted);
    }
}

/// Whether the term is made of perf's letters to which libpfm gives no other meaning. They are
/// accepted so that `cpu::inst_retired:any_p:upp` works.
fn is_shared_letters(term: &Term<'_>) -> bool {
    !term.text.is_empty() && term.text.chars().all(|letter| "ukhpP".contains(letter))
}

/// A term that is passed on to perf. Its value must be one that perf takes, which also keeps it from acting on a shell.
fn tool_term(key: &str, value: Option<&str>) -> Parsed<String> {
    let Some(value) = value else { return Ok(key.to_owned()) };
    let unquoted = value.trim_matches('\'');
    match unquoted.matches(|character| !fits_a_perf_value(character)).next() {
        Some(character) => {
            let problem = format_args!("cannot be in the value of `{key}`; perf would refuse it");
            Err(Fault::quoting(NameErrorKind::Syntax, character, problem))
        }
        None if unquoted.contains(['*', '?', '[', ']', '!']) => Ok(format!("{key}='{unquoted}'")),
        None => Ok(format!("{key}={value}")),
    }
}

fn value_of<'a>(term: &Term<'a>) -> Parsed<&'a str> {
    term.value
        .filter(|value| !value.is_empty())
        .ok_or_else(|| Fault::quoting(NameErrorKind::Syntax, term.text, "needs a value"))
}

fn too_precise(part: &str) -> Box<Fault> {
    Fault::new(NameErrorKind::ValueTooWide, part, format!("the highest precise level is {MAX_PRECISE}"))
}
