//! Futures and timers, each with one entry in the ledger.

use std::future::poll_fn;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Instant;

use fastrand::Rng;
use handoff_pool::JoinHandle;

use crate::chaos::random_duration;
use crate::lanes::Lane;
use crate::ledger::{Entry, Fate, Ledger};

pub fn start(lane: &Arc<Lane>, ledger: &Ledger, rng: &mut Rng, may_block: bool) {
    let ((entry, ticket), pool) = (ledger.open(), &lane.submitter);
    let (delay, mut steps) = (random_duration(rng), rng.u8(..3));
    let watcher = lane.clone();
    let mut step = move || {
        if steps > 0 {
            steps -= 1;
            return Continue(());
        }
        watcher.within_limit(|| ticket.punch());
        Break(())
    };
    let (handle, fate) = match rng.u8(..4) {
        0 => {
            let restless = poll_fn(move |cx| {
                cx.waker().wake_by_ref();
                step().break_value().map_or(Poll::Pending, Poll::Ready)
            });
            (pool.spawn(restless).ok(), Fate::Suspended)
        }
        1 => {
            let sleep = pool.sleep_until(Instant::now() + delay);
            let sleeper = async move {
                sleep.await;
                while step().is_continue() {}
            };
            (pool.spawn(sleeper).ok(), Fate::Suspended)
        }
        2 => {
            let timer = pool.submit_at(
                Instant::now() + delay,
                move || while step().is_continue() {},
            );
            (timer.ok(), Fate::Suspended)
        }
        _ => (pool.submit_every(delay, step).ok(), Fate::Uncertain),
    };
    let Some(handle) = handle else {
        return entry.settle(Fate::HandedBack);
    };
    entry.settle(match rng.u8(..4) {
        // Its last poll may have begun.
        0 if handle.cancel() => Fate::Uncertain,
        1 if may_block && !ledger.starts_may_fail.load(Relaxed) => {
            join(handle, &entry).unwrap_or(fate)
        }
        _ => fate,
    });
}

/// `None` if the pool's end has cancelled it.
fn join(handle: JoinHandle<()>, entry: &Entry) -> Option<Fate> {
    let outcome = handle.join();
    assert!(entry.is_dropped(), "{entry:?}");
    match outcome {
        Ok(()) => Some(Fate::Certain),
        Err(error) => {
            assert!(error.is_cancelled(), "{error}");
            None
        }
    }
}
