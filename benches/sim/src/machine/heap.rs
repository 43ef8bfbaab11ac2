//! An allocator that keeps addresses out of the results.
//!
//! Each block starts on a cache line, so which fields share a line depends only on their type's
//! layout. And each starts with no past, so it doesn't matter which block was there before.

use super::cache::{Access, LINE_BYTES};
use super::run::if_simulated;
use std::alloc::{GlobalAlloc, Layout, System};

/// This much of a new block is in its maker's cache, as if just initialised.
const WARM_BYTES: usize = 1024;

struct LineAligned;

#[global_allocator]
static ALLOCATOR: LineAligned = LineAligned;

/// A block from the system with room for `layout` at an offset, which is kept just before it. Asking
/// the system for the alignment is slower, and would distort the real half of a calibration.
fn padded(layout: Layout) -> Option<(Layout, usize)> {
    let align = layout.align().max(LINE_BYTES);
    let size = layout.size().checked_add(align)?;
    Some((
        Layout::from_size_align(size, align_of::<usize>()).ok()?,
        align,
    ))
}

// SAFETY: each block is aligned, and lies inside a block of the system's that is freed with it.
unsafe impl GlobalAlloc for LineAligned {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((outer, align)) = padded(layout) else {
            return std::ptr::null_mut();
        };
        // SAFETY: `outer` is not empty.
        let base = unsafe { System.alloc(outer) };
        if base.is_null() {
            return base;
        }
        let offset = align - base.addr() % align;
        // SAFETY: `offset` is a whole number of words, at least one, and at most the padding.
        let block = unsafe {
            let block = base.add(offset);
            block.cast::<usize>().sub(1).write(offset);
            block
        };
        if_simulated(|run| {
            let start = block.addr();
            run.kernel.now += run.machine.costs.allocation;
            run.caches.forget(start..start + layout.size());
            for address in (start..start + layout.size().min(WARM_BYTES)).step_by(LINE_BYTES) {
                run.grant(address, Access::Store);
            }
        });
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` padded this same layout, and wrote the offset.
        unsafe {
            let (outer, _) = padded(layout).unwrap_unchecked();
            System.dealloc(block.sub(block.cast::<usize>().sub(1).read()), outer);
        }
    }
}
