//! Which CPUs a thread may run on.

cfg_select! {
    all(target_os = "linux", not(miri), not(all(loom, feature = "loom"))) => {
        #[path = "linux/mod.rs"]
        mod os;
    }
    _ => {
        #[path = "unsupported.rs"]
        mod os;
    }
}

use std::io;
use std::sync::Arc;

use os::DefaultCpus;
pub(crate) use os::{CpuSet, current_cpu};

/// Where a pool's workers run.
#[derive(Clone)]
pub(crate) enum Placement {
    /// On the CPUs that the pool was built with, if the OS reports them, until the whole process is
    /// moved.
    AsBuilt(Option<Arc<DefaultCpus>>),
    /// Worker `i` on entry `i % len`.
    Pinned(Vec<CpuSet>),
}

impl Placement {
    /// The calling thread's CPUs.
    pub(crate) fn here() -> Self {
        Self::AsBuilt(DefaultCpus::here().map(Arc::new))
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
            Self::AsBuilt(cpus) => cpus.as_deref().map(DefaultCpus::get) == here,
            Self::Pinned(cpus) => cpus.iter().all(|&cpu| Some(cpu) == here),
        }
    }

    /// Moves the calling thread, a new worker, to its place. `inherited` is its starter's set.
    pub(crate) fn enter(&self, worker: usize, inherited: Option<CpuSet>) -> io::Result<()> {
        match self {
            Self::Pinned(cpus) => cpus[worker % cpus.len()].apply(),
            // A set that differs from the starter's was chosen by a spawner, and stands.
            Self::AsBuilt(Some(cpus)) if CpuSet::current() == inherited => {
                // This fails only if all those CPUs are gone. The inherited ones will do then.
                cpus.enter().or(Ok(()))
            }
            Self::AsBuilt(_) => Ok(()),
        }
    }
}
