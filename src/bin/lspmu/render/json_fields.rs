//! Fields that JSON has in another form than the code.

use std::ffi::OsString;
use std::time::Duration;

use lspmu::internal::whole_if_it_is;
use lspmu::report::Summary;
use serde::{Serialize, Serializer};

pub fn as_text<S: Serializer>(words: &[OsString], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(words.iter().map(|word| word.to_string_lossy()))
}

pub fn in_seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

pub fn spread_of<S: Serializer>(summary: &Option<&Summary>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Spread {
        std_dev: Option<f64>,
        #[serde(serialize_with = "whole_if_it_is")]
        min: Option<f64>,
        #[serde(serialize_with = "whole_if_it_is")]
        max: Option<f64>,
    }
    summary.map(|&Summary { std_dev, min, max, .. }| Spread { std_dev, min, max }).serialize(serializer)
}
