//! Linux's affinity masks.

mod default_cpus;
mod thread_id;

use libc::c_ulong;
use std::io;

pub(crate) use default_cpus::DefaultCpus;
use thread_id::ThreadId;

const WORD_BITS: usize = c_ulong::BITS as usize;
const WORDS: usize = size_of::<libc::cpu_set_t>() / size_of::<c_ulong>();

/// An affinity mask, laid out as the kernel's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CpuSet([c_ulong; WORDS]);

impl CpuSet {
    pub(crate) fn current() -> Option<Self> {
        Self::of(ThreadId::CALLER)
    }

    fn of(thread: ThreadId) -> Option<Self> {
        let mut words = [0; WORDS];
        // SAFETY: the call writes no more than the size that it is given.
        let status = unsafe {
            libc::sched_getaffinity(thread.0, size_of_val(&words), words.as_mut_ptr().cast())
        };
        (status == 0).then_some(Self(words))
    }

    /// The set of just `cpu`, if this process may use it.
    pub(super) fn only(cpu: usize) -> io::Result<Self> {
        let mut set = Self([0; WORDS]);
        let word = set.0.get_mut(cpu / WORD_BITS);
        *word.ok_or(io::ErrorKind::InvalidInput)? = 1 << (cpu % WORD_BITS);
        // Only the kernel knows what is allowed beyond the caller's own mask. A scratch thread
        // asks it, so that the caller never moves.
        let probe = std::thread::Builder::new().spawn(move || set.apply())?;
        probe.join().unwrap_or(Err(io::ErrorKind::Other.into()))?;
        Ok(set)
    }

    /// Moves the calling thread. A hardened service's seccomp filter kills the process for this.
    pub(super) fn apply(&self) -> io::Result<()> {
        // SAFETY: the call reads no more than the size that it is given.
        let status = unsafe {
            libc::sched_setaffinity(
                ThreadId::CALLER.0,
                size_of::<Self>(),
                self.0.as_ptr().cast(),
            )
        };
        match status {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// The C library reads this from memory that it shares with the kernel, where it can.
#[inline]
pub(crate) fn current_cpu() -> Option<usize> {
    // SAFETY: the call has no preconditions.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}
