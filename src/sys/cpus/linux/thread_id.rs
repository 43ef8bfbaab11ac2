//! The threads of this process, as the kernel numbers them.

use std::fs;
use std::path::Path;

const THREADS: &str = "/proc/self/task";

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ThreadId(pub(super) libc::pid_t);

impl ThreadId {
    /// Stands for whichever thread passes it to the kernel.
    pub(super) const CALLER: Self = Self(0);

    pub(super) fn main() -> Self {
        Self(std::process::id() as libc::pid_t)
    }

    pub(super) fn current() -> Self {
        // SAFETY: the call has no preconditions. glibc wraps it only since 2.30.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t)
    }

    /// The id of a thread that has ended may have gone to another process.
    pub(super) fn is_in_this_process(self) -> bool {
        self == Self::main() || Path::new(THREADS).join(self.0.to_string()).exists()
    }

    /// The threads that were started before the caller, oldest first.
    pub(super) fn older_than_caller() -> Vec<Self> {
        let caller = Self::current();
        let mut threads = Vec::new();
        for entry in fs::read_dir(THREADS).into_iter().flatten().flatten() {
            let Ok(thread) = entry.file_name().to_string_lossy().parse().map(Self) else {
                break;
            };
            if thread == caller {
                return threads;
            }
            threads.push(thread);
        }
        // `/proc` is missing, or numbers the threads for another namespace. The caller has
        // its starter's mask, and so stands in for it.
        vec![Self::main(), caller]
    }
}
