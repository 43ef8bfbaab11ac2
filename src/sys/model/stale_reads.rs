//! A bound on the loads that return an old value.
//!
//! loom bounds pre-emptions, but tries every old value at every load, and in a whole pool their
//! combinations are most of the search. A missing fence shows with one or two.

use std::cell::Cell;

// All of a model's threads run on one real thread, and share this.
std::thread_local! {
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// From now on, an execution that makes more than `most` stale reads is not searched any further.
#[cfg(loom_footprints)]
pub fn limit_stale_reads(most: Option<usize>) {
    LEFT.set(most);
}

pub(super) fn count() {
    match LEFT.get() {
        Some(0) => loom::skip_branch(),
        Some(left) => LEFT.set(Some(left - 1)),
        None => {}
    }
}
