//! The tables of `data/events`, as `build.rs` has compiled them.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::pool::Pool;
use super::rows::{Heading, Rows, sections_at};

include!(concat!(env!("OUT_DIR"), "/models.rs"));

pub(super) const MODELS: &str = include_str!("../../data/events/index.tsv");

static POOL: LazyLock<Arc<Pool>> = LazyLock::new(|| {
    Arc::new(Pool {
        strings: Cow::Borrowed(include_str!(concat!(env!("OUT_DIR"), "/events.strings"))),
        records: Cow::Borrowed(include_bytes!(concat!(env!("OUT_DIR"), "/events.records"))),
    })
});

/// The sections of a built-in model.
pub(super) fn sections(model: &str) -> impl Iterator<Item = (Heading<'static>, Rows)> + use<> {
    record_of_model(model).into_iter().flat_map(|offset| sections_at(&POOL, offset))
}
