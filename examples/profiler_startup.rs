//! What a profiler does at start-up: list what can be sampled, choose an event, and plan how to open it.

use lspmu::{Catalog, Demand, Effort, PlanOptions, Prober, Query, SampleFeature, Status};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let catalog = Catalog::live()?;
    let prober = Prober::new(&catalog);

    let events = catalog.list(&Query::new())?.events;
    let marks = prober.mark_all(&events, Effort::new(), |_done| {});
    let sampled: Vec<_> = events.iter().zip(&marks).filter(|(_, mark)| mark.status == Status::Sample).collect();
    println!("{} events can be sampled", sampled.len());

    // The list starts with `perf::cycles`, and goes on to `perf::cpu-clock` if there is no PMU.
    let (event, _) = sampled.first().ok_or("nothing can be sampled here; `lspmu doctor` says why")?;
    let options = PlanOptions::new().demand(Demand::new().frequency(999).with([SampleFeature::CallChain]));
    for descriptor in prober.plan(&[catalog.resolve(&event.name)?], &options)?.descriptors {
        println!(
            "{}: open this for pid {} on CPU {}\n{:#?}",
            event.name, descriptor.pid, descriptor.cpu, descriptor.attr
        );
    }
    Ok(())
}
