//! What a pool costs once its tasks have stopped.

use std::thread;
use std::time::Duration;

use crate::contestants::{Contestant, Entrant, Trial};
use crate::harness::block::warm_up;
use crate::harness::clock::MILLISECOND;
use crate::harness::runner::Runner;
use crate::harness::schedule::Schedule;
use crate::harness::threads::{CpuMeter, context_switches};
use crate::loads::Load;
use crate::loads::paced::Paced;
use crate::report::check::{Bound, Check};
use crate::report::table::Table;
use crate::report::{Report, units};

const TITLE: &str = "300 ms of quiet, from 100 ms after a periodic stream";

struct Quiet;

impl Trial for Quiet {
    /// Nanoseconds of CPU time, and wake-ups.
    type Output = (f64, f64);

    fn run<C: Contestant>(&self, start: impl Fn() -> C) -> (f64, f64) {
        let mut pool = start();
        warm_up(&mut pool);
        // A rhythm is what would leave a timer running.
        Paced::from(Schedule::steady(MILLISECOND, 30)).apply(&mut pool);
        thread::sleep(Duration::from_millis(100));
        let (switches, meter) = (context_switches(), CpuMeter::start());
        thread::sleep(Duration::from_millis(300));
        (
            meter.stop().busy as f64,
            context_switches().saturating_sub(switches) as f64,
        )
    }
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    let mut rows = Vec::new();
    for (entrant, (cpu, wakeups)) in runner.survey(&Quiet) {
        rows.push(vec![
            entrant.name().into(),
            units::time(cpu),
            units::number(wakeups),
        ]);
        if entrant == Entrant::Handoff {
            report.checks.extend([
                Check::new(
                    "A quiet pool",
                    "CPU time",
                    cpu,
                    Bound::AtMost(0.0),
                    units::time,
                ),
                Check::new(
                    "A quiet pool",
                    "wake-ups",
                    wakeups,
                    Bound::AtMost(0.0),
                    units::number,
                ),
            ]);
        }
    }
    report.tables.push(Table::new(
        TITLE,
        &["Contestant", "CPU time", "Context switches"],
        rows,
    ));
    report
}
