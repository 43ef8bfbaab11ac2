//! What the builder decided, and the part of it that can change while the pool runs.

use crate::sys::{AtomicU64, Instant, Placement, Relaxed};
use crate::task::hooks::Hooks;
use crate::task::inline::Task;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// How a worker waits for its next task. A spinning worker starts a task in the time of one
/// cache-line transfer; a sleeping one takes tens of microseconds, and no CPU.
///
/// ```
/// use handoff_pool::{IdleStrategy, Pool};
/// use std::time::Duration;
///
/// let pool = Pool::builder().idle(IdleStrategy::SpinFor(Duration::from_micros(50))).build()?;
/// # Ok::<(), handoff_pool::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IdleStrategy {
    /// Spin through gaps of up to 300 µs while they are common, wake just ahead of periodic tasks,
    /// and otherwise sleep. Never spins on one CPU, and backs off on a crowded machine.
    #[default]
    Adaptive,
    /// Spin this long after each task, then sleep.
    SpinFor(Duration),
    /// Never sleep. Each idle worker takes a whole CPU.
    Spin,
    /// Never spin. Nor do joiners and submitters that wait on this pool.
    Park,
}

/// What [`execute`](crate::Submitter::execute) and [`submit`](crate::Submitter::submit) do when
/// every worker is busy, the queue is full and the pool is at its maximum size.
///
/// After a shutdown no policy applies: the closure goes back to the caller.
///
/// A task that would deadlock or recurse spills instead, as under [`Spill`](Self::Spill). That is
/// one from inside a caller-run task, a handler or the destructor of an evicted task; and under
/// `Block`, one from the pool's own worker, or from a worker of a pool that this one is waiting for.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum OnFull {
    /// Wait for room. It is reserved for waiters in the order that they came.
    #[default]
    Block,
    /// Hand the closure back in a [`Rejected`](crate::Rejected).
    Reject,
    /// Run the task on the submitting thread. Its panic goes where it would from a worker.
    CallerRuns,
    /// Drop the oldest queued task to make room. Needs a queue capacity of at least 1.
    DropOldest,
    /// Put the task in an unbounded overflow queue. New tasks go behind spilled ones.
    Spill,
    /// Give the task to a function. Made by [`OnFull::handler`].
    #[non_exhaustive]
    Handler(Arc<dyn Fn(Task) + Send + Sync>),
}

impl OnFull {
    /// Calls `handler` on the submitting thread with each task that does not fit. The submit then
    /// returns `Ok`, or unwinds if the handler panics.
    ///
    /// ```
    /// use handoff_pool::{OnFull, Pool};
    ///
    /// let backup = Pool::new(1)?;
    /// let overflow = OnFull::handler(move |task| drop(backup.execute(|| task.run())));
    /// let pool = Pool::builder().on_full(overflow).build()?;
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn handler(handler: impl Fn(Task) + Send + Sync + 'static) -> Self {
        Self::Handler(Arc::new(handler))
    }
}

impl fmt::Debug for OnFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Block => "Block",
            Self::Reject => "Reject",
            Self::CallerRuns => "CallerRuns",
            Self::DropOldest => "DropOldest",
            Self::Spill => "Spill",
            Self::Handler(_) => "Handler(..)",
        })
    }
}

pub(crate) type ThreadHook = Arc<dyn Fn(usize) + Send + Sync>;

/// What is fixed for the life of a pool.
#[derive(Clone)]
pub(crate) struct Settings {
    /// A longer backlog calls for more workers.
    pub(crate) queue_capacity: usize,
    pub(crate) prestart: bool,
    pub(crate) retire_core_threads: bool,
    pub(crate) grow_first: bool,
    pub(crate) max_spinners: Option<usize>,
    /// How many CPUs the workers have between them.
    pub(crate) worker_cpus: usize,
    /// How many CPUs the workers and the building thread have between them, at least.
    pub(crate) process_cpus: usize,
    /// A waiter and a worker can't run at the same time.
    pub(crate) one_cpu: bool,
    pub(crate) placement: Placement,
    pub(crate) on_thread_start: Option<ThreadHook>,
    pub(crate) on_thread_stop: Option<ThreadHook>,
    pub(crate) hooks: Hooks,
}

/// What can change while the pool runs. A change is followed by interrupting the workers, which is what
/// makes it visible to them, so every access is relaxed.
pub(crate) struct LiveSettings {
    /// Nanoseconds of `SpinFor`, or one of the codes below.
    idle: AtomicU64,
    keep_alive: AtomicU64,
    hot_until: AtomicU64,
}

const ADAPTIVE: u64 = u64::MAX;
const SPIN: u64 = u64::MAX - 1;
const PARK: u64 = u64::MAX - 2;

impl LiveSettings {
    pub(crate) fn new(idle: IdleStrategy, keep_alive: Duration) -> Self {
        Self {
            idle: AtomicU64::new(encode(idle)),
            keep_alive: AtomicU64::new(Instant::nanos(keep_alive)),
            hot_until: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(super) fn idle(&self) -> IdleStrategy {
        match self.idle.load(Relaxed) {
            ADAPTIVE => IdleStrategy::Adaptive,
            SPIN => IdleStrategy::Spin,
            PARK => IdleStrategy::Park,
            nanos => IdleStrategy::SpinFor(Duration::from_nanos(nanos)),
        }
    }

    pub(super) fn set_idle(&self, idle: IdleStrategy) {
        self.idle.store(encode(idle), Relaxed);
    }

    pub(super) fn keep_alive(&self) -> Duration {
        Duration::from_nanos(self.keep_alive.load(Relaxed))
    }

    pub(super) fn set_keep_alive(&self, keep_alive: Duration) {
        self.keep_alive.store(Instant::nanos(keep_alive), Relaxed);
    }

    pub(super) fn hot_until(&self) -> Instant {
        Instant(self.hot_until.load(Relaxed))
    }

    pub(super) fn stay_hot_until(&self, until: Instant) {
        self.hot_until.fetch_max(until.0, Relaxed);
    }
}

fn encode(idle: IdleStrategy) -> u64 {
    match idle {
        IdleStrategy::Adaptive => ADAPTIVE,
        IdleStrategy::Spin => SPIN,
        IdleStrategy::Park => PARK,
        IdleStrategy::SpinFor(time) => Instant::nanos(time).min(PARK - 1),
    }
}
