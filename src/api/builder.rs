//! A pool's settings, their defaults and their limits.

use super::error::{ConfigError, Fault};
use super::pool::Pool;
use crate::lanes::settings::{LaneSettings, TaskTimes};
use crate::lifecycle::control::{Control, MAX_THREADS};
use crate::queue::task_queue::TaskQueue;
use crate::sched::lane::Inlet;
use crate::sched::owner::Owner;
use crate::sched::settings::{IdleStrategy, LiveSettings, OnFull, Settings};
use crate::sys::{Placement, parallelism, thread};
use crate::task::hooks::{Hooks, PanicSink};
use crate::threads::handover::Worker;
use crate::threads::registry::ThreadSettings;
use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

/// The settings of a [`Pool`].
///
/// ```
/// use handoff_pool::{OnFull, Pool};
///
/// let pool = Pool::builder()
///     .core_threads(2)
///     .max_threads(8)
///     .queue_capacity(100)
///     .on_full(OnFull::Reject)
///     .thread_name("pricing")
///     .build()?;
/// # Ok::<(), handoff_pool::ConfigError>(())
/// ```
#[derive(Clone)]
#[must_use = "call `build` to get a pool"]
pub struct Builder {
    core_threads: Option<usize>,
    max_threads: Option<usize>,
    keep_alive: Duration,
    idle: IdleStrategy,
    pin_to: Option<Vec<usize>>,
    /// Those of the pool's own lane.
    lane: LaneSettings,
    threads: ThreadSettings,
    /// `build` fills in the capacity, the CPU counts and the placement.
    settings: Settings,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            core_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(10),
            idle: IdleStrategy::default(),
            pin_to: None,
            lane: LaneSettings::new(4096, OnFull::default()),
            threads: ThreadSettings {
                name: "handoff-pool".into(),
                stack_size: None,
                spawner: Arc::new(|builder, worker| builder.spawn(|| worker.run())),
            },
            settings: Settings {
                queue_capacity: 0,
                prestart: true,
                retire_core_threads: false,
                grow_first: false,
                max_spinners: None,
                worker_cpus: 1,
                process_cpus: 1,
                one_cpu: true,
                placement: Placement::AsBuilt(None),
                on_thread_start: None,
                on_thread_stop: None,
                hooks: Hooks::default(),
            },
        }
    }
}

impl Builder {
    /// Makes the pool a fixed size, from 1 to 10,000, by setting the core and the maximum together.
    /// Default: the available parallelism.
    pub fn threads(self, threads: usize) -> Self {
        self.core_threads(threads).max_threads(threads)
    }

    /// How many workers stay while idle; 0 is allowed. Default: the available parallelism, or
    /// `max_threads` if that is lower.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core_threads = Some(threads);
        self
    }

    /// The most workers at once, from 1 to 10,000. The pool grows past its core only when the queue
    /// is full, unless it is to [`grow_first`](Self::grow_first). Default: the available
    /// parallelism, or `core_threads` if that is higher.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max_threads = Some(threads);
        self
    }

    /// Exactly how many tasks may wait, up to 2<sup>24</sup>; 0 means hand-off only. Each slot takes
    /// 64 bytes, allocated up front. Default: 4096.
    pub fn queue_capacity(mut self, tasks: usize) -> Self {
        self.lane.queue_capacity = tasks;
        self
    }

    /// How long a worker above the core count stays idle before it retires. Default: 10 s.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Whether `build` starts the core workers. If not, they start on demand. Default: true.
    pub fn prestart(mut self, prestart: bool) -> Self {
        self.settings.prestart = prestart;
        self
    }

    /// How idle workers wait. Default: [`IdleStrategy::Adaptive`].
    pub fn idle(mut self, strategy: IdleStrategy) -> Self {
        self.idle = strategy;
        self
    }

    /// The most workers that spin at once; the others sleep. Default: one fewer than the workers'
    /// CPUs under [`IdleStrategy::Adaptive`], and otherwise no cap. `Adaptive` also keeps the
    /// spinners of all the process's pools below its number of CPUs.
    pub fn max_spinners(mut self, workers: usize) -> Self {
        self.settings.max_spinners = Some(workers);
        self
    }

    /// What to do with a task that does not fit. Default: [`OnFull::Block`].
    pub fn on_full(mut self, policy: OnFull) -> Self {
        self.lane.on_full = policy;
        self
    }

    /// As [`LaneBuilder::max_wait`](crate::LaneBuilder::max_wait), for the pool's own queue.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.lane.max_wait = Some(max_wait);
        self
    }

    /// As [`LaneBuilder::time_tasks`](crate::LaneBuilder::time_tasks), for the pool's own queue and
    /// for each lane that has no hook of its own. Without this or a `max_wait`, no clock is read.
    pub fn time_tasks(mut self, hook: impl Fn(TaskTimes) + Send + Sync + 'static) -> Self {
        self.lane.time_tasks = Some(Arc::new(hook));
        self
    }

    /// Names the threads `{prefix}-{index}`. Default: `handoff-pool`.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.threads.name = prefix.into();
        self
    }

    /// The size of each worker's stack. Default: std's.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Receives each panic that no handle will report: that of a task from `execute`, of a task
    /// whose handle is dropped unjoined, or of a hook, waker or destructor. The process's panic
    /// hook has run by then, as usual. The worker survives either way.
    pub fn on_panic(
        mut self,
        handler: impl Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    ) -> Self {
        self.settings.hooks.panics = PanicSink(Some(Arc::new(handler)));
        self
    }

    /// Whether core workers retire after the keep-alive too. Default: false.
    pub fn retire_core_threads(mut self, retire: bool) -> Self {
        self.settings.retire_core_threads = retire;
        self
    }

    /// Whether to grow to `max_threads` before queueing anything. Default: false.
    pub fn grow_first(mut self, grow_first: bool) -> Self {
        self.settings.grow_first = grow_first;
        self
    }

    /// Runs on each new worker, with its index, before any task.
    pub fn on_thread_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.settings.on_thread_start = Some(Arc::new(hook));
        self
    }

    /// Runs on each worker, with its index, as it leaves. Until it returns the worker counts as busy.
    pub fn on_thread_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.settings.on_thread_stop = Some(Arc::new(hook));
        self
    }

    /// Runs on the worker before each task. A worker's whole turn at a scope counts as one task.
    pub fn before_task(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.hooks.before_task = Some(Arc::new(hook));
        self
    }

    /// Runs on the worker after each task, even one that panics, before its handle resolves.
    pub fn after_task(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.hooks.after_task = Some(Arc::new(hook));
        self
    }

    /// Pins worker `i` to CPU `cpus[i % cpus.len()]`. Linux only: elsewhere `build` fails.
    ///
    /// Without this, workers run on the CPUs that the building thread had, whoever starts them.
    pub fn pin_to(mut self, cpus: impl IntoIterator<Item = usize>) -> Self {
        // No worker's index goes further, so an endless iterator is fine.
        self.pin_to = Some(cpus.into_iter().take(MAX_THREADS).collect());
        self
    }

    /// Starts the pool's threads, each of which must call [`Worker::run`]. The thread builder has its
    /// name and stack size set.
    ///
    /// An error, a panic or dropping the `Worker` is a failed start. The task that it was for runs
    /// elsewhere or goes back to its submitter, and the next submit tries again. If tasks were
    /// already accepted and no thread at all can be started, the thread that found out runs them.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::builder()
    ///     .spawner(|builder, worker| {
    ///         builder.spawn(|| {
    ///             // Raise the thread's priority, or enter a runtime, here.
    ///             worker.run();
    ///         })
    ///     })
    ///     .build()?;
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn spawner(
        mut self,
        spawner: impl Fn(thread::Builder, Worker) -> io::Result<thread::JoinHandle<()>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.threads.spawner = Arc::new(spawner);
        self
    }

    /// Builds the pool. Prestarted workers have run their start hook and are idle when this returns.
    ///
    /// # Errors
    ///
    /// If a setting is past its limit or contradicts another, if `pin_to` can't be honoured, or if a
    /// prestarted worker can't be started.
    pub fn build(self) -> Result<Pool, ConfigError> {
        let cpus = parallelism();
        let (core, max) = self.sizes(cpus)?;
        let Self {
            mut settings,
            pin_to,
            idle,
            keep_alive,
            lane,
            threads,
            ..
        } = self;
        ConfigError::check_lane(&lane)?;
        ConfigError::refuse_if(threads.name.contains('\0'), Fault::NulInName)?;

        (settings.placement, settings.worker_cpus, settings.one_cpu) = match pin_to {
            None => (Placement::here(), cpus, cpus == 1),
            Some(pins) => {
                ConfigError::refuse_if(pins.is_empty(), Fault::NoCpus)?;
                let unusable = |(cpu, source)| ConfigError::new(Fault::Pin { cpu, source });
                let placement = Placement::pinned(&pins).map_err(unusable)?;
                let one_cpu = cpus == 1 && placement.is_all_here();
                (
                    placement,
                    pins.iter().collect::<BTreeSet<_>>().len(),
                    one_cpu,
                )
            }
        };
        settings.process_cpus = cpus.max(settings.worker_cpus);
        let live = LiveSettings::new(idle, keep_alive);
        settings.queue_capacity = lane.queue_capacity;
        // Workers read the pool's queue with no regard for times, so timed tasks go through a lane.
        let untimed_capacity = if lane.is_timed() {
            0
        } else {
            lane.queue_capacity
        };
        let inlet = Inlet::new(TaskQueue::new(untimed_capacity), lane.on_full.clone());
        Pool::start(
            Owner::new(settings, live, threads, Control::new(core, max), inlet),
            lane,
        )
    }

    /// The core and the maximum. One that is unset gives way to the other.
    fn sizes(&self, cpus: usize) -> Result<(usize, usize), ConfigError> {
        let default = cpus.min(MAX_THREADS);
        let core = self
            .core_threads
            .unwrap_or(default.min(self.max_threads.unwrap_or(default)));
        let max = self.max_threads.unwrap_or(default.max(core));
        if self.core_threads.is_some() && self.core_threads == self.max_threads {
            ConfigError::check_range("threads", max, 1, MAX_THREADS)?;
        }
        ConfigError::check_sizes(core, max).map(|()| (core, max))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("core_threads", &self.core_threads)
            .field("max_threads", &self.max_threads)
            .field("queue_capacity", &self.lane.queue_capacity)
            .field("keep_alive", &self.keep_alive)
            .field("idle", &self.idle)
            .field("on_full", &self.lane.on_full)
            .finish_non_exhaustive()
    }
}
