//! Prints how the pool scales on simulated machines, and fails if it misses a target.

mod cases;
mod futures;
mod loads;
#[cfg(feature = "plot")]
mod plot;
mod pools;
mod report;
mod service;

use report::{Row, Unit};
use simulated_pool::machine::{Machine, take_hot_spots};
use std::process::ExitCode;

const USAGE: &str =
    "usage: handoff-pool-sim [CASE].. [--cpus=N].. [--transfer=NANOSECONDS] [--hot]";

/// One machine, and whether to list the pool's cache misses on it.
struct Bench {
    machine: Machine,
    lists_hot_spots: bool,
}

impl Bench {
    fn cpus(&self) -> usize {
        self.machine.cpus
    }

    fn is_large(&self) -> bool {
        self.cpus() >= 16
    }

    /// From a store until a thread that spins on its line has seen it.
    fn floor(&self) -> u64 {
        2 * self.machine.costs.transfer
    }

    fn ours<T: 'static>(&self, load: impl FnOnce() -> T + 'static) -> T {
        let (result, spots) = self.machine.run(|| (load(), take_hot_spots()));
        if self.lists_hot_spots {
            report::print_hot_spots(&spots);
        }
        result
    }

    fn other<T: 'static>(&self, load: impl FnOnce() -> T + 'static) -> T {
        self.machine.run(load)
    }

    fn row(&self, quantity: impl Into<String>, unit: Unit, ours: f64) -> Row {
        Row {
            quantity: quantity.into(),
            cpus: self.cpus(),
            unit,
            ours,
            mutex_pool: None,
            ideal: None,
            target: None,
        }
    }
}

struct Options {
    cases: Vec<cases::Case>,
    cpus: Vec<usize>,
    bench: Bench,
}

fn parse(arguments: impl Iterator<Item = String>) -> Option<Options> {
    let (mut cases, mut cpus) = (Vec::new(), Vec::new());
    let mut bench = Bench {
        machine: Machine::with_cpus(1),
        lists_hot_spots: false,
    };
    for argument in arguments {
        match argument.split_once('=') {
            Some(("--cpus", count)) => cpus.push(
                count
                    .parse()
                    .ok()
                    .filter(|count| (2..=128).contains(count))?,
            ),
            Some(("--transfer", price)) => bench.machine.costs.transfer = price.parse().ok()?,
            None if argument == "--hot" => bench.lists_hot_spots = true,
            _ => cases.push(cases::ALL.iter().find(|case| case.0 == argument)?.1),
        }
    }
    if cases.is_empty() {
        cases.extend(cases::ALL.iter().map(|case| case.1));
    }
    if cpus.is_empty() {
        cpus.extend([4, 16, 64]);
    }
    Some(Options { cases, cpus, bench })
}

fn main() -> ExitCode {
    let Some(Options {
        cases,
        cpus,
        mut bench,
    }) = parse(std::env::args().skip(1))
    else {
        let names: Vec<_> = cases::ALL.iter().map(|case| case.0).collect();
        eprintln!("{USAGE}\ncases: {}; from 2 to 128 CPUs", names.join(", "));
        return ExitCode::from(2);
    };
    println!("{}", Row::HEADER);
    let mut verdicts = Vec::new();
    for case in cases {
        for &count in &cpus {
            bench.machine.cpus = count;
            for row in case(&bench) {
                println!("{row}");
                verdicts.extend(row.is_met());
            }
        }
    }
    #[cfg(feature = "plot")]
    plot::draw(bench).expect("the plot can't be written");
    let met = verdicts.iter().filter(|&&is_met| is_met).count();
    println!("\n{met} of {} simulated targets met", verdicts.len());
    ExitCode::from(u8::from(met < verdicts.len()))
}
