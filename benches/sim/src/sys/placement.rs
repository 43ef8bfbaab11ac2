//! Any thread runs on any CPU, and none can be pinned.

use std::io;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CpuSet {}

impl CpuSet {
    pub(crate) fn current() -> Option<Self> {
        None
    }
}

#[derive(Clone)]
pub(crate) enum Placement {
    AsBuilt(Option<CpuSet>),
    Pinned(Vec<CpuSet>),
}

impl Placement {
    pub(crate) fn here() -> Self {
        Self::AsBuilt(None)
    }

    pub(crate) fn pinned(cpus: &[usize]) -> Result<Self, (usize, io::Error)> {
        Err((cpus[0], io::ErrorKind::Unsupported.into()))
    }

    pub(crate) fn is_all_here(&self) -> bool {
        true
    }

    pub(crate) fn enter(&self, _worker: usize, _inherited: Option<CpuSet>) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn current_cpu() -> Option<usize> {
    Some(crate::machine::cpu::id())
}
