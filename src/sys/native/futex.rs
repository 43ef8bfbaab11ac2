//! `atomic-wait`, on the systems that it has a backend for. `Cargo.toml` has the same list.

cfg_select! {
    any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "ios",
        target_os = "watchos",
        target_os = "freebsd",
        windows
    ) => {
        pub(super) use atomic_wait::{wait, wake_one};

        pub(super) const EXISTS: bool = true;
    }
    _ => {
        use crate::sys::AtomicU32;

        pub(super) const EXISTS: bool = false;

        pub(super) fn wait(_word: &AtomicU32, _expected: u32) {
            unreachable!("this system has no futex")
        }

        pub(super) fn wake_one(_word: &AtomicU32) {
            unreachable!("this system has no futex")
        }
    }
}
