//! own-counts
//!
//! Prints two lines of instruction counts: those of three events that were given apart, around no work, and those of
//! twenty runs of `workload` under one set of counters.

use std::process::Command;

use lspmu::{Catalog, Counters, Error, Target};

fn main() -> Result<(), Error> {
    let mut apart = Counters::open(["instructions:u"; 3])?;
    let (_, readings) = apart.measure(|| ())?;
    println!("{:?}", readings.iter().map(|reading| reading.raw).collect::<Vec<_>>());
    drop(apart);

    let builder = Counters::builder().event("instructions:u").target(Target::NextCommand);
    let runs = builder.open(&Catalog::live()?)?.repeat(0, 20, || Command::new("workload").arg("500000").status())?;
    println!("{:?}", runs.all().iter().map(|run| run[0].raw).collect::<Vec<_>>());
    Ok(())
}
