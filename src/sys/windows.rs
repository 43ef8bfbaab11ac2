//! When thread-local destructors can't wait for other threads.
//!
//! Windows ends a process's other threads before it runs the last one's destructors. And Wine, unlike
//! Windows, runs any thread's destructors under a lock that every thread needs in order to start or end.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn FlsAlloc(destructor: extern "system" fn(usize)) -> u32;
    safe fn FlsFree(slot: u32) -> i32;
    safe fn FlsSetValue(slot: u32, value: usize) -> i32;
    safe fn GetCurrentThreadId() -> u32;
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *const c_void;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

pub(super) fn is_process_exiting() -> bool {
    RtlDllShutdownInProgress() != 0
}

pub(super) fn is_holding_up_threads() -> bool {
    EXITING_THREAD.load(Relaxed) == GetCurrentThreadId()
}

/// Wine's lock admits one thread at a time, and each looks only for its own id, so this needs no order.
static EXITING_THREAD: AtomicU32 = AtomicU32::new(0);

/// Fiber-local slots are destroyed in order, and this one is made before std's.
static SLOT: OnceLock<u32> = OnceLock::new();

#[used]
#[unsafe(link_section = ".CRT$XLB")]
static LOADER_CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_loader_event;

extern "system" fn on_loader_event(_module: *mut c_void, event: u32, _: *mut c_void) {
    const UNLOAD: u32 = 0;
    const LOAD: u32 = 1;
    const THREAD_START: u32 = 2;

    extern "system" fn note_exit(_value: usize) {
        EXITING_THREAD.store(GetCurrentThreadId(), Relaxed);
    }

    if event == LOAD && is_wine() {
        SLOT.get_or_init(|| FlsAlloc(note_exit));
    }
    let Some(&slot) = SLOT.get() else { return };
    match event {
        LOAD | THREAD_START => _ = FlsSetValue(slot, 1),
        UNLOAD => _ = FlsFree(slot),
        // The thread's destructors have run, and its id may be given to another.
        _ => _ = EXITING_THREAD.compare_exchange(GetCurrentThreadId(), 0, Relaxed, Relaxed),
    }
}

fn is_wine() -> bool {
    // SAFETY: both names end in a NUL, and ntdll is always loaded.
    let export = unsafe {
        let ntdll = GetModuleHandleA(c"ntdll.dll".as_ptr());
        GetProcAddress(ntdll, c"wine_get_version".as_ptr())
    };
    !export.is_null()
}
