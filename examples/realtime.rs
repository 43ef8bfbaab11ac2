//! A pinned real-time thread that hands audio blocks to pinned, spinning workers.
//!
//! On a fixed-size `Spin` pool, `try_handoff` and `try_execute` of an inline
//! closure take no lock, allocate nothing and make no system call.

mod latency;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_pool::{IdleStrategy, Pool, Submitter, fits_inline};

const BLOCKS: usize = 10_000;
const SAMPLES_PER_BLOCK: usize = 256;
const PERIOD: Duration = Duration::from_micros(100);
const MOST_WORKERS: usize = 2;

struct Rendered {
    wait: Duration,
    energy: f32,
}

/// A place for every result, set aside before the deadlines begin.
static RESULTS: [OnceLock<Rendered>; BLOCKS] = [const { OnceLock::new() }; BLOCKS];

thread_local! {
    /// Each worker's own buffer, allocated by its start hook.
    static SCRATCH: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

fn main() -> Result<()> {
    let cpus = affinity::allowed_cpus()?;
    let builder = Pool::builder()
        .queue_capacity(256)
        .idle(IdleStrategy::Spin)
        .on_thread_start(|_| SCRATCH.set(vec![0.0; SAMPLES_PER_BLOCK]));
    let pool = match cpus.as_slice() {
        [own, others @ ..] if !others.is_empty() => {
            let others = &others[..others.len().min(MOST_WORKERS)];
            println!("Submitter on CPU {own}, workers on {others:?}");
            affinity::pin_this_thread(*own)?;
            builder
                .threads(others.len())
                .pin_to(others.iter().copied())
                .build()?
        }
        _ => {
            println!("No CPU can be set aside for a worker here, so expect long waits");
            builder.threads(1).build()?
        }
    };

    let skipped = real_time_loop(&pool);
    pool.wait_idle();

    let mut scratch = [0.0; SAMPLES_PER_BLOCK];
    let mut waits = Vec::new();
    for (block, result) in RESULTS.iter().enumerate() {
        if let Some(rendered) = result.get() {
            ensure!(
                rendered.energy == render(block, &mut scratch),
                "block {block} is wrong"
            );
            waits.push(rendered.wait);
        }
    }
    ensure!(waits.len() + skipped == BLOCKS, "a block was lost");
    println!(
        "{} blocks rendered, {} by direct hand-off; {skipped} skipped",
        waits.len(),
        pool.stats().handed_off
    );
    latency::print_percentiles("Submit to start", waits);
    Ok(())
}

/// Never waits for the pool. Returns how many blocks it had to skip.
fn real_time_loop(pool: &Submitter) -> usize {
    let mut skipped = 0;
    for (block, result) in RESULTS.iter().enumerate() {
        let submitted = Instant::now();
        let task = move || {
            let wait = submitted.elapsed();
            let energy = SCRATCH.with_borrow_mut(|scratch| render(block, scratch));
            result.get_or_init(|| Rendered { wait, energy });
        };
        assert!(fits_inline(&task), "a larger closure would allocate");
        // An idle worker if there is one, else the queue. `try_handoff` would skip instead.
        if pool.try_execute(task).is_err() {
            skipped += 1;
        }
        while submitted.elapsed() < PERIOD {
            std::hint::spin_loop();
        }
    }
    skipped
}

/// Fills `scratch` with one block of a sawtooth wave, and returns its energy.
fn render(block: usize, scratch: &mut [f32]) -> f32 {
    for (sample, time) in scratch.iter_mut().zip(block * SAMPLES_PER_BLOCK..) {
        *sample = (time % 109) as f32 / 54.0 - 1.0;
    }
    scratch.iter().map(|sample| sample * sample).sum()
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn allowed_cpus() -> std::io::Result<Vec<usize>> {
        let allowed = sched_getaffinity(None)?;
        Ok((0..CpuSet::MAX_CPU)
            .filter(|&cpu| allowed.is_set(cpu))
            .collect())
    }

    pub fn pin_this_thread(cpu: usize) -> std::io::Result<()> {
        let mut only = CpuSet::new();
        only.set(cpu);
        Ok(sched_setaffinity(None, &only)?)
    }
}

/// Only Linux can pin, so elsewhere there are no CPUs to choose from.
#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn allowed_cpus() -> std::io::Result<Vec<usize>> {
        Ok(Vec::new())
    }

    pub fn pin_this_thread(_cpu: usize) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
