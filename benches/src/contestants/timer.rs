//! Pools with timers, as one type.

use std::ops::ControlFlow;
use std::pin::Pin;
use std::time::{Duration, Instant};

use scheduled_thread_pool::{JobHandle, OnPoolDropBehavior, ScheduledThreadPool};
use tokio::runtime::Runtime;

use super::executor::tokio_builder;
use super::{Entrant, Handoff, TOKIO};
use crate::harness::comparison::Side;

pub const SCHEDULED: &str = "scheduled-thread-pool";
const RUNNING: &str = "the pool is running";

/// Each has one worker.
pub enum Timers {
    Handoff(Handoff),
    Tokio(Runtime),
    Scheduled(ScheduledThreadPool),
}

pub type NamedTimers = (&'static str, Side, fn() -> Timers);

impl Timers {
    pub const ALL: &[NamedTimers] = &[
        (Entrant::Handoff.name(), Side::Ours, Self::handoff),
        (TOKIO, Side::Peer, Self::tokio),
        (SCHEDULED, Side::Peer, Self::scheduled),
    ];

    /// Those that run futures, and that free a timer when it is cancelled.
    pub const ASYNC: &[NamedTimers] = Self::ALL.split_at(2).0;

    pub fn handoff() -> Self {
        Self::Handoff(Handoff::start(1))
    }

    fn tokio() -> Self {
        Self::Tokio(
            tokio_builder(1)
                .enable_time()
                .build()
                .expect("tokio starts"),
        )
    }

    fn scheduled() -> Self {
        let pool = ScheduledThreadPool::builder()
            .num_threads(1)
            .on_drop_behavior(OnPoolDropBehavior::DiscardPendingScheduled);
        Self::Scheduled(pool.build())
    }

    pub fn at(&self, due: Instant, task: impl FnOnce() + Send + 'static) -> Timer {
        match self {
            Self::Handoff(pool) => Timer::Handoff(pool.0.submit_at(due, task).expect(RUNNING)),
            Self::Tokio(runtime) => Timer::Tokio(runtime.spawn(async move {
                tokio::time::sleep_until(due.into()).await;
                task();
            })),
            Self::Scheduled(pool) => {
                let delay = due.saturating_duration_since(Instant::now());
                Timer::Scheduled(pool.execute_after(delay, task))
            }
        }
    }

    /// Calls `tick` every `period` from now on, until the pool is dropped.
    pub fn every(&self, period: Duration, tick: impl Fn() + Send + 'static) {
        match self {
            Self::Handoff(pool) => {
                let ticking = pool.0.submit_every(period, move || {
                    tick();
                    ControlFlow::<()>::Continue(())
                });
                drop(ticking.expect(RUNNING));
            }
            Self::Tokio(runtime) => {
                let first = Instant::now() + period;
                runtime.spawn(async move {
                    let mut beats = tokio::time::interval_at(first.into(), period);
                    loop {
                        beats.tick().await;
                        tick();
                    }
                });
            }
            Self::Scheduled(pool) => drop(pool.execute_at_fixed_rate(period, period, tick)),
        }
    }

    /// # Panics
    ///
    /// Unless these are [`Self::ASYNC`] timers.
    pub fn sleep_until(&self, due: Instant) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        match self {
            Self::Handoff(pool) => Box::pin(pool.0.sleep_until(due)),
            Self::Tokio(runtime) => {
                let _entered = runtime.enter();
                Box::pin(tokio::time::sleep_until(due.into()))
            }
            Self::Scheduled(_) => panic!("{SCHEDULED} has no futures"),
        }
    }
}

/// Dropping it lets the timer fire.
pub enum Timer {
    Handoff(handoff_pool::JoinHandle<()>),
    Tokio(tokio::task::JoinHandle<()>),
    Scheduled(JobHandle),
}

impl Timer {
    pub fn cancel(&self) {
        match self {
            Self::Handoff(handle) => assert!(handle.cancel()),
            Self::Tokio(handle) => handle.abort(),
            Self::Scheduled(handle) => handle.cancel(),
        }
    }
}
