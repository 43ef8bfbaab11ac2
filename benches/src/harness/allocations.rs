//! An allocator that counts, but only on request.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

use crossbeam_utils::CachePadded;

/// On a line of its own that no timed case writes, so those pay one cached load for each call.
static COUNTING: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));
static CALLS: AtomicU64 = AtomicU64::new(0);
static GROWTH: AtomicI64 = AtomicI64::new(0);
static PEAK_GROWTH: AtomicI64 = AtomicI64::new(0);

pub struct CountingAllocator;

#[inline]
fn note(calls: u64, bytes: i64) {
    if COUNTING.load(Relaxed) {
        CALLS.fetch_add(calls, Relaxed);
        PEAK_GROWTH.fetch_max(GROWTH.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every call is passed to `System` unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(1, layout.size() as i64);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(1, layout.size() as i64);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(1, size as i64 - layout.size() as i64);
        // SAFETY: the caller keeps the same contract, and `block` came from `System`.
        unsafe { System.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(0, -(layout.size() as i64));
        // SAFETY: the caller keeps the same contract, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

pub struct HeapUse {
    pub allocations: u64,
    /// The most bytes by which the heap was ever larger than at the start.
    pub peak_growth: u64,
}

/// What all threads allocate while `body` runs.
pub fn count(body: impl FnOnce()) -> HeapUse {
    COUNTING.store(true, SeqCst);
    drop(std::hint::black_box(Box::new(0_u8)));
    assert!(
        CALLS.swap(0, SeqCst) > 0,
        "the counting allocator is not installed"
    );
    GROWTH.store(0, SeqCst);
    PEAK_GROWTH.store(0, SeqCst);
    body();
    COUNTING.store(false, SeqCst);
    HeapUse {
        allocations: CALLS.swap(0, SeqCst),
        peak_growth: PEAK_GROWTH.load(SeqCst) as u64,
    }
}
