//! Lays out one frame.

use std::io;

use lspmu::{Catalog, Cause, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, RenderDirection, Sparkline};

use super::keys::HELP;
use super::message::Sample;
use super::pane;
use super::state::{Chart, Cursor, Focus, State};
use crate::render::pieces::{count_of, grouped, heading, highlighted, mark, mark_style, why_not, write_info};
use crate::render::{Out, Text, style};

const SIDE_WIDTH: u16 = 25;
/// From this width on, the details are beside the items, and not below them.
const WIDTH_FOR_THREE_COLUMNS: u16 = 150;
const CHART_HEIGHT: u16 = 4;
const MARK_WIDTH: usize = "unsupported ".len();
const WIDEST_NAME: usize = 44;
const CHART_STEPS: f64 = 1000.0;
const KEYS: &str = "↑↓ move  ←→ pane  / search  u usable  c count  Space pick  ? keys  q quit";

/// What holds for every frame.
pub struct Look<'a> {
    pub catalog: &'a Catalog,
    pub process: Option<u32>,
    /// It says whether to colour.
    pub model: &'a Out,
}

impl Look<'_> {
    fn line(&self, text: &Text) -> Line<'static> {
        pane::line(self.model, text)
    }

    fn has_marks(&self) -> bool {
        self.catalog.machine().host().is_some()
    }

    /// Draws a rule with a title, and gives what is left of the area.
    fn titled(&self, frame: &mut Frame, area: Rect, title: &str, has_focus: bool) -> Rect {
        let title = Text::styled(format!("{title} "), if has_focus { style::STRONG } else { style::FAINT });
        let block = Block::new().borders(Borders::TOP).border_style(Modifier::DIM).title_style(Style::reset());
        frame.render_widget(block.title(self.line(&title)), area);
        Rect { y: area.y + area.height.min(1), height: area.height.saturating_sub(1), ..area }
    }
}

pub fn draw(frame: &mut Frame, state: &mut State, look: &Look) {
    let set_height = Constraint::Length(u16::from(!state.picks.is_empty()));
    let [top, body, set, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), set_height, Constraint::Length(1)])
            .areas(frame.area());
    frame.render_widget(Paragraph::new(pane::lines(look.model, u16::MAX, |out| heading(out, look.catalog))), top);
    frame.render_widget(look.line(&set_in_words(state)), set);
    draw_bottom(frame, bottom, state, look);
    if state.shows_help {
        let rows: Vec<_> =
            HELP.iter().map(|(keys, action)| vec![Text::styled(keys, style::CODE), Text::from(action)]).collect();
        let area = look.titled(frame, body, "Keys (any key goes back)", true);
        return frame
            .render_widget(Paragraph::new(pane::lines(look.model, area.width, |out| out.table(&rows, &[]))), area);
    }

    let [side, main] = Layout::horizontal([Constraint::Length(SIDE_WIDTH), Constraint::Fill(1)]).spacing(1).areas(body);
    let halves = [Constraint::Fill(1); 2];
    let is_wide = body.width >= WIDTH_FOR_THREE_COLUMNS;
    let [items, rest] =
        if is_wide { Layout::horizontal(halves).spacing(1) } else { Layout::vertical(halves) }.areas(main);
    draw_sections(frame, side, state, look);
    draw_items(frame, items, state, look);
    let chart_height = state.chart.as_ref().map_or(0, |chart| draw_chart(frame, rest, chart, state, look));
    draw_details(frame, Rect { y: rest.y + chart_height, height: rest.height - chart_height, ..rest }, state, look);
}

fn draw_bottom(frame: &mut Frame, area: Rect, state: &State, look: &Look) {
    if state.focus != Focus::Search {
        return frame.render_widget(look.line(&Text::styled(KEYS, style::FAINT)), area);
    }
    let typed = Text::from(format!("/{}", state.search.text));
    let hint = if state.search.text.is_empty() { "  words or a regex; Enter keeps it, Esc clears it" } else { "" };
    let hidden = (typed.width() as u16 + 1).saturating_sub(area.width);
    frame.set_cursor_position((typed.width() as u16 - hidden.min(typed.width() as u16), area.y));
    frame.render_widget(Paragraph::new(look.line(&typed.and(hint, style::FAINT))).scroll((0, hidden)), area);
}

/// Scrolls so that the cursor is in view, and draws the rows that are.
fn draw_rows(
    frame: &mut Frame,
    area: Rect,
    cursor: &mut Cursor,
    length: usize,
    has_focus: bool,
    row: impl Fn(usize) -> Line<'static>,
) {
    let height = usize::from(area.height);
    cursor.top =
        cursor.top.min(length.saturating_sub(height)).max((cursor.at + 1).saturating_sub(height)).min(cursor.at);
    for (position, place) in (cursor.top..length).zip(area.rows()) {
        frame.render_widget(row(position), place);
        if position == cursor.at {
            frame.buffer_mut().set_style(place, if has_focus { Modifier::REVERSED } else { Modifier::UNDERLINED });
        }
    }
}

fn draw_sections(frame: &mut Frame, area: Rect, state: &mut State, look: &Look) {
    let has_focus = state.focus == Focus::Sections;
    let area =
        look.titled(frame, area, if look.has_marks() { "Topics, PMUs: usable" } else { "Topics, PMUs" }, has_focus);
    let mut cursor = state.section;
    draw_rows(frame, area, &mut cursor, state.sections.len(), has_focus, |position| {
        let section = &state.sections[position];
        let usable = section.members.iter().filter(|&&item| state.is_usable(item)).count();
        let size = section.members.len();
        let figures = if look.has_marks() { format!(" {usable}/{size}") } else { format!(" {size}") };
        let room = usize::from(area.width).saturating_sub(figures.len());
        let name = format!("{}{}", section.name, if section.is_pmu { "::" } else { "" });
        let mut text = Text::styled(
            &name[..name.floor_char_boundary(room)],
            if section.is_pmu { style::CODE } else { style::PLAIN },
        );
        text.pad_to(room);
        look.line(&text.and(figures, style::FAINT))
    });
    state.section = cursor;
}

fn draw_items(frame: &mut Frame, area: Rect, state: &mut State, look: &Look) {
    let has_focus = matches!(state.focus, Focus::Items | Focus::Search);
    let area = look.titled(frame, area, &title_of_items(state, look), has_focus);
    let mut cursor = state.row;
    let name_width = state.shown.iter().map(|&item| state.items[item].name().len()).max().unwrap_or(0).min(WIDEST_NAME);
    draw_rows(frame, area, &mut cursor, state.shown.len(), has_focus, |position| {
        let item = state.shown[position];
        let mut text = Text::styled(if state.picks.contains(&item) { "+ " } else { "  " }, style::STRONG);
        if look.has_marks() {
            state.status_of(item).into_iter().for_each(|status| text.push(status.to_string(), mark_style(status)));
            text.pad_to(2 + MARK_WIDTH);
        }
        let end_of_name = text.width() + name_width;
        text.append(&highlighted(state.items[item].name(), &state.search.query));
        text.pad_to(end_of_name);
        look.line(&text.and(format!("  {}", state.items[item].description()), style::FAINT))
    });
    (state.row, state.page) = (cursor, usize::from(area.height).max(1));
}

/// As in `tlb, usable, /walk: 12`.
fn title_of_items(state: &State, look: &Look) -> String {
    let Some(section) = state.sections.get(state.section.at) else { return "Reading the tables".to_owned() };
    let usable = if state.shows_only_usable { ", usable" } else { "" };
    let search = if state.search.text.is_empty() { String::new() } else { format!(", /{}", state.search.text) };
    let progress = match state.unmarked() {
        waiting @ 1.. if look.has_marks() => format!(" (probing {} more)", grouped(waiting as u64)),
        _ => String::new(),
    };
    format!("{}{usable}{search}: {}{progress}", section.name, grouped(state.shown.len() as u64))
}

fn draw_details(frame: &mut Frame, area: Rect, state: &mut State, look: &Look) {
    let mut lines = pane::lines(look.model, area.width, |out| write_details(out, state, look));
    lines.retain(|line| line.width() > 0);
    let hidden = lines.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
    state.details_top = state.details_top.min(hidden);
    let title = match hidden - state.details_top {
        0 => "Details".to_owned(),
        below => format!("Details, {} below", count_of(below, "line")),
    };
    let area = look.titled(frame, area, &title, state.focus == Focus::Details);
    frame.render_widget(Paragraph::new(lines.split_off(state.details_top)), area);
}

fn write_details(out: &mut Out, state: &State, look: &Look) -> io::Result<()> {
    let Some(item) = state.selected() else {
        let Some(section) = state.sections.get(state.section.at) else { return Ok(()) };
        return match &state.unread_tracepoints {
            Some(verdict) if section.members.is_empty() => why_not(out, verdict),
            _ if state.shows_only_usable && !look.has_marks() => {
                out.paragraph(&"Nothing is tried on another machine. u shows everything.".into())
            }
            _ if state.shows_only_usable => out.paragraph(&"Nothing usable matches. u shows the rest.".into()),
            _ => out.paragraph(&"Nothing matches.".into()),
        };
    };
    match &state.details {
        Some((described, answer)) if *described == item => write_info(out, answer),
        _ => out.line(&Text::styled(state.items[item].name(), style::STRONG)),
    }
}

/// Takes the top of the area, and gives how much.
fn draw_chart(frame: &mut Frame, area: Rect, chart: &Chart, state: &State, look: &Look) -> u16 {
    let lines = pane::lines(look.model, area.width, |out| match &chart.last {
        None => out.line(&"counting".into()),
        Some(Sample::Value(_, words)) => out.paragraph(&Text::styled(words, style::STRONG)),
        Some(Sample::Failed(message)) => out.paragraph(&message.into()),
        Some(Sample::Unusable(verdict)) => {
            out.paragraph(&mark(verdict))?;
            why_not(out, verdict)?;
            let would_follow_a_task =
                state.marks[chart.item].as_ref().is_some_and(|own| own.is_usable() && own.task != Some(false));
            let has_other_way =
                would_follow_a_task && look.process.is_none() && verdict.cause() == Some(Cause::Paranoid);
            if has_other_way { out.paragraph(&"With -p PID it counts a process of yours.".into()) } else { Ok(()) }
        }
    });
    let bars_height = if chart.values.is_empty() { 0 } else { CHART_HEIGHT - 1 };
    let height = (1 + lines.len() as u16 + bars_height).min(area.height);
    let target = look.process.map_or("all CPUs".to_owned(), |pid| format!("process {pid}"));
    let inner = look.titled(
        frame,
        Rect { height, ..area },
        &format!("Live, {target}: {}", state.items[chart.item].name()),
        false,
    );
    let [words, bars] = Layout::vertical([Constraint::Length(lines.len() as u16), Constraint::Fill(1)]).areas(inner);
    frame.render_widget(Paragraph::new(lines), words);
    let values = || chart.values.iter().take(bars.width.into());
    let most = values().flatten().fold(f64::MIN_POSITIVE, |most, &value| most.max(value));
    let heights = values().map(|value| value.map(|value| (CHART_STEPS * value / most) as u64));
    frame.render_widget(
        Sparkline::default().data(heights).direction(RenderDirection::RightToLeft).absent_value_symbol("·"),
        bars,
    );
    height
}

fn set_in_words(state: &State) -> Text {
    let text = Text::styled(format!("Set of {}: ", state.picks.len()), style::STRONG);
    let is_refused = |item: &&usize| !state.is_usable(**item) && state.status_of(**item) != Some(Status::Unprobed);
    if let Some((&item, status)) =
        state.picks.iter().filter(is_refused).find_map(|item| Some((item, state.status_of(*item)?)))
    {
        return text.and(format!("{} cannot be counted here ({status})", state.items[item].name()), style::WARY);
    }
    let Some(fit) = &state.fit else { return text };
    let by_tables = if fit.planned { ", by the tables" } else { "" };
    match (fit.left_out.first(), fit.runs()) {
        (Some(event), _) => {
            text.and(format!("{} cannot be counted here ({})", event.input, event.probe.status), style::WARY)
        }
        (None, 0) => text.and("this machine has no event for it", style::WARY),
        (None, 1) => text.and(format!("fits the counters at once{by_tables}"), style::GOOD),
        (None, turns) => {
            text.and(format!("does not fit at once{by_tables}; it is multiplexed in {turns} groups"), style::WARY)
        }
    }
}
