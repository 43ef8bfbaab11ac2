//! A spin hand-off pool: an idle worker first, then the queue, then a new
//! worker, then a reject handler. Idle workers spin until their keep-alive ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_pool::{IdleStrategy, OnFull, Pool};

const TASK_TIME: Duration = Duration::from_millis(500);
const KEEP_ALIVE: Duration = Duration::from_secs(2);

fn main() -> Result<()> {
    let rejected = Arc::new(AtomicUsize::new(0));
    let counter = rejected.clone();
    let pool = Pool::builder()
        .core_threads(2)
        .max_threads(4)
        .queue_capacity(10)
        .keep_alive(KEEP_ALIVE)
        .idle(IdleStrategy::Spin)
        .on_full(OnFull::handler(move |_task| {
            counter.fetch_add(1, Relaxed);
        }))
        .build()?;
    let start = Instant::now();

    // Four workers and ten queue slots take 14 tasks, however many are offered.
    let ran = run_bursts(&pool, &[10, 20]);
    let refused = rejected.swap(0, Relaxed);
    println!("Bursts of 10 and 20: {ran} ran, {refused} were rejected");
    ensure!((ran, refused) == (14, 16));

    // Those ended within 2 s, so at 3 s no worker has been idle for its keep-alive.
    thread::sleep(Duration::from_secs(3).saturating_sub(start.elapsed()));
    println!("At 3 s, {} workers are idle", pool.stats().idle_threads);
    let ran = run_bursts(&pool, &[20]);
    let refused = rejected.swap(0, Relaxed);
    println!("A burst of 20: {ran} ran, {refused} were rejected");
    ensure!((ran, refused) == (14, 6));

    let quiet = Instant::now();
    while pool.stats().threads > 2 {
        ensure!(quiet.elapsed() < 10 * KEEP_ALIVE, "the pool did not shrink");
        thread::sleep(Duration::from_millis(50));
    }
    println!(
        "After {:.1?} of quiet, the pool is back to 2 workers",
        quiet.elapsed()
    );
    Ok(())
}

/// Submits each burst from a thread of its own, and returns how many tasks ran.
fn run_bursts(pool: &Pool, bursts: &[usize]) -> u64 {
    let before = pool.stats().completed;
    thread::scope(|threads| {
        for &burst in bursts {
            threads.spawn(move || {
                for _ in 0..burst {
                    pool.execute(|| thread::sleep(TASK_TIME))
                        .expect("the pool is running");
                }
            });
        }
    });
    pool.wait_idle();
    pool.stats().completed - before
}
