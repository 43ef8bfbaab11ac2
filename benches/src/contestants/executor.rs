//! Executors of futures, as one type.

use std::sync::Arc;
use std::thread;

use futures::channel::oneshot;

use super::{Contestant, Entrant, Handoff};
use crate::harness::comparison::Side;

pub const TOKIO: &str = "tokio";

#[derive(Clone)]
pub enum Executor {
    Handoff(Handoff),
    Tokio(Arc<tokio::runtime::Runtime>),
    Async {
        executor: Arc<async_executor::Executor<'static>>,
        /// The threads end when these are dropped.
        _running: Arc<[oneshot::Sender<()>]>,
    },
    Futures(futures::executor::ThreadPool),
}

/// A name, a side, and how to start the executor with a number of threads.
pub type NamedExecutor = (&'static str, Side, fn(usize) -> Executor);

impl Executor {
    pub const ALL: [NamedExecutor; 4] = [
        (Entrant::Handoff.name(), Side::Ours, Self::handoff),
        (TOKIO, Side::Peer, |threads| {
            Self::Tokio(Arc::new(
                tokio_builder(threads).build().expect("tokio starts"),
            ))
        }),
        ("async-executor", Side::Peer, Self::async_executor),
        ("futures ThreadPool", Side::Peer, Self::futures),
    ];

    fn handoff(threads: usize) -> Self {
        Self::Handoff(Handoff::start(threads))
    }

    fn async_executor(threads: usize) -> Self {
        let executor = Arc::new(async_executor::Executor::new());
        let start = |_| {
            let (executor, (running, stopped)) = (Arc::clone(&executor), oneshot::channel());
            thread::spawn(move || futures_lite::future::block_on(executor.run(stopped)));
            running
        };
        let _running = (0..threads).map(start).collect();
        Self::Async { executor, _running }
    }

    fn futures(threads: usize) -> Self {
        let pool = futures::executor::ThreadPool::builder()
            .pool_size(threads)
            .create();
        Self::Futures(pool.expect("the pool starts"))
    }

    /// Lets `future` run to its end, with no handle.
    #[inline]
    pub fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) {
        match self {
            Self::Handoff(pool) => drop(pool.0.spawn(future).expect("the pool is running")),
            Self::Tokio(runtime) => drop(runtime.spawn(future)),
            Self::Async { executor, .. } => executor.spawn(future).detach(),
            Self::Futures(pool) => pool.spawn_ok(future),
        }
    }
}

impl Contestant for Executor {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.spawn(async move { task() });
    }
}

/// With no driver, which is quickest to wake.
pub(super) fn tokio_builder(threads: usize) -> tokio::runtime::Builder {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads);
    builder
}
