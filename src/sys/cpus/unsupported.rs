//! A platform without affinity masks. Its types have no values.

use std::io;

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

pub(crate) enum DefaultCpus {}

impl DefaultCpus {
    pub(super) fn here() -> Option<Self> {
        None
    }

    pub(super) fn get(&self) -> CpuSet {
        match *self {}
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        match *self {}
    }
}

pub(crate) fn current_cpu() -> Option<usize> {
    None
}
