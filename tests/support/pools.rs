//! Pools in known states, and checks that apply to any pool.

use std::fmt::Debug;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use handoff_pool::{Builder, IdleStrategy, OnFull, Pool, RejectReason, Rejected, Submitter, Task};

use super::{Gate, Log, eventually};

pub const STRATEGIES: [IdleStrategy; 4] = [
    IdleStrategy::Adaptive,
    IdleStrategy::SpinFor(Duration::from_micros(30)),
    IdleStrategy::Spin,
    IdleStrategy::Park,
];

pub fn policies() -> [OnFull; 6] {
    [
        OnFull::Block,
        OnFull::Reject,
        OnFull::CallerRuns,
        OnFull::DropOldest,
        OnFull::Spill,
        OnFull::handler(Task::run),
    ]
}

pub fn fixed(threads: usize, capacity: usize) -> Builder {
    Pool::builder().threads(threads).queue_capacity(capacity)
}

/// Its workers never retire, unless a test sets a keep-alive.
pub fn elastic(core: usize, max: usize, capacity: usize) -> Builder {
    Pool::builder()
        .core_threads(core)
        .max_threads(max)
        .queue_capacity(capacity)
        .keep_alive(Duration::MAX)
}

/// Builds the pool, with a log of the panics that reach `on_panic`.
pub fn reporting(builder: Builder) -> (Pool, Log<String>) {
    let panics = Log::new();
    let pool = builder.on_panic(panics.panic_sink()).build().unwrap();
    (pool, panics)
}

/// Blocks `workers` workers until the gate is opened.
#[track_caller]
pub fn occupy(pool: &Submitter, workers: usize) -> Gate {
    let gate = Gate::new();
    for _ in 0..workers {
        pool.try_execute(gate.task()).unwrap();
    }
    gate.await_arrivals(workers);
    gate
}

/// Builds a fixed-size pool whose workers are all blocked and whose queue is empty.
#[track_caller]
pub fn busy(builder: Builder) -> (Pool, Gate) {
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, pool.max_threads());
    (pool, gate)
}

/// Adds blocking tasks until one is refused, and returns how many were accepted.
pub fn fill(pool: &Submitter, gate: &Gate) -> usize {
    let accepted = |_: &usize| pool.try_execute(gate.task()).is_ok();
    (0..).take_while(accepted).count()
}

/// Checks that the pool still admits and runs exactly what its settings say.
#[track_caller]
pub fn assert_full_capacity(pool: &Submitter) {
    pool.wait_idle();
    let gate = Gate::new();
    let capacity = pool.max_threads() + pool.queue_capacity();
    assert_eq!(fill(pool, &gate), capacity, "tasks admitted");
    gate.await_arrivals(pool.max_threads());
    gate.open();
    pool.wait_idle();
    assert_eq!(gate.arrivals(), capacity, "tasks run");
}

#[track_caller]
pub fn await_threads(pool: &Submitter, count: usize) {
    let what = format!("the pool has {count} threads");
    eventually(&what, || pool.stats().threads == count);
}

/// Why a submission was refused.
#[track_caller]
pub fn refusal<T: Debug, F>(outcome: Result<T, Rejected<F>>) -> RejectReason {
    outcome.expect_err("the task should be refused").reason()
}

/// Runs `action` on one of the pool's workers. It can't run on the caller,
/// who is not a worker.
#[track_caller]
pub fn on_worker<T: Send + 'static>(
    pool: &Submitter,
    action: impl FnOnce(&Submitter) -> T + Send + 'static,
) -> T {
    let submitter = pool.clone();
    match pool.submit(move || action(&submitter)).unwrap().join() {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// Lets a callback, which is given before the pool exists, reach that pool.
#[derive(Default)]
pub struct PoolLink(Arc<OnceLock<Submitter>>);

impl PoolLink {
    pub fn build(&self, builder: Builder) -> Pool {
        let pool = builder.build().unwrap();
        self.0.set(pool.submitter()).unwrap();
        pool
    }

    /// Holds the pool weakly: a pool that owned its own `Submitter` would leak.
    pub fn getter(&self) -> impl Fn() -> Submitter + Send + Sync + use<> {
        let link = Arc::downgrade(&self.0);
        move || link.upgrade().unwrap().get().unwrap().clone()
    }
}
