//! A classic blocking pool: workers start on demand up to core, then tasks
//! queue, then the pool grows to max, then it rejects. Idle workers sleep.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use handoff_pool::{IdleStrategy, OnFull, Pool};

fn main() -> Result<()> {
    let pool = Pool::builder()
        .core_threads(2)
        .max_threads(4)
        .queue_capacity(5)
        .prestart(false)
        .idle(IdleStrategy::Park)
        .on_full(OnFull::Reject)
        .thread_name("classic")
        .build()?;

    let mut accepted = Vec::new();
    for number in 1..=10 {
        let task = || {
            thread::sleep(Duration::from_secs(1));
            thread::current().name().unwrap_or_default().to_owned()
        };
        match pool.submit(task) {
            Ok(handle) => accepted.push((number, handle)),
            Err(rejected) => println!("Task {number} was rejected: {}", rejected.reason()),
        }
    }

    let mut threads = HashSet::new();
    for (number, handle) in accepted {
        let thread = handle.join()?;
        println!("Task {number} ran on {thread}");
        threads.insert(thread);
    }

    pool.shutdown();
    ensure!(pool.wait_terminated(Duration::from_secs(10)));
    let stats = pool.stats();
    println!(
        "{} ran on {} threads, {} was rejected",
        stats.completed,
        threads.len(),
        stats.rejected
    );
    ensure!((stats.completed, threads.len(), stats.rejected) == (9, 4, 1));
    Ok(())
}
