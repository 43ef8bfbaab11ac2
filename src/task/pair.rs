//! Ownership shared by exactly two.
//!
//! Unlike an `Arc`, it can live in an [`Arena`](crate::task::arena::Arena), is split without an atomic
//! operation, and is dropped by the owner that comes last with only a load.

use super::ref_count::RefCount;
use crate::task::arena::ArenaBox;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};

/// A value that is ready to be [`split`](Half::split).
#[repr(C)]
pub(super) struct Whole<T: ?Sized> {
    owners: RefCount,
    pub(super) value: T,
}

impl<T> Whole<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        let owners = RefCount::new(1);
        Self { owners, value }
    }
}

/// One of a value's two owners. Each has a copy of the box, and the last one uses it.
pub(super) struct Half<T: ?Sized>(ManuallyDrop<ArenaBox<Whole<T>>>);

// SAFETY: as for `Arc`: either half may borrow the value, and either may drop it.
unsafe impl<T: ?Sized + Send + Sync> Send for Half<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync> Sync for Half<T> {}

impl<T> Half<T> {
    #[inline]
    pub(super) fn split(mut whole: ArenaBox<Whole<T>>) -> (Self, Self) {
        whole.owners = RefCount::new(2);
        let whole = ManuallyDrop::new(whole);
        // SAFETY: with two owners counted, just one of the copies is ever dropped.
        (Self(unsafe { ptr::read(&whole) }), Self(whole))
    }

    /// Gives up this half, and returns the whole if the other is gone too. It does not look first,
    /// which would fetch a contended line twice.
    #[inline]
    pub(super) fn into_last(self) -> Option<ArenaBox<Whole<T>>> {
        let mut half = ManuallyDrop::new(self);
        let is_last = half.owners().remove(1);
        // SAFETY: the other copy has been given up, and this half is never used or dropped again.
        is_last.then(|| unsafe { ManuallyDrop::take(&mut half.0) })
    }

    /// The whole if the other half is gone, at the cost of a load.
    #[inline]
    pub(super) fn try_into_whole(self) -> Result<ArenaBox<Whole<T>>, Self> {
        if !self.owners().is(1) {
            return Err(self);
        }
        // SAFETY: as above.
        Ok(unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) })
    }

    /// # Safety
    ///
    /// `unsize` is a coercion: `|whole| whole`.
    #[inline]
    pub(super) unsafe fn unsize<U: ?Sized>(
        self,
        unsize: impl FnOnce(NonNull<Whole<T>>) -> NonNull<Whole<U>>,
    ) -> Half<U> {
        let mut half = ManuallyDrop::new(self);
        // SAFETY: the copy moves to the new half, and a coercion keeps address and layout.
        Half(ManuallyDrop::new(unsafe {
            ManuallyDrop::take(&mut half.0).cast(unsize)
        }))
    }
}

impl<T: ?Sized> Half<T> {
    #[inline]
    fn owners(&self) -> &RefCount {
        // SAFETY: this half keeps the value alive. Only the count is borrowed, because the other
        // half may free the rest before a call on the count has returned.
        unsafe { &(*self.0.as_ptr()).owners }
    }
}

impl<T: ?Sized> Deref for Half<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: ?Sized> Drop for Half<T> {
    #[inline]
    fn drop(&mut self) {
        if self.owners().is(1) || self.owners().remove(1) {
            // SAFETY: the other copy has been given up, and this half ends here.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}
