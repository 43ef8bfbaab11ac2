//! A thread pool for when latency matters. A submitter hands its closure straight to a spinning
//! idle worker, in the time of one cache-line transfer, and a quiet pool uses no CPU.
//!
//! ```
//! use handoff_pool::Pool;
//!
//! let pool = Pool::new(4)?;
//! pool.execute(|| println!("fire and forget"))?;
//!
//! let answer = pool.submit(|| 6 * 7)?;
//! assert_eq!(answer.join()?, 42); // or `answer.await`
//!
//! let mut samples = [1.0_f32; 1024];
//! pool.for_each(samples.chunks_mut(256), |block| block.fill(0.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Builder`] has the settings, [`Submitter`] the ways to run a task, and [`Pool`] resizing and
//! shutdown. The same hand-off carries [fork-join](Submitter::join), [lanes](Submitter::lane) with
//! priorities and limits, [futures](Submitter::spawn) and [timers](Submitter::submit_at).
//!
//! # Where a task goes
//!
//! To the first of these that will take it:
//!
//! 1. an idle worker (in a burst on sleeping workers it may pass through the queue, while they wake
//!    each other);
//! 2. a new worker, while there are fewer than [`core_threads`](Builder::core_threads), or none;
//! 3. the bounded queue;
//! 4. a new worker, while there are fewer than [`max_threads`](Builder::max_threads);
//! 5. the [`OnFull`] policy, which by default waits for room.
//!
//! # What you can rely on
//!
//! - **One outcome for each task.** It runs once, comes back to you, or is dropped because you
//!   asked for that. Its captures are dropped once, and its handle always resolves.
//! - **No stranded task.** An accepted task runs without any further call, and does not stay queued
//!   while a worker stays idle.
//! - **Exact admission.** An idle pool whose tasks all block accepts exactly `max_threads +
//!   queue_capacity` of them. A lone caller who submits, joins and submits again is not refused.
//! - **Order.** With one worker, an outside thread's tasks start in the order submitted. A task sees
//!   what happened before its submit, and what it did is visible after a join, `wait_idle`, a scope
//!   or termination.
//! - **Nested use**, on a pool of one too. A task may submit, join its child, open a scope, resize,
//!   shut down or drop its own pool.
//! - **Your code can't hurt the pool.** Tasks, hooks, handlers, wakers and destructors may panic,
//!   block or call back in. None of them runs under a lock of the pool's.
//! - **Memory follows live work.** Tasks that have ended, or were cancelled, take no room.
//! - **Any [`Duration`](std::time::Duration) works**, and a timed wait never returns early.
//!
//! # Under loom
//!
//! With `--cfg loom` and the `loom` feature, the same API runs inside your own `loom::model`. Either
//! one alone changes nothing.

#![warn(missing_docs, missing_debug_implementations)]

mod api;
mod fork;
mod future;
mod idle;
mod lanes;
mod lifecycle;
mod queue;
mod resumable;
mod sched;
mod sync;
mod sys;
mod task;
mod threads;
mod timer;
mod tuning;

pub use api::exports::*;
// Only for the pool's own models.
#[cfg(loom_footprints)]
pub use sys::limit_stale_reads;

/// The code in the README and the guides is compiled and run with the doc tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/fork-join.md")]
#[doc = include_str!("../docs/lanes.md")]
#[doc = include_str!("../docs/futures.md")]
#[doc = include_str!("../docs/migration.md")]
struct Manual;
