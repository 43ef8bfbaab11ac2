//! An outside thread that has taken over part of a worker's task, which that worker then waits for.
//!
//! If the part in turn waited for the pool, there might be no worker left to answer. So while it lasts
//! the thread has a worker's rights: it spills rather than block, and runs a task that it joins.

use super::{Executor, context};
use crate::task::hooks::Hooks;
use crate::task::runner::{Finishing, Metrics, OnWorker, Origin, Runner};

impl Executor {
    /// Runs `work`, which does not unwind, and which one of the pool's workers will wait for.
    pub(crate) fn on_behalf_of_worker(&self, work: impl FnOnce()) {
        context::as_deputy(self.pool.id, work);
    }

    /// Whether this thread may run a task that it joins.
    #[inline]
    pub(crate) fn may_run_in_place(&self) -> bool {
        self.worker_index().is_some() || context::is_deputy(self.pool.id)
    }

    /// Like [`as_worker`](Self::as_worker), for a deputy. The task hooks are for the workers' threads.
    #[cold]
    pub(super) fn as_deputy(&self, work: impl FnOnce(&Runner<'_>)) {
        let hooks = Hooks {
            panics: self.panics().clone(),
            ..Hooks::default()
        };
        let (metrics, finishing) = (Metrics::default(), Finishing::default());
        let worker = OnWorker::new(&hooks, &metrics, &finishing);
        let origin = Origin {
            dead: self.pool.inlet.queue.dead(),
            observer: None,
        };
        work(&Runner::Worker(&worker, origin));
        self.pool.thread_counts.add_deputys(&metrics);
    }
}
