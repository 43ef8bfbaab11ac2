//! Runs the same loads on two real CPUs and on two simulated ones, and fails if any figure is off by
//! more than half.
//!
//! A virtual machine's floor moves as its host moves the CPUs. So each block is timed between two
//! floors, and the simulator is given the price of a transfer at which its own floor is the same.
//! Hosts differ as much in their wake-ups, so those are priced by a bare thread's, with no pool.

#![allow(clippy::duplicate_mod)]

use simulated_pool::machine::Machine;
use std::process::ExitCode;

#[path = "."]
mod real {
    use handoff_pool::{IdleStrategy, Pool};
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::thread;
    use std::time::Instant;

    pub mod loads;

    /// As [`loads::Loads::wake_up`], for a thread in std's `park`.
    pub fn bare_wake_up() -> [f64; 2] {
        const COUNT: u64 = 100;
        let (sent, seen) = (loads::line(), loads::line());
        let sleeper = thread::spawn(move || {
            for count in 1..=COUNT {
                while sent.load(Relaxed) < count {
                    thread::park();
                }
                seen.store(now(), Relaxed);
            }
        });
        let wake = || {
            loads::one_way(seen, 100_000, || {
                sent.fetch_add(1, Relaxed);
                sleeper.thread().unpark();
            })
        };
        [
            loads::median(COUNT / 2, |_| wake().0),
            loads::median(COUNT / 2, |_| wake().1),
        ]
    }

    fn now() -> u64 {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        EPOCH.elapsed().as_nanos() as u64
    }

    fn spin_until(time: u64) {
        wait_for(|| now() >= time);
    }

    fn wait_for(is_done: impl Fn() -> bool) {
        while !is_done() {
            std::hint::spin_loop();
        }
    }
}

#[path = "."]
mod simulated {
    use simulated_pool::machine::{read_clock as now, spin_until};
    use simulated_pool::primitives::{AtomicU64, spin_round};
    use simulated_pool::{IdleStrategy, Pool};

    pub mod loads;

    fn wait_for(is_done: impl Fn() -> bool) {
        while spin_round(|| is_done().then_some(())).is_none() {}
    }
}

const NAMES: [&str; 5] = [
    "Dispatch",
    "Round trip",
    "Flood, each task",
    "Wake-up",
    "Wake-up, the waker's side",
];
const BLOCKS: usize = 41;
const TOLERANCE: f64 = 1.5;

fn main() -> ExitCode {
    let (floor, real) = measure();
    let mut machine = with_floor(floor);
    let [.., wake_latency, wake_call] = real.map(|time| time as u64);
    (machine.costs.wake_latency, machine.costs.wake_call) = (wake_latency, wake_call);
    let simulated = machine.run(|| simulated::loads::Loads::new().all());

    println!(
        "Floor {floor:.0} ns, so a transfer is {} ns. A bare wake-up takes {wake_latency} ns, and {wake_call} ns of the waker.\n",
        machine.costs.transfer
    );
    println!("| Load | Real | Simulated | Ratio |\n|---|---|---|---|");
    let mut is_close = true;
    for ((name, real), simulated) in NAMES.iter().zip(real).zip(simulated) {
        let ratio = simulated / real;
        println!("| {name} | {real:.0} ns | {simulated:.0} ns | {ratio:.2} |");
        is_close &= (1.0 / TOLERANCE..=TOLERANCE).contains(&ratio);
    }
    ExitCode::from(u8::from(!is_close))
}

/// The median floor, and the median figures of the blocks that had that floor on both sides. The
/// last two figures are the bare wake-up's.
fn measure() -> (f64, [f64; 7]) {
    let loads = real::loads::Loads::new();
    let figures = || [&loads.all()[..], &real::bare_wake_up()].concat();
    let mut blocks: Vec<_> = (0..BLOCKS)
        .map(|_| (loads.floor(), figures(), loads.floor()))
        .collect();
    let floor = median(blocks.iter().map(|block| block.0).collect());
    let agrees = |other: f64| (0.8..1.25).contains(&(other / floor));
    blocks.retain(|&(before, _, after)| agrees(before) && agrees(after));
    assert!(!blocks.is_empty(), "the floor never held still");
    let figure = |load: usize| median(blocks.iter().map(|block| block.1[load]).collect());
    (floor, std::array::from_fn(figure))
}

fn with_floor(floor: f64) -> Machine {
    let mut machine = Machine::with_cpus(2);
    machine.costs.transfer = 10;
    while machine.run(|| simulated::loads::Loads::new().floor()) < floor {
        machine.costs.transfer += 2;
    }
    machine
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
