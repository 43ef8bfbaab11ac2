//! An allocator that counts, for the binaries that install it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static COUNTED: Cell<bool> = const { Cell::new(false) };
}

pub struct Counting;

// SAFETY: every request goes unchanged to `System`, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if COUNTED.get() {
            ALLOCATIONS.fetch_add(1, Relaxed);
        }
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `block` came from `System.alloc` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Threads opt in, because the test harness allocates whenever it likes.
pub fn count_this_thread() {
    COUNTED.set(true);
}

/// The allocations that counted threads made while `action` ran.
pub fn allocations_during(action: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Relaxed);
    COUNTED.set(true);
    action();
    COUNTED.set(false);
    ALLOCATIONS.load(Relaxed) - before
}

/// The heap in use by the whole process.
pub fn live_bytes() -> usize {
    LIVE_BYTES.load(Relaxed)
}
