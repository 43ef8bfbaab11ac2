//! What the current thread is to a pool.
//!
//! None of these thread-locals has a destructor, so they work at any point in a thread's life and
//! their first use allocates nothing.

use super::Engine;
use crate::sys::{Relaxed, per_process, per_thread, unmodelled};
use std::cell::{Cell, RefCell};
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

/// Names a pool without keeping it alive. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolId(u64);

impl PoolId {
    const NONE: Self = Self(0);

    pub(super) fn unique() -> Self {
        per_process! { fn next() -> &unmodelled::AtomicU64 = unmodelled::AtomicU64::new(1); }
        Self(next().fetch_add(1, Relaxed))
    }
}

/// A worker's pool and index.
#[derive(Clone)]
pub(crate) struct Post {
    pub(crate) engine: Arc<Engine>,
    pub(crate) index: usize,
    /// False once the worker has given notice, and will look at the backlog no more.
    pub(super) on_duty: bool,
}

per_thread! {
    static POST: RefCell<ManuallyDrop<Option<Post>>> = RefCell::new(ManuallyDrop::new(None));
    /// The pool that can't terminate before this thread moves on. It outlasts `POST`, into the
    /// thread's own destructors.
    static HOME: Cell<PoolId> = Cell::new(PoolId::NONE);
    /// The innermost pools whose `OnFull` policy is running user code on this thread.
    static IN_POLICY: Cell<[PoolId; 4]> = Cell::new([PoolId::NONE; 4]);
    /// Bit `index % 64` for each worker whose result this thread has just joined.
    static JOINED: Cell<u64> = Cell::new(0);
}

/// Calls its function when dropped, on return and on unwinding alike.
struct Restore<F: FnMut()>(F);

impl<F: FnMut()> Drop for Restore<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn with_post<T>(pool: PoolId, read: impl FnOnce(&Post) -> T) -> Option<T> {
    POST.with(|post| {
        post.borrow()
            .as_ref()
            .filter(|post| post.engine.id == pool)
            .map(read)
    })
}

/// This thread's post, if it is one of `pool`'s workers.
#[inline]
pub(crate) fn post(pool: PoolId) -> Option<Post> {
    with_post(pool, Post::clone)
}

pub(crate) fn worker_index(pool: PoolId) -> Option<usize> {
    with_post(pool, |post| post.index)
}

pub(super) fn is_on_duty(pool: PoolId) -> bool {
    with_post(pool, |post| post.on_duty) == Some(true)
}

pub(super) fn go_off_duty() {
    POST.with(|post| {
        post.borrow_mut()
            .iter_mut()
            .for_each(|post| post.on_duty = false)
    });
}

/// Runs `work`, which does not unwind, with this thread at `post`.
pub(super) fn at_post(post: Post, work: impl FnOnce()) {
    let swap = |new| POST.with(|post| mem::replace(&mut **post.borrow_mut(), new));
    let outer = swap(Some(post));
    work();
    swap(outer);
}

/// Whether waiting here for `pool` to go idle or to end would never return.
pub(crate) fn holds_up(pool: PoolId) -> bool {
    HOME.with(Cell::get) == pool || worker_index(pool).is_some()
}

/// Marks this thread as one that `pool` will join.
pub(super) fn make_home(pool: PoolId) {
    HOME.with(|home| home.set(pool));
}

/// Runs `work`, which does not unwind, as a thread that `pool` is waiting for.
pub(super) fn holding_up<T>(pool: PoolId, work: impl FnOnce() -> T) -> T {
    let outer = HOME.with(|home| home.replace(pool));
    let done = work();
    make_home(outer);
    done
}

pub(super) fn is_in_policy(pool: PoolId) -> bool {
    IN_POLICY.with(Cell::get).contains(&pool)
}

pub(super) fn in_policy(pool: PoolId, user_code: impl FnOnce()) {
    let outer @ [first, second, third, _] = IN_POLICY.with(Cell::get);
    let set = |pools| IN_POLICY.with(|current| current.set(pools));
    set([pool, first, second, third]);
    let _restore = Restore(|| set(outer));
    user_code();
}

/// Notes that this thread has seen a result that `worker` published.
#[inline]
pub(crate) fn note_joined(worker: usize) {
    JOINED.with(|joined| joined.set(joined.get() | 1 << (worker % 64)));
}

/// The workers noted since the last call, among `slots`, and some that share their bits.
#[inline]
pub(super) fn take_joined(
    slots: impl FnOnce() -> usize,
) -> Option<impl Iterator<Item = usize> + Clone> {
    let bits = JOINED.with(Cell::take);
    let slots = (bits != 0).then(slots)?;
    let lowest_first = std::iter::successors(Some(bits), |bits| {
        Some(bits & (bits - 1)).filter(|&rest| rest != 0)
    });
    Some(lowest_first.flat_map(move |bits| (bits.trailing_zeros() as usize..slots).step_by(64)))
}
