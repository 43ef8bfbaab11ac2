//! What the current thread is to a pool.
//!
//! None of these thread-locals has a destructor, so they work at any point in a thread's life and
//! their first use allocates nothing.

use crate::sys::{Relaxed, per_process, per_thread, unmodelled};
use std::cell::Cell;
use std::mem::DropGuard;

/// Names a pool without keeping it alive. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PoolId(u64);

impl PoolId {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn unique() -> Self {
        per_process! { fn next() -> &unmodelled::AtomicU64 = unmodelled::AtomicU64::new(1); }
        Self(next().fetch_add(1, Relaxed))
    }
}

/// The worker that a thread is running.
#[derive(Clone, Copy)]
struct CurrentWorker {
    pool: PoolId,
    index: usize,
    /// False once the worker has begun its exit, and will look at the queues no more.
    is_on_duty: bool,
}

per_thread! {
    static WORKER: Cell<Option<CurrentWorker>> = Cell::new(None);
    /// The pool that can't terminate before this thread moves on. It outlasts `WORKER`, into the
    /// thread's own destructors.
    static HOME: Cell<PoolId> = Cell::new(PoolId::NONE);
    /// The pool whose worker is waiting for what this thread is running.
    static DEPUTY_OF: Cell<PoolId> = Cell::new(PoolId::NONE);
    /// The innermost pools whose `OnFull` policy is running user code on this thread.
    static IN_POLICY: Cell<[PoolId; 4]> = Cell::new([PoolId::NONE; 4]);
    /// Whether a worker whose result this thread has seen may still be finishing.
    static HAS_JOINED: Cell<bool> = Cell::new(false);
}

#[inline]
fn worker_of(pool: PoolId) -> Option<CurrentWorker> {
    WORKER.with(Cell::get).filter(|worker| worker.pool == pool)
}

#[inline]
pub(super) fn worker_index(pool: PoolId) -> Option<usize> {
    worker_of(pool).map(|worker| worker.index)
}

/// The pool whose worker this thread is, or stands in for.
pub(super) fn current_pool() -> Option<PoolId> {
    let deputy_of = Some(DEPUTY_OF.with(Cell::get)).filter(|&pool| pool != PoolId::NONE);
    WORKER
        .with(Cell::get)
        .map(|worker| worker.pool)
        .or(deputy_of)
}

#[inline]
pub(super) fn is_deputy(pool: PoolId) -> bool {
    DEPUTY_OF.with(Cell::get) == pool
}

/// Runs `work`, which does not unwind, in place of one of `pool`'s workers.
pub(super) fn as_deputy(pool: PoolId, work: impl FnOnce()) {
    let outer = DEPUTY_OF.with(|deputy_of| deputy_of.replace(pool));
    work();
    DEPUTY_OF.with(|deputy_of| deputy_of.set(outer));
}

pub(super) fn is_on_duty(pool: PoolId) -> bool {
    worker_of(pool).is_some_and(|worker| worker.is_on_duty)
}

pub(super) fn go_off_duty() {
    let off_duty = |worker| CurrentWorker {
        is_on_duty: false,
        ..worker
    };
    WORKER.with(|worker| worker.set(worker.get().map(off_duty)));
}

/// Runs `work`, which does not unwind, as one of `pool`'s workers.
pub(super) fn as_worker(pool: PoolId, index: usize, work: impl FnOnce()) {
    let worker = CurrentWorker {
        pool,
        index,
        is_on_duty: true,
    };
    let outer = WORKER.with(|current| current.replace(Some(worker)));
    work();
    WORKER.with(|current| current.set(outer));
}

/// Whether waiting here for `pool` to go idle or to end would never return.
pub(super) fn holds_up(pool: PoolId) -> bool {
    HOME.with(Cell::get) == pool || worker_index(pool).is_some() || is_deputy(pool)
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
    let set = |inside| IN_POLICY.with(|pools| pools.set(inside));
    set([pool, first, second, third]);
    // A handler may unwind.
    let _restore = DropGuard::new(outer, set);
    user_code();
}

/// Notes that this thread has seen a task's result.
#[inline]
pub(crate) fn note_joined() {
    HAS_JOINED.with(|has_joined| has_joined.set(true));
}

/// Whether it has since the last call.
pub(super) fn take_joined() -> bool {
    HAS_JOINED.with(Cell::take)
}
