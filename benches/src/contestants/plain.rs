//! The default pool and the two plain ones that it must never be far behind, as one type.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use handoff_pool::{IdleStrategy, JoinHandle, Pool};

use super::{BoxedTask, Entrant};
use crate::harness::comparison::Side;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Default,
    Park,
    Channel,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Default, Self::Park, Self::Channel];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => Entrant::Handoff.name(),
            Self::Park => "IdleStrategy::Park",
            Self::Channel => Entrant::Channel.name(),
        }
    }

    pub fn side(self) -> Side {
        match self {
            Self::Default => Side::Ours,
            Self::Park | Self::Channel => Side::Peer,
        }
    }

    pub fn start(self, workers: usize) -> AnyPool {
        let builder = Pool::builder().threads(workers);
        let builder = match self {
            Self::Default => builder,
            Self::Park => builder.idle(IdleStrategy::Park),
            Self::Channel => return AnyPool::Channel(ChannelPool::start(workers)),
        };
        AnyPool::Handoff(builder.build().expect("the settings are valid"))
    }
}

pub enum AnyPool {
    Handoff(Pool),
    Channel(ChannelPool),
}

impl AnyPool {
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) {
        match self {
            Self::Handoff(pool) => pool.execute(task).expect("the pool accepts the task"),
            Self::Channel(pool) => pool.execute(Box::new(task)),
        }
    }

    pub fn submit(&self, task: impl FnOnce() -> u64 + Send + 'static) -> AnyHandle {
        match self {
            Self::Handoff(pool) => {
                AnyHandle::Handoff(pool.submit(task).expect("the pool accepts the task"))
            }
            Self::Channel(pool) => {
                let (reply, result) = crossbeam_channel::bounded(1);
                pool.execute(Box::new(move || {
                    reply.send(task()).expect("the caller waits");
                }));
                AnyHandle::Channel(result)
            }
        }
    }

    /// For one waiter at a time.
    pub fn wait_idle(&self) {
        match self {
            Self::Handoff(pool) => pool.wait_idle(),
            Self::Channel(pool) => pool.unfinished.wait_for_none(),
        }
    }
}

#[must_use]
pub enum AnyHandle {
    Handoff(JoinHandle<u64>),
    Channel(Receiver<u64>),
}

impl AnyHandle {
    pub fn join(self) -> u64 {
        match self {
            Self::Handoff(handle) => handle.join().expect("the task finishes"),
            Self::Channel(result) => result.recv().expect("the task replies"),
        }
    }
}

/// Workers on an unbounded `crossbeam-channel`, with the count that `wait_idle` needs.
pub struct ChannelPool {
    tasks: Sender<BoxedTask>,
    unfinished: Arc<Unfinished>,
}

impl ChannelPool {
    fn start(workers: usize) -> Self {
        let (tasks, queue) = crossbeam_channel::unbounded::<BoxedTask>();
        let unfinished = Arc::new(Unfinished::default());
        let (started, all_started) = crossbeam_channel::bounded::<()>(0);
        for _ in 0..workers {
            let (queue, unfinished, started) = (queue.clone(), unfinished.clone(), started.clone());
            thread::spawn(move || {
                drop(started);
                for task in queue {
                    task();
                    unfinished.finish_one();
                }
            });
        }
        drop(started);
        all_started.iter().for_each(drop);
        Self { tasks, unfinished }
    }

    fn execute(&self, task: BoxedTask) {
        self.unfinished.count.fetch_add(1, SeqCst);
        self.tasks.send(task).expect("the workers are alive");
    }
}

#[derive(Default)]
struct Unfinished {
    count: AtomicUsize,
    /// Spares the workers a system call while nobody waits.
    awaited: AtomicBool,
    lock: Mutex<()>,
    none_left: Condvar,
}

impl Unfinished {
    fn finish_one(&self) {
        if self.count.fetch_sub(1, SeqCst) == 1 && self.awaited.load(SeqCst) {
            drop(self.lock.lock());
            self.none_left.notify_one();
        }
    }

    fn wait_for_none(&self) {
        let guard = self.lock.lock().unwrap();
        self.awaited.store(true, SeqCst);
        let busy = |_: &mut ()| self.count.load(SeqCst) > 0;
        drop(self.none_left.wait_while(guard, busy));
        self.awaited.store(false, SeqCst);
    }
}
