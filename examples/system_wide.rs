//! Counts everything on every CPU for a second. It needs paranoid 0, or CAP_PERFMON.

use std::time::Duration;

use lspmu::{Catalog, Counters, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let builder = Counters::builder().events(["context-switches", "page-faults"]).target(Target::AllCpus);
    // The error's message has the cause and its remedy.
    let mut counters = builder.open(&Catalog::live()?).map_err(|error| error.to_string())?;

    counters.start()?;
    for _ in 0..4 {
        std::thread::sleep(Duration::from_millis(250));
        let readings = counters.read()?;
        println!("so far: {} switches, {} faults", readings["context-switches"].raw, readings["page-faults"].raw);
    }
    Ok(())
}
