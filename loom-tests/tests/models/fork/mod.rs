//! The handshakes of `join`, the loops and `map_iter`.
//!
//! A model in which one piece of work waits for another shows that a free worker is never left out:
//! if it were, loom would report a deadlock.

mod join;
mod loops;
mod map_iter;
mod team;
