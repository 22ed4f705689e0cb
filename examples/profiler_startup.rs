//! What a profiler does at start-up: list what can be sampled, choose an event, and get its attr.

use lspmu::{Catalog, Demand, Effort, Prober, Query, Status};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let catalog = Catalog::live()?;
    let prober = Prober::new(&catalog);

    let events = catalog.list(&Query::new())?.events;
    let marks = prober.mark_all(&events, Effort::new(), |_done| {});
    let sampled: Vec<_> = events.iter().zip(&marks).filter(|(_, mark)| mark.status == Status::Sample).collect();
    println!("{} events can be sampled", sampled.len());

    // The list starts with `perf::cycles`, and goes on to `perf::cpu-clock` if there is no PMU.
    let (event, _) = sampled.first().ok_or("nothing can be sampled here; `lspmu doctor` says why")?;
    let verdict = prober.check(&catalog.resolve(&format!("{}:freq=999", event.name))?, &Demand::new().sample(true));
    let opened = verdict.opened.ok_or_else(|| verdict.to_string())?;

    let bytes = opened.attr.to_bytes().ok_or("the event's PMU has no type number")?;
    println!("{}: pass these {} bytes to perf_event_open\n{:#?}", event.name, bytes.len(), opened.attr);
    Ok(())
}
