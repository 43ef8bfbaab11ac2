//! Peers whose idle workers go to sleep, at once or after a short spin.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::{BoxedTask, Contestant};
use crate::harness::clock::wait_until;

#[derive(Clone)]
pub struct Rayon(pub Arc<rayon::ThreadPool>);

impl Rayon {
    pub fn start(workers: usize) -> Self {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).build();
        Self(Arc::new(pool.expect("rayon starts")))
    }
}

// `call` keeps the channel, because the caller of `install` always sleeps.
impl Contestant for Rayon {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.spawn(task);
    }
}

/// The blocking pool of a tokio runtime that has no other threads.
#[derive(Clone)]
pub struct SpawnBlocking(pub Arc<tokio::runtime::Runtime>);

impl SpawnBlocking {
    pub fn start(workers: usize) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(workers)
            .build();
        Self(Arc::new(runtime.expect("tokio starts")))
    }
}

impl Contestant for SpawnBlocking {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.spawn_blocking(task);
    }
}

impl Contestant for threadpool::ThreadPool {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        threadpool::ThreadPool::execute(self, task);
    }
}

#[derive(Clone)]
pub struct RustyPool(rusty_pool::ThreadPool);

impl RustyPool {
    pub fn start(workers: usize) -> Self {
        let pool = rusty_pool::ThreadPool::new(workers, workers, Duration::from_secs(60));
        pool.start_core_threads();
        Self(pool)
    }
}

impl Contestant for RustyPool {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.execute(task);
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.0.evaluate(task).await_complete()
    }
}

#[derive(Clone)]
pub struct Threadfin(Arc<threadfin::ThreadPool>);

impl Threadfin {
    pub fn start(workers: usize) -> Self {
        Self(Arc::new(threadfin::builder().size(workers).build()))
    }
}

impl Contestant for Threadfin {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.execute(task);
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.0.execute(task).join()
    }
}

/// Workers that receive boxed closures from an unbounded `crossbeam-channel`.
#[derive(Clone)]
pub struct Channel(crossbeam_channel::Sender<BoxedTask>);

impl Channel {
    pub fn start(workers: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded::<BoxedTask>();
        for _ in 0..workers {
            let tasks = receiver.clone();
            thread::spawn(move || tasks.iter().for_each(|task| task()));
        }
        Self(sender)
    }
}

impl Contestant for Channel {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(task)).expect("the workers are alive");
    }
}

#[derive(Clone)]
pub struct Micropool(Arc<micropool::ThreadPool>);

impl Micropool {
    pub fn start(workers: usize) -> Self {
        let builder = micropool::ThreadPoolBuilder::default().num_threads(workers);
        Self(Arc::new(builder.build()))
    }
}

impl Contestant for Micropool {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.spawn_owned(task);
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        let handle = self.0.spawn_owned(task);
        // An early `join` would run the task on this thread, which is no round trip.
        wait_until(|| handle.complete());
        handle.join()
    }
}
