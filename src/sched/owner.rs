//! What only a pool's owner does: start it, change it, and end it.

use super::context::PoolId;
use super::lane::Inlet;
use super::settings::{IdleStrategy, LiveSettings, Settings};
use super::throttle::Throttle;
use super::{Executor, Scheduler, notify, supervise, termination, vacancy};
use crate::idle::alarm::Alarm;
use crate::idle::permits::{SpinPermits, process_permits};
use crate::idle::workers::IdleWorkers;
use crate::lifecycle::control::{Control, MAX_THREADS, Phase};
use crate::queue::gate::Gate;
use crate::queue::run_queue::RunQueue;
use crate::sys::{Backoff, Instant, MODELLED, SeqCst, fence};
use crate::task::inline::Task;
use crate::threads::registry::{StartError, ThreadSettings, Threads};
use std::future::poll_fn;
use std::io;
use std::mem;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Owner(Arc<Scheduler>);

impl Owner {
    /// A pool with no workers yet.
    pub(crate) fn new(
        settings: Settings,
        live: LiveSettings,
        threads: ThreadSettings,
        control: Control,
        inlet: Inlet,
    ) -> Self {
        process_permits().raise_limit(settings.process_cpus - 1);
        let cap = settings.max_spinners.filter(|&cap| cap < MAX_THREADS);
        let submitters = if MODELLED {
            1
        } else {
            2 * settings.process_cpus
        };
        Self(Arc::new(Scheduler {
            id: PoolId::unique(),
            live,
            control,
            quiescence: Default::default(),
            holds: Default::default(),
            terminated: Default::default(),
            inlet,
            revisits: vacancy::Revisits::new(),
            run_queue: RunQueue::new(),
            gate: Gate::new(submitters),
            throttle: Throttle::new(),
            arena: Default::default(),
            idle: IdleWorkers::new(),
            searchers: Default::default(),
            spin_permits: cap.map(SpinPermits::new),
            default_spin_permits: SpinPermits::new(settings.worker_cpus - 1),
            alarm: Alarm::new().into(),
            bell: Default::default(),
            threads: Threads::new(threads, settings.hooks.panics.clone()),
            thread_counts: Default::default(),
            settings,
        }))
    }

    /// The pool's own lane.
    pub(crate) fn executor(&self) -> Executor {
        Executor {
            pool: Arc::clone(&self.0),
            lane: None,
        }
    }

    /// Starts the core workers if the settings ask for that, and returns when they are idle.
    pub(crate) fn prestart(&self) -> io::Result<()> {
        let pool = &self.0;
        if !pool.settings.prestart {
            return Ok(());
        }
        let started = supervise::start_core(pool, pool.control.load().core());
        started.map_err(|error| StartError::into_io(Some(error)))?;
        self.executor().wait_idle(Instant::NEVER);
        if pool.thread_counts.has_failed_start() {
            Err(StartError::into_io(None))
        } else {
            Ok(())
        }
    }

    pub(crate) fn resize(&self, core: usize, max: usize) {
        let pool = &self.0;
        pool.control.resize(core, max);
        // Sleepers may have a keep-alive to start or to stop.
        pool.idle.interrupt_all();
        // Idle workers in excess are sent to exit at once, so that none takes another task.
        for _ in 0..pool.control.load().excess() {
            let Some(worker) = notify::claim_listed(pool) else {
                break;
            };
            worker.release();
        }
        supervise::top_up_core(pool, core);
        for _ in 0..=pool.backlog() {
            if !supervise::grow_for_backlog(pool) {
                break;
            }
        }
        self.executor().call_waiters();
    }

    pub(crate) fn set_idle(&self, strategy: IdleStrategy) {
        self.0.live.set_idle(strategy);
        self.0.idle.interrupt_all();
    }

    pub(crate) fn set_keep_alive(&self, keep_alive: Duration) {
        self.0.live.set_keep_alive(keep_alive);
        self.0.idle.interrupt_all();
    }

    /// Refuses outside tasks. Once the pool is idle, it closes.
    pub(crate) fn close_when_idle(&self) {
        self.refuse_from(Phase::Closing);
        termination::check_idle(&self.0);
    }

    pub(crate) fn shutdown(&self) {
        self.refuse_from(Phase::Draining);
        termination::close(&self.0);
    }

    /// Returns the live tasks of the pool's own lane, oldest first.
    pub(crate) fn shutdown_now(&self) -> Vec<Task> {
        let pool = &self.0;
        self.refuse_from(Phase::Stopping);
        termination::close(pool);
        let tasks = self.executor().take_back();
        // Step D7.
        termination::check_idle(pool);
        // Step D7.
        termination::try_terminate(pool);
        tasks
    }

    fn refuse_from(&self, phase: Phase) {
        let pool = &self.0;
        // Step D1.
        pool.control.advance(phase);
        // Pairs with the fences in `Ticket::sleep` and `IdleWorkers::link`.
        fence(SeqCst);
        // Step D2.
        self.executor().call_waiters();
    }

    pub(crate) fn wait_terminated(&self, deadline: Instant) -> bool {
        let (pool, mut backoff) = (&self.0, Backoff::default());
        while pool.terminated.block_until(deadline, || self.has_news()) {
            if self.is_terminated_after_retry() {
                return pool.threads.join_all(deadline);
            }
            if deadline.has_passed() {
                break;
            }
            backoff.snooze();
        }
        false
    }

    pub(crate) async fn terminated(self) {
        loop {
            self.0.terminated.wait_until(|| self.has_news()).await;
            if self.is_terminated_after_retry() {
                return;
            }
            yield_now().await;
        }
    }

    fn has_news(&self) -> bool {
        self.is_terminated() || supervise::is_deserted(&self.0)
    }

    /// Whoever waits for the end of a deserted pool tries again for a thread, since no submit will.
    fn is_terminated_after_retry(&self) -> bool {
        if supervise::is_deserted(&self.0) {
            supervise::grow_for_backlog(&self.0);
            supervise::grow_for_alarm(&self.0, |control| control.workers() == 0);
        }
        self.is_terminated()
    }

    fn is_terminated(&self) -> bool {
        self.0.control.load().phase() == Phase::Terminated
    }
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
