//! The states of a process in which a pool's drop can't wait for its workers.

cfg_select! {
    all(windows, not(miri)) => {
        #[path = "windows.rs"]
        mod os;
    }
    _ => {
        mod os {
            pub(super) fn is_process_exiting() -> bool {
                false
            }

            pub(super) fn is_holding_up_threads() -> bool {
                false
            }
        }
    }
}

/// The process that a pool's threads run in.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        Self(std::process::id())
    }

    /// True in a forked child, and while a Windows process exits.
    pub(crate) fn has_lost_its_threads(self) -> bool {
        self.0 != std::process::id() || os::is_process_exiting()
    }

    /// Whether no thread can start or end until the calling one has.
    pub(crate) fn is_held_up_by_caller(self) -> bool {
        os::is_holding_up_threads()
    }
}
