//! Runs a benchmark ten times after two warm-up runs, and prints the mean, the spread and the ratios.

use std::collections::BTreeMap;

use lspmu::{Catalog, Counters};

fn main() -> Result<(), lspmu::Error> {
    let events = ["task-clock", "cycles", "instructions", "branches", "branch-misses"];
    let mut counters = Counters::builder().events(events).lenient(true).open(&Catalog::live()?)?;

    let runs =
        counters.repeat(2, 10, || (0..100_000_u32).map(|n| (n.reverse_bits(), n)).collect::<BTreeMap<_, _>>())?;

    for summary in runs.summary() {
        match summary.mean.zip(summary.std_dev) {
            Some((mean, std_dev)) => println!("{:14} {mean:.2} +/- {std_dev:.2}", summary.input),
            None => println!("{:14} not counted", summary.input),
        }
    }
    for ratio in runs.ratios() {
        println!("{} / {}: {:.3} ({:?})", ratio.numerator, ratio.denominator, ratio.value, ratio.kind);
    }
    Ok(())
}
