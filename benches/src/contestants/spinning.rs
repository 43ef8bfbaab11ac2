//! Peers whose workers never sleep.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use crossbeam_queue::ArrayQueue;
use disruptor::{BusySpin, MultiProducer, Producer, SingleConsumerBarrier};

use super::{BoxedTask, Contestant};
use crate::harness::clock::wait_until;

const SLOTS: usize = 4096;

/// Whoever accepts a spinning worker would spin for the result too.
fn call_and_spin(pool: &mut impl Contestant, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
    let result = Arc::new(OnceLock::new());
    let reply = Arc::clone(&result);
    pool.execute(move || {
        reply.get_or_init(task);
    });
    wait_until(|| result.get().is_some());
    *result.wait()
}

/// A handler sees its event through `&`, but has to take the closure out to call it.
#[derive(Default)]
struct Event(Cell<Option<BoxedTask>>);

// SAFETY: the ring gives an event to one thread at a time: the producer that claimed it, and after
// publication the only consumer.
unsafe impl Sync for Event {}

/// Always one consumer: further ones would each see every event rather than share them out.
#[derive(Clone)]
pub struct Disruptor(MultiProducer<Event, SingleConsumerBarrier>);

impl Disruptor {
    pub fn start() -> Self {
        let run = |event: &Event, _, _| event.0.take().expect("a published event holds a task")();
        let ring = disruptor::build_multi_producer(SLOTS, Event::default, BusySpin);
        Self(ring.handle_events_with(run).build())
    }
}

impl Contestant for Disruptor {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        let task: BoxedTask = Box::new(task);
        self.0.publish(|event| event.0.set(Some(task)));
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        call_and_spin(self, task)
    }
}

/// Workers that poll an `ArrayQueue` of boxed closures.
#[derive(Clone)]
pub struct PolledQueue {
    queue: Arc<ArrayQueue<BoxedTask>>,
    _stop: Arc<StopOnDrop>,
}

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl PolledQueue {
    pub fn start(workers: usize) -> Self {
        let queue = Arc::new(ArrayQueue::<BoxedTask>::new(SLOTS));
        let stopped = Arc::new(AtomicBool::new(false));
        for _ in 0..workers {
            let (queue, stopped) = (Arc::clone(&queue), Arc::clone(&stopped));
            thread::spawn(move || {
                loop {
                    match queue.pop() {
                        Some(task) => task(),
                        None if stopped.load(Ordering::Relaxed) => return,
                        None => spin_loop(),
                    }
                }
            });
        }
        Self {
            queue,
            _stop: Arc::new(StopOnDrop(stopped)),
        }
    }
}

impl Contestant for PolledQueue {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        let mut task: BoxedTask = Box::new(task);
        while let Err(refused) = self.queue.push(task) {
            task = refused;
            thread::yield_now();
        }
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        call_and_spin(self, task)
    }
}
