//! The tables of `data/events`, as `build.rs` has compiled them.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::rows::{Heading, Pool, Rows};

include!(concat!(env!("OUT_DIR"), "/models.rs"));

pub(super) const MODELS: &str = include_str!("../../data/events/index.tsv");

static POOL: LazyLock<Arc<Pool>> = LazyLock::new(|| {
    Arc::new(Pool {
        strings: Cow::Borrowed(include_str!(concat!(env!("OUT_DIR"), "/strings"))),
        records: Cow::Borrowed(include_bytes!(concat!(env!("OUT_DIR"), "/records"))),
    })
});

/// The sections of a built-in model.
pub(super) fn sections(model: &str) -> impl Iterator<Item = (Heading<'static>, Rows)> + use<> {
    let mut record = record_of_model(model).map(|offset| POOL.at(offset)).unwrap_or_default();
    (0..record.size()).map(move |_| (Heading(record.text()), Rows::at(&POOL, record.size())))
}
