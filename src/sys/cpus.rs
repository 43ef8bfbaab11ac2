//! Which CPUs a thread may run on.

use std::io;

pub(crate) use os::{CpuSet, current_cpu, step_aside};

/// Where a pool's workers run.
#[derive(Clone)]
pub(crate) enum Placement {
    /// On the CPUs that the pool was built with, if the OS reports them.
    AsBuilt(Option<CpuSet>),
    /// Worker `i` on entry `i % len`.
    Pinned(Vec<CpuSet>),
}

impl Placement {
    /// The calling thread's CPUs.
    pub(crate) fn here() -> Self {
        Self::AsBuilt(CpuSet::current())
    }

    /// Checks that a thread can be pinned to each of `cpus`, and returns the first that fails.
    pub(crate) fn pinned(cpus: &[usize]) -> Result<Self, (usize, io::Error)> {
        let checked = |&cpu| CpuSet::only(cpu).map_err(|error| (cpu, error));
        cpus.iter()
            .map(checked)
            .collect::<Result<_, _>>()
            .map(Self::Pinned)
    }

    /// Whether every worker runs on just the calling thread's CPUs.
    pub(crate) fn is_all_here(&self) -> bool {
        let here = CpuSet::current();
        match self {
            Self::AsBuilt(built) => *built == here,
            Self::Pinned(cpus) => cpus.iter().all(|&cpu| Some(cpu) == here),
        }
    }

    /// Moves the calling thread, a new worker, to its place. `inherited` is its starter's set.
    pub(crate) fn enter(&self, worker: usize, inherited: Option<CpuSet>) -> io::Result<()> {
        match self {
            Self::Pinned(cpus) => cpus[worker % cpus.len()].apply(),
            // A set that differs from the starter's was chosen by a spawner, and stands.
            Self::AsBuilt(Some(built)) if CpuSet::current() == inherited => {
                // This fails only if all those CPUs are gone. The inherited ones will do then.
                built.apply().or(Ok(()))
            }
            Self::AsBuilt(_) => Ok(()),
        }
    }
}

#[cfg(all(target_os = "linux", not(all(loom, feature = "loom"))))]
mod os {
    use rustix::thread::{self, sched_getaffinity, sched_setaffinity};
    use std::io;

    /// An affinity mask.
    #[derive(Clone, Copy, PartialEq)]
    pub(crate) struct CpuSet(thread::CpuSet);

    impl CpuSet {
        pub(crate) fn current() -> Option<Self> {
            sched_getaffinity(None).ok().map(Self)
        }

        /// The set of just `cpu`, if this process may use it.
        pub(super) fn only(cpu: usize) -> io::Result<Self> {
            if cpu >= thread::CpuSet::MAX_CPU {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            let mut set = Self(thread::CpuSet::new());
            set.0.set(cpu);
            // Only the kernel knows what is allowed beyond the caller's own mask. A scratch thread
            // asks it, so that the caller never moves.
            let probe = std::thread::Builder::new().spawn(move || set.apply())?;
            probe.join().unwrap_or(Err(io::ErrorKind::Other.into()))?;
            Ok(set)
        }

        pub(super) fn apply(&self) -> io::Result<()> {
            Ok(sched_setaffinity(None, &self.0)?)
        }
    }

    pub(crate) fn current_cpu() -> Option<usize> {
        Some(thread::sched_getcpu())
    }

    /// Moves the calling thread to another of its CPUs, if it has another, and says whether it did.
    /// The thread's mask ends up as it was.
    pub(crate) fn step_aside() -> bool {
        CpuSet::current().is_some_and(|allowed| {
            let mut others = allowed;
            others.0.unset(thread::sched_getcpu());
            others.apply().is_ok() && allowed.apply().is_ok()
        })
    }
}

#[cfg(not(all(target_os = "linux", not(all(loom, feature = "loom")))))]
mod os {
    use std::io;

    /// An affinity mask, of which this platform has none.
    #[derive(Clone, Copy, PartialEq)]
    pub(crate) enum CpuSet {}

    impl CpuSet {
        pub(crate) fn current() -> Option<Self> {
            None
        }

        pub(super) fn only(_cpu: usize) -> io::Result<Self> {
            Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "pinning needs Linux",
            ))
        }

        pub(super) fn apply(&self) -> io::Result<()> {
            match *self {}
        }
    }

    pub(crate) fn current_cpu() -> Option<usize> {
        None
    }

    pub(crate) fn step_aside() -> bool {
        false
    }
}
