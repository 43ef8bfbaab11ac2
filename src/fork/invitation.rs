//! How workers come to help with a scope.

use crate::fork::job_set::JobSet;
use crate::fork::piles::Hand;
use crate::sched::Executor;
use crate::task::inline::{Job, Task};
use crate::task::runner::Runner;
use std::sync::Arc;

/// Asks a worker to help with a scope. It borrows nothing, so it is safe to run or drop at any time.
struct Invitation {
    jobs: Arc<JobSet>,
    executor: Executor,
}

/// Sends a worker to a scope. A pool that is shut down, or can start no thread, sends none, and the
/// scope's owner does the work.
pub(crate) fn invite(executor: &Executor, jobs: &Arc<JobSet>) {
    jobs.open_invitation();
    let invitation = Invitation {
        jobs: Arc::clone(jobs),
        executor: executor.clone(),
    };
    drop(executor.schedule(Task::new(invitation)));
}

impl Job for Invitation {
    fn run(self, runner: &Runner<'_>) {
        let (jobs, executor) = (Arc::clone(&self.jobs), self.executor.clone());
        drop(self);
        let waiting = jobs.waiting();
        if waiting == 0 {
            return;
        }
        let invite = || invite(&executor, &jobs);
        let others = executor.max_running().max(2) - 1;
        (0..(waiting - 1).min(others).min(2)).for_each(|_| invite());
        runner.between_hooks(|| jobs.help(Hand::of(executor.worker_index()), invite));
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
