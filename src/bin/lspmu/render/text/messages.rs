//! Errors and warnings. They go to standard error as text, whatever the format of the results.

use std::borrow::Cow;
use std::io;

use lspmu::report::{Origin, Warning};
use lspmu::{Catalog, NameErrorKind, Verdict};

use super::verdict::{cause_in_words, mark, remedy, why_not};
use super::words::{first_few, gather, note};
use crate::render::report::Refusal;
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// How much of a long name is shown on each side of its bad part.
const CONTEXT_BYTES: usize = 32;
const MOST_WARNINGS: usize = 20;
/// Of the events that have one cause.
const MOST_NAMED: usize = 8;

pub fn error(out: &mut Out, message: &Text) -> io::Result<()> {
    out.hanging(&Text::styled("error: ", style::BAD), message)
}

pub fn hint(terminal: &mut Terminal, text: &str) -> io::Result<()> {
    note(terminal.messages()?, "", text)
}

/// For `--usable`, which finds nothing on a machine that is only described.
pub fn hint_if_nothing_is_tried(terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
    match catalog.machine().origin() {
        Origin::Described => {
            hint(terminal, "--usable takes this machine or a snapshot, since nothing is tried on another")
        }
        _ => Ok(()),
    }
}

pub fn warnings(terminal: &mut Terminal, warnings: &[Warning]) -> io::Result<()> {
    let mut lines: Vec<_> = warnings.iter().take(MOST_WARNINGS).map(ToString::to_string).collect();
    if warnings.len() > MOST_WARNINGS {
        lines.push(format!("and {} more; --json has them all", warnings.len() - MOST_WARNINGS));
    }
    for line in lines {
        terminal.messages()?.hanging(&Text::styled("warning: ", style::WARY), &Text::from(line))?;
    }
    Ok(())
}

/// Says why a name was refused, and offers near names, or the fix if the machine is the cause.
pub fn refusal(terminal: &mut Terminal, refusal: &Refusal) -> io::Result<()> {
    let Refusal { input, error, probe } = refusal;
    let out = terminal.messages()?;
    self::error(out, &Text::from(&error.message))?;
    underline(out, input, error.span.start, error.span.end)?;
    if !error.suggestions.is_empty() {
        let lead = if error.kind == NameErrorKind::NeedsUmask { "  one of: " } else { "  did you mean: " };
        out.hanging(&Text::from(lead), &Text::styled(error.suggestions.join("  "), style::CODE))?;
    }
    if let Some(verdict) = probe
        && let Some(fix) = &verdict.remedy
    {
        remedy(out, &Text::from("  fix: "), fix)?;
    }
    out.flush()
}

/// Quotes the input with `^^^` under its bad part. A long input is cut down to that part and a little on each side.
fn underline(out: &mut Out, input: &str, bad_start: usize, bad_end: usize) -> io::Result<()> {
    let bad_end = input.floor_char_boundary(bad_end.min(bad_start + 2 * CONTEXT_BYTES));
    let shown_start = input.ceil_char_boundary(bad_start.saturating_sub(CONTEXT_BYTES));
    let shown_end = input.floor_char_boundary(bad_end + CONTEXT_BYTES);
    let dots_if = |is_cut: bool| if is_cut { "..." } else { "" };

    let mut quote = Text::from(format!("  {}{}", dots_if(shown_start > 0), &input[shown_start..bad_start]));
    let mut carets = Text::new();
    carets.pad_to(quote.width());
    carets.push("^".repeat(Text::from(&input[bad_start..bad_end]).width().max(1)), style::BAD);
    quote.push(&input[bad_start..shown_end], style::PLAIN);
    quote.push(dots_if(shown_end < input.len()), style::PLAIN);
    out.line(&quote)?;
    out.line(&carets)
}

pub fn cannot_count(out: &mut Out, unusable: &[(String, Verdict)]) -> io::Result<()> {
    let labelled = unusable.iter().map(|(event, verdict)| (event.as_str(), verdict));
    for (events, verdict) in gather(labelled, cause_in_words) {
        let mut line = Text::from("cannot count ");
        line.append(&first_few(events.iter(), MOST_NAMED));
        line.push(", ", style::PLAIN);
        line.append(&mark(verdict));
        error(out, &line)?;
        why_not(out, verdict)?;
    }
    Ok(())
}

/// Cuts the middle out of a long message. That is where a huge argument is quoted; the cause is at one of the ends.
pub fn clipped(message: &str) -> Cow<'_, str> {
    const KEPT_BYTES: usize = 400;
    if message.len() <= 2 * KEPT_BYTES {
        return message.into();
    }
    let head = message.floor_char_boundary(KEPT_BYTES);
    let tail = message.ceil_char_boundary(message.len() - KEPT_BYTES);
    format!("{}...{}", &message[..head], &message[tail..]).into()
}
