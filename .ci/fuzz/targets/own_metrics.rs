#![no_main]

use lspmu::{Effort, Prober};

// A list as `-M` takes it, with a first definition that the rest may use.
libfuzzer_sys::fuzz_target!(|rest: &str| {
    let (catalog, list) = (&*lspmu_fuzz::SMALL_MACHINE, format!("a=cycles/2,b={rest}"));
    match catalog.resolve_metrics(&list) {
        Ok(metrics) => {
            for verdict in Prober::new(catalog).mark_metrics(&metrics, Effort::new()) {
                assert!(verdict.is_usable() || verdict.reason.is_some());
            }
        }
        Err(error) => assert!(list.get(error.span).is_some()),
    }
});
