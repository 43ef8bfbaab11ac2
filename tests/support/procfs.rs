//! What Linux reports about this process and its threads.

use std::fs;
use std::path::{Path, PathBuf};

fn status_field(directory: &Path, name: &str) -> String {
    let status = fs::read_to_string(directory.join("status")).unwrap();
    let mut fields = status.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(key, _)| *key == name).unwrap();
    value.split_whitespace().next().unwrap().to_owned()
}

fn status_number(directory: &Path, name: &str) -> usize {
    status_field(directory, name).parse().unwrap()
}

pub fn thread_count() -> usize {
    status_number(Path::new("/proc/self"), "Threads")
}

pub fn resident_kib() -> usize {
    status_number(Path::new("/proc/self"), "VmRSS")
}

/// A thread as the kernel sees it.
pub struct OsThread(PathBuf);

impl OsThread {
    pub fn current() -> Self {
        Self(fs::canonicalize("/proc/thread-self").unwrap())
    }

    /// False for a thread that spins, even while it waits for a CPU.
    pub fn is_asleep(&self) -> bool {
        status_field(&self.0, "State") == "S"
    }

    pub fn context_switches(&self) -> usize {
        status_number(&self.0, "voluntary_ctxt_switches")
            + status_number(&self.0, "nonvoluntary_ctxt_switches")
    }
}
