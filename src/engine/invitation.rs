//! How workers come to help with a scope.

use super::Engine;
use super::backlog::Lane;
use super::context::{self, PoolId};
use super::refusal::RejectReason;
use crate::fork::job_set::JobSet;
use crate::fork::piles::Hand;
use crate::task::inline::{Job, Task};
use crate::task::runner::Runner;
use std::sync::Arc;

/// Asks a worker to help with a scope. It borrows nothing, so it is safe to run or drop at any time.
struct Invitation {
    jobs: Arc<JobSet>,
    pool: PoolId,
}

impl Engine {
    /// Sends a worker to a scope. A pool that is shut down, or can start no thread, sends none, and
    /// the scope's owner does the work.
    pub(crate) fn invite(self: &Arc<Self>, jobs: &Arc<JobSet>) {
        let control = self.control.load();
        if !self.accepts(control) {
            return;
        }
        jobs.open_invitation();
        let invitation = Task::new(Invitation {
            jobs: Arc::clone(jobs),
            pool: self.id,
        });
        let queue_is_full = control.headroom() > 0 && self.backlog.free_slots() == 0;
        if let Err(refusal) = self.place_on_worker(invitation, control, queue_is_full) {
            if refusal.reason != RejectReason::SpawnFailed || self.control.load().workers() > 0 {
                if self.backlog.sift_errands(&self.settings.hooks.panics) {
                    // The last worker may have seen errands that are now gone.
                    self.look_for_quiescence();
                    self.try_terminate();
                }
                drop(self.enqueue(refusal.task, Lane::Errands));
            }
        }
    }
}

impl Job for Invitation {
    fn run(self, runner: &Runner<'_>) {
        let (jobs, pool) = (Arc::clone(&self.jobs), self.pool);
        drop(self);
        let waiting = jobs.waiting();
        let Some(post) = (waiting > 0).then(|| context::post(pool)).flatten() else {
            return;
        };
        // Each job may be about to block on another, so all but this worker's own need an
        // invitation. Each guest sends two, which spreads the cost of waking a large pool.
        let invite = || post.engine.invite(&jobs);
        let others = post.engine.snapshot().max().max(2) - 1;
        (0..(waiting - 1).min(others).min(2)).for_each(|_| invite());
        runner.between_hooks(|| jobs.help(Hand::of(Some(post.index)), invite));
    }

    fn is_spent(&self) -> bool {
        self.jobs.is_over()
    }
}

impl Drop for Invitation {
    fn drop(&mut self) {
        self.jobs.close_invitation();
    }
}
