//! A metric as its author wrote it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::formula::{Formula, Node};
use super::operator::Operator;
use super::token::{IsName, Mistake, Token, leading_number, plain_name, tokens};
use crate::text::display_as_serialized;

/// Who wrote a metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MetricSource {
    /// It is lspmu's own, and needs no import.
    #[default]
    BuiltIn,
    /// It came with an import of the kernel's tables.
    Vendor,
    /// The user gave it, as `NAME=FORMULA` or in a file.
    User,
}

display_as_serialized!(MetricSource);

#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub name: String,
    pub source: MetricSource,
    /// On a hybrid CPU, the core type that it is for, unless it is for them all.
    pub core: Option<String>,
    pub groups: Vec<String>,
    pub description: String,
    pub long_description: String,
    /// What the formula's value is multiplied by, and then the unit, as in `100%`.
    pub scale_unit: String,
    pub formula: FormulaText,
    /// True where the value deserves a closer look.
    pub threshold: Option<FormulaText>,
    pub grouping: Grouping,
    /// Why this CPU cannot give it. The formula is then empty.
    pub unmeasurable: Option<String>,
    /// How the value differs from what the description says.
    pub caveats: Vec<String>,
    /// What to look at next if this share is large.
    pub advice: Option<String>,
    /// It is only a part of other formulas, and is not listed.
    pub is_part: bool,
    /// Its depth in the top-down tree, from 1, if it is a node of that.
    pub level: Option<u8>,
    /// The name of the node that it is a share of.
    pub parent: Option<String>,
    /// The vendors' names for the same node, under which their trees go on.
    pub vendors_names: Vec<String>,
    /// The events whose samples find the code behind it, the best first. The CPU need not have them all.
    pub samples: Vec<String>,
    /// The metrics that the user defined together with it, which its formula may use.
    pub companions: Option<Arc<[Definition]>>,
}

/// A formula that is parsed when it is first needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct FormulaText {
    pub text: String,
    parsed: OnceLock<Result<Formula, Mistake>>,
}

/// When a vendor advises against counting a metric's events as a group.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Grouping {
    #[default]
    Always,
    Never,
    UnlessWatchdog,
    UnlessSmt,
}

impl Definition {
    pub fn scale_and_unit(&self) -> (f64, Option<&str>) {
        let (scale, length) = leading_number(&self.scale_unit).unwrap_or((1.0, 0));
        (scale, Some(self.scale_unit[length..].trim()).filter(|unit| !unit.is_empty()))
    }

    /// How a value in the metric's unit is past its threshold, as in `high: above 20%`. `None` if the threshold sets it no
    /// bound of its own, or it is within that.
    pub fn crossed_bound(&self, value: f64) -> Option<String> {
        let (scale, unit) = self.scale_and_unit();
        self.own_bounds().find_map(|(operator, bound)| {
            // A product such as 0.07 * 100 is not exact.
            let bound = (bound * scale * 1e6).round() / 1e6;
            let side = match operator {
                Operator::Greater if value > bound => "high: above",
                Operator::Less if value < bound => "low: below",
                _ => return None,
            };
            Some(format!("{side} {bound}{}", unit.filter(|unit| *unit == "%").unwrap_or_default()))
        })
    }

    /// The parts of its threshold that compare its own value with a number.
    fn own_bounds(&self) -> impl Iterator<Item = (Operator, f64)> {
        let nodes = self
            .threshold
            .iter()
            .flat_map(FormulaText::parsed)
            .map(|Formula(nodes)| &nodes[..])
            .next()
            .unwrap_or_default();
        nodes.iter().filter_map(move |node| {
            let Node::Binary(operator, left, right) = *node else { return None };
            let (Node::Name(name), Node::Number(bound)) = (&nodes[left], &nodes[right]) else { return None };
            name.eq_ignore_ascii_case(&self.name).then_some((operator, *bound))
        })
    }

    /// The same as a node under `parent`. Its threshold no longer asks about the nodes above it, which the tree shows.
    pub fn placed_under(&self, parent: &Self) -> Self {
        let bound = self.own_bounds().find(|(operator, _)| *operator == Operator::Greater);
        let threshold = bound.map(|(_, bound)| format!("{} > {bound}", self.name).into());
        Self { parent: Some(parent.name.clone()), threshold, ..self.clone() }
    }

    pub fn fault_in_threshold(&self) -> Option<String> {
        let problem = self.threshold.as_ref()?.parsed().err()?;
        Some(format!("its threshold cannot be read: {problem}"))
    }

    /// Whether an event of its formula stands for a count, as in perf, and not for a value in the event's unit.
    pub fn takes_count_of(&self, event: &str) -> bool {
        self.source != MetricSource::BuiltIn && !event.starts_with("portable::")
    }

    /// Whether its formula has perf's `?`, which stands for the number of a chip or a core.
    pub fn has_parameter(&self) -> bool {
        self.formula.text.contains('?')
    }

    /// The same for one chip or core, under the name that perf prints for it.
    pub fn with_parameter(&self, number: u32) -> Self {
        let formula = self.formula.text.replace('?', &number.to_string()).into();
        Self { name: format!("{}_{number}", self.name), formula, threshold: None, ..self.clone() }
    }
}

impl FormulaText {
    pub(super) fn parsed(&self) -> Result<&Formula, &str> {
        self.parsed
            .get_or_init(|| Formula::parse(&self.text, None))
            .as_ref()
            .map_err(|mistake| mistake.problem.as_str())
    }

    /// A user's formula, in which the dashes of a name need no backslash.
    pub fn checked(text: &str, is_name: IsName<'_>) -> Result<Self, Mistake> {
        Ok(Self { text: text.to_owned(), parsed: Ok(Formula::parse(text, Some(is_name))?).into() })
    }

    /// Where the formula first has a name.
    pub fn span_of(&self, name: &str) -> Option<Range<usize>> {
        let all = tokens(&self.text, Some(&|word| word == name)).ok()?;
        all.into_iter()
            .find(|(_, token)| matches!(token, Token::Word(word) if plain_name(word) == name))
            .map(|(span, _)| span)
    }
}

impl<T: Into<String>> From<T> for FormulaText {
    fn from(text: T) -> Self {
        Self { text: text.into(), parsed: OnceLock::new() }
    }
}

impl Grouping {
    /// From a table's `MetricConstraint`. `NO_THRESHOLD_AND_NMI` is about the events that perf adds
    /// for a threshold, and lspmu adds none.
    pub fn of_constraint(constraint: &str) -> Self {
        match constraint {
            "NO_GROUP_EVENTS" => Self::Never,
            "NO_GROUP_EVENTS_NMI" | "NO_NMI_WATCHDOG" => Self::UnlessWatchdog,
            "NO_GROUP_EVENTS_SMT" => Self::UnlessSmt,
            _ => Self::Always,
        }
    }
}

/// Whether a name in a formula has perf's modifier `R`, and so is not the event's count.
pub(crate) fn is_retirement_latency(name: &str) -> bool {
    name.ends_with(":R") || name.ends_with("/R")
}
