//! Work that borrows from its caller: `join`, parallel loops and scopes.
//!
//! Borrowed work never enters the pool. It stays with its *owner*, the thread that called us, who
//! can do all of it alone. The pool gets only requests for help, which borrow nothing, and a worker
//! that takes one becomes a *helper*. `docs/fork-join.md` explains the handshakes.

mod join;
mod loops;
mod panics;
mod scope;
mod team;

pub(crate) use join::join;
pub(crate) use loops::{fold, try_map};
pub(crate) use scope::{InOrder, Owner, Spawned, Tasks};
