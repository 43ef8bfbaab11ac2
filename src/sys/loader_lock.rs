//! Windows runs thread-local destructors under its loader lock, which every thread needs in order to
//! start or end. A destructor that waits for a worker to do either waits for ever.

/// Whether the calling thread is running its thread-local destructors under that lock.
#[cfg(not(all(windows, not(miri))))]
pub(crate) fn holds_loader_lock() -> bool {
    false
}

#[cfg(all(windows, not(miri)))]
pub(crate) use windows::holds_loader_lock;

/// The loader calls the functions in the sections `.CRT$XL*` in alphabetical order, and std's, which
/// runs the destructors, is in `.CRT$XLB`. Ours come just before and after it.
#[cfg(all(windows, not(miri)))]
mod windows {
    use std::ffi::c_void;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    type Callback = extern "system" fn(module: *mut c_void, reason: u32, reserved: *mut c_void);

    const NO_THREAD: u32 = 0;

    /// The thread that is between the two callbacks. The lock admits one at a time, and a thread
    /// looks only for its own id, so no ordering is needed.
    static HOLDER: AtomicU32 = AtomicU32::new(NO_THREAD);

    #[used]
    #[unsafe(link_section = ".CRT$XLAZ")]
    static BEFORE_DESTRUCTORS: Callback = enter;

    #[used]
    #[unsafe(link_section = ".CRT$XLBA")]
    static AFTER_DESTRUCTORS: Callback = leave;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThreadId() -> u32;
    }

    extern "system" fn enter(_: *mut c_void, _: u32, _: *mut c_void) {
        HOLDER.store(GetCurrentThreadId(), Relaxed);
    }

    extern "system" fn leave(_: *mut c_void, _: u32, _: *mut c_void) {
        HOLDER.store(NO_THREAD, Relaxed);
    }

    pub(crate) fn holds_loader_lock() -> bool {
        HOLDER.load(Relaxed) == GetCurrentThreadId()
    }
}
