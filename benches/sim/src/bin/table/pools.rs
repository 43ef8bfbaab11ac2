//! The pools that are compared.

use simulated_pool::primitives::{Condvar, Mutex, thread};
use simulated_pool::{Pool, Submitter};
use std::collections::VecDeque;
use std::sync::Arc;

/// Dropping one finishes its tasks.
pub trait Contestant: Send + Sync + 'static {
    fn start(workers: usize) -> Self;
    fn run(&self, task: impl FnOnce() + Send + 'static);
}

impl Contestant for Pool {
    fn start(workers: usize) -> Self {
        Pool::new(workers).unwrap()
    }

    fn run(&self, task: impl FnOnce() + Send + 'static) {
        self.execute(task).unwrap();
    }
}

/// One lane of a pool, with the same capacity as the pool's own.
pub struct OnLane {
    lane: Submitter,
    _pool: Pool,
}

impl Contestant for OnLane {
    fn start(workers: usize) -> Self {
        let pool = Pool::start(workers);
        let lane = pool.lane().queue_capacity(pool.queue_capacity());
        Self {
            lane: lane.build().unwrap(),
            _pool: pool,
        }
    }

    fn run(&self, task: impl FnOnce() + Send + 'static) {
        self.lane.execute(task).unwrap();
    }
}

/// The textbook pool: one unbounded queue under a mutex, and a condition variable.
pub struct MutexPool {
    shared: Arc<(Mutex<Queue>, Condvar)>,
    workers: Vec<thread::JoinHandle<()>>,
}

#[derive(Default)]
struct Queue {
    tasks: VecDeque<Box<dyn FnOnce() + Send>>,
    sleepers: usize,
    is_closed: bool,
}

impl Contestant for MutexPool {
    fn start(workers: usize) -> Self {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let start = |_| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || serve(&shared.0, &shared.1))
        };
        let workers = (0..workers).map(start).collect();
        Self { shared, workers }
    }

    fn run(&self, task: impl FnOnce() + Send + 'static) {
        let task = Box::new(task);
        let mut queue = self.shared.0.lock().unwrap();
        queue.tasks.push_back(task);
        let has_sleeper = queue.sleepers > 0;
        drop(queue);
        if has_sleeper {
            self.shared.1.notify_one();
        }
    }
}

fn serve(mutex: &Mutex<Queue>, has_task: &Condvar) {
    let mut queue = mutex.lock().unwrap();
    loop {
        if let Some(task) = queue.tasks.pop_front() {
            drop(queue);
            task();
            queue = mutex.lock().unwrap();
        } else if queue.is_closed {
            return;
        } else {
            queue.sleepers += 1;
            queue = has_task.wait(queue).unwrap();
            queue.sleepers -= 1;
        }
    }
}

impl Drop for MutexPool {
    fn drop(&mut self) {
        self.shared.0.lock().unwrap().is_closed = true;
        self.shared.1.notify_all();
        for worker in self.workers.drain(..) {
            worker.join().unwrap();
        }
    }
}
