//! A future's wake states: wakes against polls, cancels, handles and the pool's end.

use crate::support::{
    Data, Held, SOON, Search, Signal, beside, one_worker, race, wait_until_others_block, workers,
};
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;
use modelled_pool::{IdleStrategy, JoinHandle, Pool, Submitter};
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

/// Something for a future to wait for. It orders no memory of its own, so only the wake can make the
/// next poll see it.
#[derive(Clone, Default)]
struct Event {
    has_happened: Arc<AtomicBool>,
    waker: Arc<Mutex<Option<Waker>>>,
    is_watched: Signal,
    /// Written by every poll, and by the future's drop.
    uses: Data,
    drops: Data,
}

struct Capture(Event);

impl Capture {
    fn event(&self) -> &Event {
        &self.0
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.0.uses.bump();
        self.0.drops.bump();
    }
}

impl Event {
    fn future(&self) -> impl Future<Output = ()> + Send + use<> {
        let capture = Capture(self.clone());
        poll_fn(move |cx| {
            let event = capture.event();
            let is_first = event.uses.bump() == 0;
            if event.has_happened.load(Relaxed) {
                return Poll::Ready(());
            }
            if is_first {
                let waker = cx.waker().clone();
                *event.waker.lock().unwrap() = Some(waker);
                event.is_watched.raise();
            }
            Poll::Pending
        })
    }

    /// Spawns the future, and returns when it is suspended.
    fn suspended_on(pool: &Submitter) -> (Self, JoinHandle<()>) {
        let event = Self::default();
        let handle = pool.spawn(event.future()).unwrap();
        pool.wait_idle();
        (event, handle)
    }

    fn waker(&self) -> Waker {
        self.is_watched.wait();
        self.waker.lock().unwrap().clone().unwrap()
    }

    fn happen(&self) {
        let waker = self.waker();
        self.has_happened.store(true, Relaxed);
        waker.wake();
    }

    fn happen_beside(&self) -> thread::JoinHandle<()> {
        let event = self.clone();
        thread::spawn(move || event.happen())
    }

    /// Says whether the future finished, and was not cancelled. Either way it was dropped once.
    fn outcome(&self, handle: JoinHandle<()>) -> bool {
        let has_finished = handle.join().is_ok();
        assert_eq!(self.drops.get(), 1);
        has_finished
    }
}

fn pool(idle: IdleStrategy) -> Pool {
    one_worker(1).idle(idle).build().unwrap()
}

#[test]
fn a_wake_against_the_first_poll() {
    Search::preempting(3).check(|| {
        let (pool, event) = (pool(IdleStrategy::Park), Event::default());
        race(|| {
            let handle = pool.spawn(event.future()).unwrap();
            event.happen();
            assert!(event.outcome(handle));
        });
    });
}

#[test]
fn a_wake_against_an_earlier_wakes_poll() {
    for idle in [IdleStrategy::Park, IdleStrategy::Spin] {
        Search::preempting(2).check(move || {
            let pool = pool(idle);
            let (event, handle) = Event::suspended_on(&pool);
            race(|| {
                event.waker().wake();
                event.happen();
                assert!(event.outcome(handle));
            });
        });
    }
}

#[test]
fn polls_on_two_workers_never_overlap() {
    Search::preempting(2).check(|| {
        let (pool, event) = (workers(2, 2, 1).build().unwrap(), Event::default());
        race(|| {
            let handle = pool.spawn(event.future()).unwrap();
            event.happen();
            assert!(event.outcome(handle));
        });
    });
}

#[test]
fn a_cancel_against_a_poll_says_what_the_handle_will() {
    Search::preempting(3).expect([false, true], || {
        let pool = pool(IdleStrategy::Park);
        let (event, handle) = Event::suspended_on(&pool);
        race(|| {
            event.happen();
            let is_cancelled = handle.cancel();
            assert_eq!(event.outcome(handle), !is_cancelled);
            is_cancelled
        })
    });
}

#[test]
fn a_wake_against_the_cancel_that_ends_a_pool() {
    Search::preempting(2).expect([false, true], || {
        let pool = pool(IdleStrategy::Park);
        let (event, handle) = Event::suspended_on(&pool);
        pool.shutdown();
        race(|| {
            let waker = event.happen_beside();
            thread::yield_now();
            handle.cancel();
            waker.join().unwrap();
        });
        drop(pool);
        event.outcome(handle)
    });
}

#[test]
fn a_wake_against_the_last_workers_expiry() {
    Search::preempting(2).check(|| {
        let pool = workers(0, 1, 1).keep_alive(SOON).build().unwrap();
        let (event, handle) = Event::suspended_on(&pool);
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            event.happen();
            assert!(event.outcome(handle));
        });
    });
}

#[test]
fn a_wake_against_a_drop() {
    Search::preempting(2).expect([false, true], || {
        let pool = pool(IdleStrategy::Park);
        let (event, handle) = Event::suspended_on(&pool);
        race(|| {
            let waker = event.happen_beside();
            drop(pool);
            assert!(handle.is_finished());
            waker.join().unwrap();
        });
        event.outcome(handle)
    });
}

#[test]
fn a_drop_against_the_first_poll() {
    Search::preempting(1).check(|| {
        let (pool, event) = (pool(IdleStrategy::Park), Event::default());
        race(|| {
            let handle = pool.spawn(event.future()).unwrap();
            pool.detach();
            assert!(!event.outcome(handle));
        });
        wait_until_others_block();
    });
}

#[test]
fn a_drop_against_a_later_poll_that_is_pending() {
    Search::preempting(1).check(|| {
        let pool = pool(IdleStrategy::Park);
        let (event, handle) = Event::suspended_on(&pool);
        race(|| {
            event.waker().wake();
            pool.detach();
            assert!(!event.outcome(handle));
        });
        wait_until_others_block();
    });
}

#[test]
fn a_spawn_against_shutdown_is_refused_or_finishes() {
    Search::preempting(2).expect([false, true], || {
        let (pool, event) = (pool(IdleStrategy::Park), Event::default());
        let future = event.future();
        let spawned = race(|| {
            let spawner = beside(&pool, |pool| pool.spawn(future).ok());
            pool.shutdown();
            spawner.join().unwrap()
        });
        let Some(handle) = spawned else { return false };
        wait_until_others_block();
        assert_eq!(pool.stats().threads, 1);
        event.happen();
        assert!(event.outcome(handle));
        true
    });
}

#[test]
fn a_dropped_handle_against_the_output() {
    Search::preempting(3).check(|| {
        let (pool, event) = (pool(IdleStrategy::Park), Event::default());
        let output = Capture(event.clone());
        let cyclic = async { (poll_fn(|cx| Poll::Ready(cx.waker().clone())).await, output) };
        race(|| drop(pool.spawn(cyclic).unwrap()));
        drop(pool);
        assert_eq!(event.drops.get(), 1);
    });
}

#[test]
fn a_wake_against_a_join_on_the_only_worker() {
    Search::preempting(2).check(|| {
        let (pool, event) = (pool(IdleStrategy::Park), Event::default());
        let (inside, future) = (pool.submitter(), event.future());
        race(|| {
            let parent = pool.submit(move || inside.spawn(future).unwrap().join().unwrap());
            event.happen();
            assert!(event.outcome(parent.unwrap()));
        });
    });
}
