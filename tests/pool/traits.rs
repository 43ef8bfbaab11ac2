//! The traits of every public type, auto traits included.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::rc::Rc;

use handoff_pool::*;
use static_assertions::{assert_impl_all, assert_not_impl_any};

/// `Send`, and neither `Sync` nor `Debug`.
type Closure = Box<dyn FnOnce() + Send>;

assert_impl_all!(Pool: Debug, Send, Sync, Unpin);
assert_not_impl_any!(Pool: Clone);
assert_impl_all!(Submitter: Clone, Debug, Send, Sync, Unpin);
assert_impl_all!(Builder: Debug, Send, Sync);
assert_impl_all!(OnFull: Debug, Send, Sync);
assert_impl_all!(IdleStrategy: Copy, Debug, Eq, Send, Sync);
assert_impl_all!(PoolState: Copy, Debug, Eq, Send, Sync);
assert_impl_all!(Stats: Clone, Debug, Send, Sync);

assert_impl_all!(Task: Debug, Send);
assert_not_impl_any!(Task: Clone);
assert_impl_all!(Worker: Debug, Send);
assert_not_impl_any!(Worker: Clone);

assert_impl_all!(JoinHandle<Closure>: Debug, Future, Send, Sync, Unpin);
assert_impl_all!(JoinHandle<std::marker::PhantomPinned>: Unpin);
assert_not_impl_any!(JoinHandle<u8>: Clone);
assert_impl_all!(Scope<'static, 'static>: Debug, Sync);
assert_impl_all!(ScopedJoinHandle<'static, Closure>: Debug, Send);

/// Its iterator stays on the consuming thread, so only that decides whether it may move.
type Mapped<I> = MapIter<'static, I, fn(u8) -> Closure, Closure>;
assert_impl_all!(Mapped<std::ops::Range<u8>>: Debug, Send);
assert_not_impl_any!(Mapped<Box<dyn Iterator<Item = u8>>>: Send, Sync);

assert_impl_all!(ConfigError: Error, Send, Sync);
assert_impl_all!(JoinError: Error, Send, Sync);
assert_impl_all!(RejectReason: Copy, Eq, Error, Send, Sync);
assert_impl_all!(Rejected<Closure>: Error, Send, Sync);
assert_not_impl_any!(Rejected<Rc<()>>: Send);

#[test]
fn the_futures_are_send_even_if_the_closure_is_not_sync() {
    fn check(_: impl Future + Send) {}
    let pool = Pool::new(1).unwrap();
    let closure = || crate::support::holding(Cell::new(0));
    check(pool.execute_async(closure()));
    check(pool.submit_async(closure()));
    check(pool.terminated());
}
