//! The two ways in which a pool can outlive its threads.

/// The process that a pool's threads run in.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        Self(std::process::id())
    }

    /// True in a forked child, and while a Windows process exits: it ends all other threads, and
    /// then runs the last one's thread-local destructors.
    pub(crate) fn has_lost_its_threads(self) -> bool {
        self.0 != std::process::id() || is_exiting()
    }
}

fn is_exiting() -> bool {
    cfg_select! {
        all(windows, not(miri)) => {
            #[link(name = "ntdll")]
            unsafe extern "system" {
                safe fn RtlDllShutdownInProgress() -> u8;
            }
            RtlDllShutdownInProgress() != 0
        }
        _ => false,
    }
}
