//! What happens to a task that does not fit: the [`OnFull`] policies.

use super::refusal::{Admission, Refusal, RejectReason, refuse};
use super::settings::OnFull;
use super::{Engine, context};
use crate::sys::Instant;
use crate::task::inline::Task;
use crate::task::runner::Runner;
use std::sync::Arc;

impl Engine {
    /// Admits a task, or applies the policy to it.
    #[inline]
    pub(crate) fn execute(self: &Arc<Self>, task: Task) -> Admission {
        self.offer(task)
            .or_else(|refusal| self.apply_policy(refusal))
    }

    #[cold]
    fn apply_policy(self: &Arc<Self>, refusal: Refusal) -> Admission {
        let applies = match refusal.reason {
            RejectReason::Full => true,
            // A pool that has workers but can't grow is full, except that waiting would not end.
            RejectReason::SpawnFailed => {
                self.control.load().workers() > 0 && !matches!(self.settings.on_full, OnFull::Block)
            }
            RejectReason::ShutDown | RejectReason::TimedOut => false,
        };
        if !applies {
            return Err(refusal);
        }
        let task = refusal.task;
        match &self.settings.on_full {
            OnFull::Reject => refuse(task, refusal.reason),
            OnFull::Block => self.wait_for_room(task, Instant::NEVER),
            OnFull::Spill => self.spill(task),
            _ if context::is_in_policy(self.id) => self.spill(task),
            OnFull::DropOldest => self.evict_for(task),
            OnFull::CallerRuns => {
                self.give_away(|| task.run_as(&Runner::Submitter(&self.settings.hooks)))
            }
            OnFull::Handler(handler) => {
                self.give_away(|| task.withdraw().into_iter().for_each(&**handler))
            }
        }
    }

    fn give_away(&self, user_code: impl FnOnce()) -> Admission {
        self.count_rejection();
        context::in_policy(self.id, user_code);
        Ok(())
    }

    fn evict_for(self: &Arc<Self>, task: Task) -> Admission {
        let Some(pass) = self.gate.enter() else {
            return self.spill(task);
        };
        let evicted = self.backlog.push_evicting(task);
        drop(pass);
        self.attend_to_push();
        evicted.map_or(Ok(()), |evicted| {
            self.give_away(|| self.settings.hooks.panics.contain(|| drop(evicted)))
        })
    }
}
