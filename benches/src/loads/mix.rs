//! Traffic drawn from a seed: clients that each repeat a round of bursts and pauses.

use std::sync::Barrier;
use std::time::Duration;
use std::{fmt, thread};

use fastrand::Rng;

use crate::contestants::{AnyHandle, AnyPool};
use crate::harness::block::Sample;
use crate::harness::clock::{MICROSECOND, MILLISECOND, now};
use crate::harness::host;
use crate::harness::threads::CpuMeter;
use crate::harness::work::{churn, rounds_lasting, tallied, tally};
use crate::report::units;

const DURATION: u64 = 10 * MILLISECOND;
/// Roughly the most time that all the clients' copies of one burst may need.
const BURST_BUDGET: u64 = 2 * MILLISECOND;

/// What a task does, or a client between two bursts.
#[derive(Clone, Copy)]
enum Work {
    Nothing,
    Compute(u64),
    Sleep(u64),
}

impl Work {
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..8) {
            0..3 => Self::Nothing,
            3..6 => Self::Compute(log_uniform(rng, 200, 300 * MICROSECOND)),
            _ => Self::Sleep(log_uniform(rng, 20 * MICROSECOND, 1_500 * MICROSECOND)),
        }
    }

    fn nanoseconds(self) -> u64 {
        match self {
            Self::Nothing => 0,
            Self::Compute(time) | Self::Sleep(time) => time,
        }
    }

    fn perform(self) {
        match self {
            Self::Nothing => {}
            Self::Compute(time) => _ = churn(rounds_lasting(time)),
            Self::Sleep(time) => thread::sleep(Duration::from_nanos(time)),
        }
    }
}

/// How a client waits for a burst.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    /// Only for its last task, at the end of the round.
    Later,
    JoinAll,
    JoinEach,
    Idle,
}

struct Burst {
    tasks: u64,
    work: Work,
    wait: Wait,
    pause: Work,
}

impl Burst {
    fn random(rng: &mut Rng, workers: usize, clients: usize) -> Self {
        let work = Work::random(rng);
        let wait = match rng.u8(..6) {
            0 => Wait::JoinAll,
            1 => Wait::JoinEach,
            // Among several clients, an idle pool would be a matter of luck.
            2 if clients == 1 => Wait::Idle,
            _ => Wait::Later,
        };
        let time_each = match (wait, work) {
            (Wait::JoinEach, _) => work.nanoseconds() + 10 * MICROSECOND,
            (_, Work::Sleep(time)) => time / workers as u64,
            _ => work.nanoseconds() + 200,
        };
        let most = (BURST_BUDGET / clients as u64 / time_each).max(1);
        let tasks = match rng.u8(..4) {
            0 => 1,
            _ => log_uniform(rng, 1, most),
        };
        Self {
            tasks,
            work,
            wait,
            pause: Work::random(rng),
        }
    }

    /// Returns a handle to the time at which the last task started.
    fn send(&self, pool: &AnyPool) -> Started {
        let work = self.work;
        let task = move || {
            work.perform();
            tally(1);
            0
        };
        let mut handles = Vec::new();
        for _ in 1..self.tasks {
            match self.wait {
                Wait::Later | Wait::Idle => pool.execute(move || _ = task()),
                Wait::JoinAll => handles.push(pool.submit(task)),
                Wait::JoinEach => _ = pool.submit(task).join(),
            }
        }
        let last = pool.submit(move || {
            let started = now();
            task();
            started
        });
        match self.wait {
            Wait::Later => return Started::Pending(last),
            Wait::Idle => pool.wait_idle(),
            Wait::JoinAll | Wait::JoinEach => {}
        }
        for handle in handles {
            handle.join();
        }
        Started::At(last.join())
    }
}

enum Started {
    At(u64),
    Pending(AnyHandle),
}

impl Started {
    fn wait(self) -> u64 {
        match self {
            Self::At(time) => time,
            Self::Pending(handle) => handle.join(),
        }
    }
}

struct Round {
    /// Less the pauses.
    time: u64,
    /// From the beginning of the last burst to the start of its last task.
    latency: u64,
}

pub struct Mix {
    pub workers: usize,
    pub clients: usize,
    bursts: Vec<Burst>,
}

impl Mix {
    pub fn from_seed(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let workers = [1, 2, 2, 3, 4, 8, 16][rng.u8(..7) as usize];
        let clients = [1, 1, 1, 2, 2, 3, 5][rng.u8(..7) as usize];
        let bursts = (0..rng.u8(1..=3))
            .map(|_| Burst::random(&mut rng, workers, clients))
            .collect();
        Self {
            workers,
            clients,
            bursts,
        }
    }

    /// The cost is that of the mean round, and the latencies are those of each round's last task.
    pub fn apply(&self, pool: &AnyPool) -> Sample {
        let (tallied_before, meter) = (tallied(), CpuMeter::start());
        let start_line = Barrier::new(self.clients);
        let client = || {
            host::set_timer_slack(1);
            start_line.wait();
            self.round(pool);
            let end = now() + DURATION;
            let mut rounds = vec![self.round(pool)];
            while now() < end {
                rounds.push(self.round(pool));
            }
            rounds
        };
        let rounds: Vec<Round> = thread::scope(|scope| {
            let clients: Vec<_> = (0..self.clients).map(|_| scope.spawn(client)).collect();
            let joined = clients.into_iter().map(|client| client.join());
            joined
                .flat_map(|rounds| rounds.expect("the client ends"))
                .collect()
        });
        pool.wait_idle();
        let in_a_round: u64 = self.bursts.iter().map(|burst| burst.tasks).sum();
        assert_eq!(
            tallied() - tallied_before,
            (rounds.len() + self.clients) as u64 * in_a_round
        );
        Sample {
            latencies: rounds.iter().map(|round| round.latency).collect(),
            cost: rounds.iter().map(|round| round.time).sum::<u64>() as f64 / rounds.len() as f64,
            cpu: meter.stop(),
        }
    }

    fn round(&self, pool: &AnyPool) -> Round {
        let began = now();
        let mut sent = Vec::with_capacity(self.bursts.len());
        let mut paused = 0;
        for burst in &self.bursts {
            burst.pause.perform();
            paused += burst.pause.nanoseconds();
            sent.push((now(), burst.send(pool)));
        }
        let mut latency = 0;
        for (sent_at, started) in sent {
            latency = started.wait() - sent_at;
        }
        Round {
            time: (now() - began).saturating_sub(paused),
            latency,
        }
    }
}

impl fmt::Display for Mix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workers = units::counted(self.workers, "worker");
        write!(out, "{workers}, {}", units::counted(self.clients, "client"))?;
        for burst in &self.bursts {
            write!(out, "; ")?;
            match burst.pause {
                Work::Nothing => {}
                Work::Compute(time) => write!(out, "compute {}, ", units::setting(time))?,
                Work::Sleep(time) => write!(out, "sleep {}, ", units::setting(time))?,
            }
            write!(out, "{} × ", burst.tasks)?;
            match burst.work {
                Work::Nothing => write!(out, "tiny")?,
                Work::Compute(time) => write!(out, "{}", units::setting(time))?,
                Work::Sleep(time) => write!(out, "{} asleep", units::setting(time))?,
            }
            out.write_str(match burst.wait {
                Wait::Later => "",
                Wait::JoinAll => ", join all",
                Wait::JoinEach => ", join each",
                Wait::Idle => ", wait_idle",
            })?;
        }
        Ok(())
    }
}

/// To two significant digits, so that a mix's description is short and exact.
fn log_uniform(rng: &mut Rng, least: u64, most: u64) -> u64 {
    let value = (least as f64 * (most as f64 / least as f64).powf(rng.f64())).round() as u64;
    value - value % 10_u64.pow(value.ilog10().saturating_sub(1))
}
