//! Where workers run when the pool pins none.
//!
//! A new thread has its starter's mask. That is wrong for a worker if the program has pinned the
//! starter, and right if an operator has moved the whole process. Linux keeps no mask for a process,
//! so the widest among its threads stands for one: pinning a thread leaves that as it was, while
//! `taskset -a` or a cpuset replaces it. A program that pins all its threads looks as if it had been
//! moved, and is taken to be.

use super::{CpuSet, ThreadId};
use crate::sys::{Mutex, lock};
use std::cmp::Reverse;
use std::io;

/// The CPUs of the thread that built the pool or, once the process has been moved, the process's.
pub(crate) struct DefaultCpus(Mutex<LastSeen>);

struct LastSeen {
    workers: CpuSet,
    process: ProcessCpus,
}

/// The process's mask, and a thread that has it. While that thread keeps it, the process has not
/// been moved, and the other threads need not be asked.
struct ProcessCpus {
    cpus: CpuSet,
    witness: ThreadId,
}

impl DefaultCpus {
    pub(in crate::sys::cpus) fn here() -> Option<Self> {
        let workers = CpuSet::current()?;
        let mut process = ProcessCpus {
            cpus: workers,
            witness: ThreadId::main(),
        };
        process.refresh(Some(ThreadId::current()));
        Some(Self(Mutex::new(LastSeen { workers, process })))
    }

    pub(in crate::sys::cpus) fn get(&self) -> CpuSet {
        lock(&self.0).update()
    }

    /// Moves the calling thread to these CPUs, unless it is there already.
    pub(in crate::sys::cpus) fn enter(&self) -> io::Result<()> {
        // Held throughout, so that no other new worker takes a mask of ours for the process's
        // before it has been confirmed.
        let mut seen = lock(&self.0);
        let mut wanted = seen.update();
        while CpuSet::current() != Some(wanted) {
            wanted.apply()?;
            // That may have undone a `taskset -a`. If so, the witness has been moved too: `taskset`
            // goes from the oldest thread to the newest.
            let confirmed = seen.update();
            if confirmed == wanted {
                break;
            }
            wanted = confirmed;
        }
        Ok(())
    }
}

impl LastSeen {
    /// Follows any move of the process, and returns the workers' CPUs.
    fn update(&mut self) -> CpuSet {
        let before = self.process.cpus;
        // A new worker's own mask says nothing: `taskset -a` misses a thread that is being created.
        self.process.refresh(None);
        if self.process.cpus != before {
            self.workers = self.process.cpus;
        }
        self.workers
    }
}

impl ProcessCpus {
    /// Goes by the threads that are older than the caller, and by any `builder`.
    fn refresh(&mut self, builder: Option<ThreadId>) {
        if CpuSet::of(self.witness) == Some(self.cpus) && self.witness.is_in_this_process() {
            return;
        }
        // Among equals, the mask that was the process's stays so, and the oldest thread is likeliest
        // to last.
        let widest = ThreadId::older_than_caller()
            .into_iter()
            .chain(builder)
            .filter_map(|witness| CpuSet::of(witness).map(|cpus| Self { cpus, witness }))
            .min_by_key(|thread| (Reverse(thread.cpus.count()), thread.cpus != self.cpus));
        if let Some(widest) = widest {
            *self = widest;
        }
    }
}
