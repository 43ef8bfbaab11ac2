//! A seeded stress test that accounts for every task and every drop.
//!
//! It takes seconds as it is. `STRESS_SEED` picks other settings and
//! operations, and two more variables make it a soak:
//!
//! ```text
//! STRESS_TASKS=1_000_000_000 STRESS_POOLS=100_000 cargo test --release --test stress -- --nocapture
//! ```

#[path = "stress/chaos.rs"]
mod chaos;
#[path = "stress/client.rs"]
mod client;
#[path = "stress/flood.rs"]
mod flood;
#[path = "stress/lanes.rs"]
mod lanes;
#[path = "stress/ledger.rs"]
mod ledger;
mod support;
#[path = "stress/suspending.rs"]
mod suspending;

use std::panic;
use std::time::Instant;

use fastrand::Rng;
use support::allocator::{Counting, live_bytes};
use support::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The work is done in this many rounds, with the footprint checked after each.
const ROUNDS: u64 = if cfg!(miri) { 2 } else { 10 };

/// Keeps each flood far shorter than the watchdog's limit.
const LONGEST_FLOOD: u64 = 1_000_000;

/// What the process holds while no pool exists.
#[derive(Debug, Default)]
struct Footprint {
    heap_bytes: usize,
    threads: usize,
    resident_kib: usize,
}

impl Footprint {
    fn now() -> Self {
        #[cfg(all(target_os = "linux", not(miri)))]
        let (threads, resident_kib) = (procfs::thread_count(), procfs::resident_kib());
        #[cfg(not(all(target_os = "linux", not(miri))))]
        let (threads, resident_kib) = (0, 0);
        Self {
            heap_bytes: live_bytes(),
            threads,
            resident_kib,
        }
    }

    /// Polls, because the kernel lists a thread for a moment after it is joined.
    fn assert_back_to(baseline: &Self) {
        let flat = comes_true(|| {
            let now = Self::now();
            now.threads <= baseline.threads && now.heap_bytes <= baseline.heap_bytes + (16 << 10)
        });
        assert!(flat, "{baseline:?} grew to {:?}", Self::now());
    }
}

/// Runs one pool's life under the watchdog, and names its seed if it fails.
fn with_seed<T: Send + 'static>(seed: u64, life: impl FnOnce(Rng) -> T + Send + 'static) -> T {
    let _explain = on_drop(|| {
        if std::thread::panicking() {
            eprintln!("begin with this pool by setting STRESS_SEED={seed}");
        }
    });
    watched(move || life(Rng::with_seed(seed)))
}

#[test]
fn every_task_and_every_drop_is_accounted_for() {
    // Printing a backtrace would load the debug info, which then stays on the heap.
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.payload_as_str().is_some_and(client::is_hopeless_join) {
            print(panic);
        }
    }));
    let soak_tasks = env_number("STRESS_TASKS");
    let tasks = soak_tasks.unwrap_or(scaled(1_000_000) as u64);
    let pools = env_number("STRESS_POOLS").unwrap_or(scaled(1000) as u64);
    let mut seeds = env_number("STRESS_SEED").unwrap_or(0)..;
    let (start, mut totals, mut baseline) = (Instant::now(), ledger::Totals::default(), None);
    let mut flooded = 0;

    for round in 1..=ROUNDS {
        while totals.pools < pools * round / ROUNDS {
            totals.add(with_seed(seeds.next().unwrap(), chaos::live_one_pool));
        }
        while flooded < tasks * round / ROUNDS {
            let count = (tasks * round / ROUNDS - flooded).min(LONGEST_FLOOD);
            with_seed(seeds.next().unwrap(), move |rng| {
                flood::flood_one_pool(rng, count)
            });
            flooded += count;
        }

        let baseline = baseline.get_or_insert_with(Footprint::now);
        Footprint::assert_back_to(baseline);
        let now = Footprint::now();
        println!(
            "round {round} of {ROUNDS} at {:.1?}: {now:?}",
            start.elapsed()
        );
        // This would show leaked stacks. Sanitizers grow it by design, so only a soak checks.
        if soak_tasks.is_some() {
            assert!(now.resident_kib <= baseline.resident_kib + (32 << 10));
        }
    }
    println!("{flooded} tasks in floods, and besides: {totals:#?}");
}
