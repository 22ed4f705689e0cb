//! What the browser knows, and what the user has chosen.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use lspmu::report::Fit;
use lspmu::{Query, Status, Topic, Verdict};

use super::item::Item;
use super::message::{News, Request, Sample};
use crate::render::{Answer, Examined};

/// More than the widest chart has room for.
const KEPT_VALUES: usize = 512;
/// A search with one of these is no question in words.
const PATTERN_SIGNS: [char; 8] = ['^', '$', '*', '|', '[', '(', '\\', '+'];

pub struct State {
    pub items: Arc<[Item]>,
    pub marks: Vec<Option<Verdict>>,
    /// Empty until the items are listed.
    pub sections: Vec<Section>,
    pub unread_tracepoints: Option<Box<Verdict>>,
    pub focus: Focus,
    pub section: Cursor,
    /// The items in the middle, and the place among them.
    pub shown: Vec<usize>,
    pub row: Cursor,
    pub details: Option<(usize, Answer<Examined>)>,
    /// How far the details are scrolled.
    pub details_top: usize,
    pub search: Search,
    pub shows_only_usable: bool,
    pub shows_help: bool,
    pub picks: Vec<usize>,
    /// `None` until it has been tried for these picks.
    pub fit: Option<Fit>,
    pub chart: Option<Chart>,
    /// How many rows the last frame had room for.
    pub page: usize,
    pub are_tracepoints_wanted: bool,
    /// The item whose details were last asked for, and whether it had its mark then.
    asked_about: Option<(usize, bool)>,
    requests: Sender<Request>,
}

/// An entry of the side: everything, the metrics, a topic or a PMU.
pub struct Section {
    pub name: String,
    pub is_pmu: bool,
    pub members: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Sections,
    Items,
    Details,
    Search,
}

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub at: usize,
    /// The first row that is in view.
    pub top: usize,
}

#[derive(Default)]
pub struct Search {
    pub text: String,
    /// Its words as patterns. One that is no regular expression stands for itself.
    pub query: Query,
    /// What `find` answers comes before what the patterns match.
    answers: Vec<usize>,
    matches: Vec<usize>,
    pub awaits_answers: bool,
}

pub struct Chart {
    pub item: usize,
    pub values: VecDeque<Option<f64>>,
    pub last: Option<Sample>,
}

impl State {
    pub fn new(requests: Sender<Request>) -> Self {
        Self {
            items: Arc::default(),
            marks: Vec::new(),
            sections: Vec::new(),
            unread_tracepoints: None,
            focus: Focus::Items,
            section: Cursor::default(),
            shown: Vec::new(),
            row: Cursor::default(),
            details: None,
            details_top: 0,
            search: Search::default(),
            shows_only_usable: false,
            shows_help: false,
            picks: Vec::new(),
            fit: None,
            chart: None,
            page: 1,
            are_tracepoints_wanted: false,
            asked_about: None,
            requests,
        }
    }

    fn ask(&self, request: Request) {
        // The worker ends only after this state does.
        let _ = self.requests.send(request);
    }

    pub fn selected(&self) -> Option<usize> {
        self.shown.get(self.row.at).copied()
    }

    pub fn is_usable(&self, item: usize) -> bool {
        self.marks[item].as_ref().is_some_and(Verdict::is_usable)
    }

    pub fn learn(&mut self, news: News) {
        match news {
            News::Listed(items, unread) => {
                (self.sections, self.marks) = (sections_of(&items, unread.is_some()), vec![None; items.len()]);
                (self.items, self.unread_tracepoints) = (items, unread);
                self.search_again();
            }
            News::Marked(marks) => {
                marks.into_iter().for_each(|(item, verdict)| self.marks[item] = Some(verdict));
                self.refresh_in_place();
            }
            News::Described(item, answer) => self.details = Some((item, answer)),
            News::Found(question, answers) if question == self.search.text => {
                (self.search.answers, self.search.awaits_answers) = (answers, false);
                self.refresh_in_place();
            }
            News::Fitted(picks, fit) if picks == self.picks => self.fit = Some(fit),
            News::Counted(item, sample) => {
                let Some(chart) = self.chart.as_mut().filter(|chart| chart.item == item) else { return };
                if let Sample::Value(value, _) = sample {
                    chart.values.push_front(value);
                    chart.values.truncate(KEPT_VALUES);
                }
                chart.last = Some(sample);
            }
            // The user has gone on since it was asked.
            News::Found(..) | News::Fitted(..) => {}
        }
    }

    /// Before a frame, so that rows which were only passed over cost nothing.
    pub fn ask_for_details(&mut self) {
        let Some(item) = self.selected() else { return };
        let wanted = (item, self.items[item].is_tracepoint() && self.marks[item].is_some());
        if self.asked_about.replace(wanted) != Some(wanted) {
            self.details_top = 0;
            self.ask(Request::Describe(item));
        }
    }

    /// A search goes through everything, until a section is chosen.
    pub fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.search.text);
        self.section = Cursor::default();
        self.search_again();
    }

    fn search_again(&mut self) {
        let text = std::mem::take(&mut self.search.text);
        let add = |query: Query, word: &str| {
            query.clone().matching(word).or_else(|_| query.clone().matching(&regex::escape(word))).unwrap_or(query)
        };
        let query = text.split_whitespace().fold(Query::new(), add);
        let matches = (0..self.items.len()).filter(|&item| self.items[item].matches(&query)).collect();
        let awaits_answers = !text.trim().is_empty() && !text.contains(PATTERN_SIGNS);
        if awaits_answers {
            self.ask(Request::Find(text.clone()));
        }
        self.search = Search { text, query, answers: Vec::new(), matches, awaits_answers };
        self.refresh();
    }

    /// Chooses the items anew, and goes to the first.
    pub fn refresh(&mut self) {
        let Some(section) = self.sections.get(self.section.at) else { return };
        let mut seen = HashSet::new();
        let is_in_section = |item: &usize| self.section.at == 0 || section.members.binary_search(item).is_ok();
        let mut shown: Vec<_> = match self.search.text.trim() {
            "" => section.members.clone(),
            _ => self
                .search
                .answers
                .iter()
                .chain(&self.search.matches)
                .copied()
                .filter(is_in_section)
                .filter(|&item| seen.insert(item))
                .collect(),
        };
        shown.retain(|&item| !self.shows_only_usable || self.is_usable(item));
        (self.shown, self.row) = (shown, Cursor::default());
    }

    /// The same, but a cursor that has been moved stays on its item.
    fn refresh_in_place(&mut self) {
        let (selected, top) = (self.selected().filter(|_| self.row.at > 0), self.row.top);
        self.refresh();
        if let Some(at) = self.shown.iter().position(|&item| Some(item) == selected) {
            self.row = Cursor { at, top };
        }
    }

    pub fn toggle_usable(&mut self) {
        self.shows_only_usable ^= true;
        self.want_tracepoints();
        self.refresh_in_place();
    }

    fn want_tracepoints(&mut self) {
        if !std::mem::replace(&mut self.are_tracepoints_wanted, true) {
            self.ask(Request::MarkTracepoints);
        }
    }

    /// The selected item, which the user asks to have opened.
    fn chosen(&mut self) -> Option<usize> {
        let item = self.selected()?;
        if self.items[item].is_tracepoint() {
            self.want_tracepoints();
        }
        Some(item)
    }

    pub fn toggle_pick(&mut self) {
        let Some(item) = self.chosen() else { return };
        match self.picks.iter().position(|&picked| picked == item) {
            Some(place) => drop(self.picks.remove(place)),
            None => self.picks.push(item),
        }
        self.fit = None;
        self.ask(Request::Fit(self.picks.clone()));
    }

    /// On the item that is being counted, it stops.
    pub fn toggle_count(&mut self) {
        let item = self.chosen().filter(|&item| self.chart.as_ref().is_none_or(|chart| chart.item != item));
        self.count(item);
    }

    pub fn count(&mut self, item: Option<usize>) {
        self.chart = item.map(|item| Chart { item, values: VecDeque::new(), last: None });
        self.ask(Request::Count(item));
    }

    /// How many items still wait for their mark.
    pub fn unmarked(&self) -> usize {
        let waits = |(item, mark): &(&Item, &Option<Verdict>)| {
            mark.is_none() && (self.are_tracepoints_wanted || !item.is_tracepoint())
        };
        self.items.iter().zip(&self.marks).filter(waits).count()
    }

    pub fn status_of(&self, item: usize) -> Option<Status> {
        self.marks[item].as_ref().map(|verdict| verdict.status)
    }
}

/// As in `list`, only a search finds a deprecated event.
fn sections_of(items: &[Item], has_unread_tracepoints: bool) -> Vec<Section> {
    let section = |name: &str, is_pmu, has: &dyn Fn(&Item) -> bool| {
        let is_member = |item: &Item| has(item) && !item.event().is_some_and(|event| event.deprecated);
        Section {
            name: name.to_owned(),
            is_pmu,
            members: (0..items.len()).filter(|&item| is_member(&items[item])).collect(),
        }
    };
    let mut pmus: Vec<_> = items.iter().filter_map(Item::event).map(|event| event.pmu.as_str()).collect();
    pmus.dedup();
    pmus.extend(has_unread_tracepoints.then_some("tracepoint"));
    let topics = Topic::all().map(|topic| section(topic.name(), false, &|item| item.topics.contains(&topic)));
    let pmus =
        pmus.into_iter().map(|pmu| section(pmu, true, &|item| item.event().is_some_and(|event| event.pmu == pmu)));
    let first = [section("all", false, &|_| true), section("metrics", false, &|item| item.event().is_none())];
    first.into_iter().chain(topics.filter(|topic| !topic.members.is_empty())).chain(pmus).collect()
}
