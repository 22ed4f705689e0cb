//! Metrics with their verdicts, for `metrics`, `info` and `check`.

use lspmu::{Metric, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::render::report::Named;

#[derive(Serialize)]
pub struct Marked<'a> {
    #[serde(flatten)]
    pub metric: &'a Metric,
    pub probe: &'a Verdict,
}

/// A result of `info` or `check`. `of_event` makes it if the name was an event's.
pub fn or_event<T>(named: Named<T>, of_event: impl FnOnce(T) -> Value) -> Value {
    match named {
        Named::Event(event) => of_event(event),
        Named::Metric(answer) => {
            let mut object = json!(answer);
            object["kind"] = "metric".into();
            let used = answer.metric.uses.iter().map(|(name, formula)| json!({"name": name, "formula": formula}));
            object["uses"] = used.collect();
            object
        }
    }
}
