//! Lanes: classes of tasks with their own queue, priority and limits.

use super::error::ConfigError;
use super::submitter::Submitter;
use crate::lanes::runner::TurnLane;
use crate::lanes::settings::{LaneSettings, TaskTimes};
use crate::lanes::urgent;
use crate::queue::run_queue::Priority;
use crate::sched::Executor;
use crate::sched::settings::OnFull;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

impl Submitter {
    /// The settings of a new lane: a class of tasks with its own queue, on this pool's workers.
    ///
    /// ```
    /// use handoff_pool::{Pool, Priority};
    ///
    /// let pool = Pool::new(4)?;
    /// let requests = pool.lane().priority(Priority::High).build()?;
    /// // One worker is always free for requests.
    /// let bulk = pool.lane().priority(Priority::Low).max_running(3).build()?;
    ///
    /// bulk.execute(|| println!("compressing"))?;
    /// assert_eq!(requests.submit(|| 6 * 7)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lane(&self) -> LaneBuilder {
        LaneBuilder {
            settings: self.drivers.lanes.default_settings(),
            pool: self.clone(),
        }
    }

    /// Runs the tasks that are waiting at a higher priority than the calling task's, and says how many.
    /// A long task calls this now and then, so that urgent ones need not wait for it to end.
    ///
    /// They run on this worker, inside the calling task, so don't hold a lock that they may want. With
    /// none waiting it costs a few loads. Off the pool's workers it does nothing.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let bulk = pool.lane().priority(handoff_pool::Priority::Low).build()?;
    /// let inside = bulk.clone();
    /// bulk.execute(move || {
    ///     for _block in 0..1000 {
    ///         // Some microseconds of work, and then:
    ///         inside.run_urgent();
    ///     }
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn run_urgent(&self) -> usize {
        urgent::run_urgent(&self.executor)
    }

    /// The pool's lanes, apart from its untimed own.
    pub(super) fn lanes(&self) -> Vec<Executor> {
        self.drivers.lanes.executors(&self.executor)
    }
}

/// The settings of a lane, from [`Submitter::lane`].
///
/// A lane is a [`Submitter`], and each of its methods goes by these settings. Its accepted tasks
/// outlive its last `Submitter`, and then it is freed.
#[derive(Clone)]
#[must_use = "call `build` to get a lane"]
pub struct LaneBuilder {
    pool: Submitter,
    settings: LaneSettings,
}

impl LaneBuilder {
    /// Which lanes a free worker serves first. Default: [`Priority::Normal`].
    pub fn priority(mut self, priority: Priority) -> Self {
        self.settings.priority = priority;
        self
    }

    /// Exactly how many of the lane's tasks may wait, up to 2<sup>24</sup>. A full lane holds up no
    /// other. Each slot takes 64 bytes, allocated up front. Default: 256.
    pub fn queue_capacity(mut self, tasks: usize) -> Self {
        self.settings.queue_capacity = tasks;
        self
    }

    /// What to do with a task that does not fit. Default: the pool's policy.
    ///
    /// With a [`max_running`](Self::max_running), `CallerRuns` waits for room as `Block` does, since
    /// running the task would break the limit.
    pub fn on_full(mut self, policy: OnFull) -> Self {
        self.settings.on_full = policy;
        self
    }

    /// The most of the lane's tasks that run at once. Below the pool's size, it keeps workers free for
    /// other lanes. With 1 the lane is serial: its tasks run in order, and each sees the last one's
    /// writes. Default: no limit.
    ///
    /// No join breaks the limit or the order: a worker that joins a serial lane's task may first run
    /// those ahead of it. A join that can never end panics: that of a serial lane's task by another
    /// of its tasks, for one.
    pub fn max_running(mut self, tasks: usize) -> Self {
        self.settings.max_running = tasks;
        self
    }

    /// Drops a task unrun once it has been queued for longer than this, and gives its room to a fresh
    /// one. Its handle then says [`is_expired`](crate::JoinError::is_expired). That happens when a
    /// worker reaches it or the queue is full. Default: no limit.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.settings.max_wait = Some(max_wait);
        self
    }

    /// Runs on the worker after each submitted closure, before its handle resolves, with how long it
    /// waited and ran. Default: the pool's hook.
    pub fn time_tasks(mut self, hook: impl Fn(TaskTimes) + Send + Sync + 'static) -> Self {
        self.settings.time_tasks = Some(Arc::new(hook));
        self
    }

    /// Builds the lane.
    ///
    /// # Errors
    ///
    /// If a setting is past its limit or contradicts another.
    pub fn build(self) -> Result<Submitter, ConfigError> {
        let Self { pool, settings } = self;
        ConfigError::check_lane(&settings)?;
        let lane = TurnLane::new(&pool.executor, &pool.drivers.lanes, settings);
        Ok(pool.on_lane(pool.executor.on_lane(Some(lane))))
    }
}

impl fmt::Debug for LaneBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = &self.settings;
        f.debug_struct("LaneBuilder")
            .field("priority", &settings.priority)
            .field("queue_capacity", &settings.queue_capacity)
            .field("on_full", &settings.on_full)
            .field("max_running", &settings.max_running)
            .field("max_wait", &settings.max_wait)
            .finish_non_exhaustive()
    }
}
