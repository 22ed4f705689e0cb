//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rustix::process::Signal;

use super::state::{Focus, State};

/// A longer search is cut off.
const LONGEST_SEARCH: usize = 200;

pub const HELP: [(&str, &str); 13] = [
    ("↑ ↓  j k", "Moves, or scrolls the details"),
    ("PgUp PgDn  g G", "Moves by a page, or to either end"),
    ("← →  h l  Tab", "Goes between the topics, the events and the details"),
    ("/", "Edits the search, in plain words or regular expressions"),
    ("Esc", "Clears the search, or else stops counting"),
    ("u", "Shows only what is usable, or everything"),
    ("c  Enter", "Counts the selected event or metric live, or stops"),
    ("Space", "Picks it for the set, or takes it out"),
    ("?", "Shows these keys"),
    ("q", "Leaves, and prints the set for -e"),
    ("Ctrl-C", "Leaves, and prints nothing"),
    ("", ""),
    ("", "Tracepoints are tried only after u, c or Space. ~ is derived from the name."),
];

pub enum Outcome {
    Stay,
    Leave,
    Redraw,
    /// What the terminal would have sent, were it not in raw mode.
    Signal(Signal),
}

/// A key that was typed ahead must act on the rows that the user would have seen. Typing need not wait.
pub fn must_wait(state: &State, key: KeyEvent) -> bool {
    let is_typing = state.focus == Focus::Search && matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace);
    state.sections.is_empty() || state.search.awaits_answers && !is_typing
}

pub fn press(state: &mut State, key: KeyEvent) -> Outcome {
    // A terminal sends the same for Alt with a key as for Esc and then that key.
    if key.modifiers.contains(KeyModifiers::ALT) {
        press(state, KeyCode::Esc.into());
    }
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('c'), true) => return Outcome::Signal(Signal::INT),
        (KeyCode::Char('z'), true) => return Outcome::Signal(Signal::TSTP),
        (KeyCode::Char('l'), true) => return Outcome::Redraw,
        (KeyCode::Char('u'), true) => state.edit_search(String::clear),
        // Some terminals send these for Backspace and Enter.
        (KeyCode::Char('h'), true) => return press(state, KeyCode::Backspace.into()),
        (KeyCode::Char('j'), true) => return press(state, KeyCode::Enter.into()),
        (KeyCode::Char(_), true) => {}
        (code, _) if state.focus == Focus::Search => type_in_search(state, code),
        (KeyCode::Char('q'), _) if !state.shows_help => return Outcome::Leave,
        _ if state.shows_help => state.shows_help = false,
        (code, _) => act(state, code),
    }
    Outcome::Stay
}

fn type_in_search(state: &mut State, code: KeyCode) {
    match code {
        KeyCode::Char(typed) if state.search.text.len() < LONGEST_SEARCH => state.edit_search(|text| text.push(typed)),
        KeyCode::Char(_) => {}
        KeyCode::Backspace => state.edit_search(|text| _ = text.pop()),
        KeyCode::Enter | KeyCode::Tab => state.focus = Focus::Items,
        KeyCode::Esc => {
            state.focus = Focus::Items;
            state.edit_search(String::clear);
        }
        other => step(state, other),
    }
}

fn act(state: &mut State, code: KeyCode) {
    use KeyCode::{BackTab, Char, Enter, Esc, Left, Right, Tab};
    match (code, state.focus) {
        (Char('?'), _) => state.shows_help = true,
        (Char('/'), _) => state.focus = Focus::Search,
        (Char('u'), _) => state.toggle_usable(),
        (Char(' '), _) => state.toggle_pick(),
        (Right | Char('l') | Tab | Enter, Focus::Sections) | (Left | Char('h') | BackTab, Focus::Details) => {
            state.focus = Focus::Items
        }
        (Char('c') | Enter, _) => state.toggle_count(),
        (Right | Char('l') | Tab, Focus::Items) | (BackTab, Focus::Sections) => state.focus = Focus::Details,
        (Left | Char('h') | BackTab, Focus::Items) | (Tab, Focus::Details) => state.focus = Focus::Sections,
        (Esc, _) if state.search.text.is_empty() => state.count(None),
        (Esc, _) => state.edit_search(String::clear),
        _ => step(state, code),
    }
}

/// Moves in the pane that has the focus.
fn step(state: &mut State, code: KeyCode) {
    let rows = match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => state.page as isize,
        KeyCode::PageUp => -(state.page as isize),
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => return,
    };
    let moved = |at: usize, length: usize| at.saturating_add_signed(rows).min(length.saturating_sub(1));
    match state.focus {
        Focus::Sections => {
            state.section.at = moved(state.section.at, state.sections.len());
            state.refresh();
        }
        Focus::Items | Focus::Search => state.row.at = moved(state.row.at, state.shown.len()),
        // Their length is known only when they are drawn.
        Focus::Details => state.details_top = moved(state.details_top, usize::MAX),
    }
}
