//! Counts events for one piece of code.

use lspmu::{Catalog, Counters};

fn main() -> Result<(), lspmu::Error> {
    let events = ["task-clock", "page-faults", "{cycles,instructions}"];
    let mut counters = Counters::builder().events(events).lenient(true).open(&Catalog::live()?)?;

    let mut numbers: Vec<u32> = (0..1_000_000).map(|n: u32| n.wrapping_mul(2_654_435_761)).collect();
    let ((), readings) = counters.measure(|| numbers.sort())?;

    for reading in readings {
        match (reading.value(), &reading.missing) {
            (Some(value), _) => println!("{:24} {value:.1} {}", reading.name, reading.unit.as_deref().unwrap_or("")),
            (None, Some(verdict)) => println!("{:24} {verdict}", reading.name),
            (None, None) => println!("{:24} never ran", reading.name),
        }
    }
    Ok(())
}
