//! `atomic-wait`, on the systems that it has a backend for. `Cargo.toml` has the same list.

pub(super) use os::{EXISTS, wait, wake_one};

/// Keeps the first item on the listed systems, and the second elsewhere.
macro_rules! either {
    ($listed:meta, $there:item $elsewhere:item) => {
        #[cfg($listed)]
        $there
        #[cfg(not($listed))]
        $elsewhere
    };
}

either! {
    any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "ios",
        target_os = "watchos",
        target_os = "freebsd",
        windows
    ),

    mod os {
        pub(crate) use atomic_wait::{wait, wake_one};

        pub(crate) const EXISTS: bool = true;
    }

    mod os {
        use crate::sys::AtomicU32;

        pub(crate) const EXISTS: bool = false;

        pub(crate) fn wait(_word: &AtomicU32, _expected: u32) {
            unreachable!("this system has no futex")
        }

        pub(crate) fn wake_one(_word: &AtomicU32) {
            unreachable!("this system has no futex")
        }
    }
}
