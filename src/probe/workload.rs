//! A little of everything that common events count.

use std::hint::black_box;
use std::time::Duration;

/// Past the largest block that malloc reuses, so that its pages are always fresh and fault.
const RESERVED_BYTES: usize = 40 << 20;
/// Past the L1 and L2 caches and the first-level TLB of most cores.
const TOUCHED_BYTES: usize = 2 << 20;
const STEPS: usize = 30_000;
/// Long enough for the slowest clock that a core counts, of 25 MHz, to tick dozens of times.
const BRIEF_STEPS: usize = 300;

/// A few milliseconds, with page faults, cache misses, system calls and sleeps.
pub(super) fn run() {
    let mut memory = vec![0_u8; RESERVED_BYTES];
    churn::<TOUCHED_BYTES>(&mut memory, STEPS);
    for _ in 0..2 {
        black_box(rustix::process::getpid());
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// A few microseconds, within the core and in user mode.
pub(super) fn run_briefly() {
    churn::<256>(&mut [0; 256], BRIEF_STEPS);
}

/// Loads, stores, divides and branches, at random among the first `BYTES` of `memory`.
fn churn<const BYTES: usize>(memory: &mut [u8], steps: usize) {
    let (mut random, mut sum) = (0x9e37_79b9_u32, 1.0_f64);
    for _ in 0..steps {
        random ^= random << 13;
        random ^= random >> 17;
        random ^= random << 5;
        let byte = &mut memory[random as usize % BYTES];
        // A branch that no predictor can learn.
        if black_box(random >> 31 == 0) {
            *byte = black_box(byte.wrapping_add(1));
        } else {
            sum = sum / 3.0 + f64::from(*byte);
        }
    }
    black_box((memory, sum));
}
