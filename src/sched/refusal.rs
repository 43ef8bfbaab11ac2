//! A task that the pool did not take, and why.

use crate::task::inline::Task;
use std::{error, fmt};

/// Why a closure was handed back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RejectReason {
    /// There was no room: for `try_handoff`, no idle worker.
    Full,
    /// The pool was shut down or dropped.
    ShutDown,
    /// No room came before the time-out.
    TimedOut,
    /// The task needed a new thread, and that could not be started.
    SpawnFailed,
}

impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => {
                "the pool is full (for `try_handoff`: has no idle worker); retry later, or give it more threads or a longer queue"
            }
            Self::ShutDown => {
                "the pool is shut down; keep the `Pool` running while tasks are submitted"
            }
            Self::TimedOut => {
                "the pool stayed full until the time-out; retry later, or wait longer"
            }
            Self::SpawnFailed => {
                "a worker thread could not be started; check `stack_size`, `spawner` and the limit on threads"
            }
        })
    }
}

impl error::Error for RejectReason {}

/// A task that the pool did not take.
pub(crate) struct Refusal {
    pub(crate) task: Task,
    pub(crate) reason: RejectReason,
}

pub(crate) type Admission = Result<(), Refusal>;

pub(super) fn refuse<T>(task: Task, reason: RejectReason) -> Result<T, Refusal> {
    Err(Refusal { task, reason })
}

impl Refusal {
    pub(super) fn is_failed_start(&self) -> bool {
        self.reason == RejectReason::SpawnFailed
    }
}

/// Tries `next` if `admission` found the pool full.
#[inline(always)]
pub(super) fn or_if_full(admission: Admission, next: impl FnOnce(Task) -> Admission) -> Admission {
    match admission {
        Err(Refusal {
            task,
            reason: RejectReason::Full,
        }) => next(task),
        settled => settled,
    }
}
