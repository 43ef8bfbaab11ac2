//! Random nests of every call, from several threads, on pools that change meanwhile.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use handoff_pool::Submitter;

use crate::alone;
use crate::support::*;

/// Lists `from..to`, by splitting it up in a way that the seed decides.
fn list(pool: &Submitter, seed: u64, from: u32, to: u32) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    if to - from <= 1 {
        match rng.u8(..) {
            0 => thread::sleep(Duration::from_micros(300)),
            1..8 => thread::yield_now(),
            8..12 => drop(pool.try_execute(|| ())),
            _ => {}
        }
        return Vec::from_iter(from..to);
    }
    let (step, salt) = (rng.u32(1..=(to - from) / 2), rng.u64(..));
    let part = |start: u32| list(pool, salt ^ u64::from(start), start, to.min(start + step));
    let starts = (from..to).step_by(step as usize);
    match rng.u8(..10) {
        0 => pool.map(starts, part).concat(),
        1 => pool.map(starts.filter(|_| true), part).concat(),
        2 => pool.scope(|scope| {
            scope
                .map_iter(starts, part)
                .window(rng.usize(..9))
                .flatten()
                .collect()
        }),
        3 => pool.scope(|scope| {
            let handles = Vec::from_iter(starts.map(|start| scope.spawn(move || part(start))));
            handles
                .into_iter()
                .flat_map(|handle| handle.join().unwrap())
                .collect()
        }),
        _ => {
            let middle = rng.u32(from + 1..to);
            let (left, right) = pool.join(
                || list(pool, salt, from, middle),
                || list(pool, !salt, middle, to),
            );
            [left, right].concat()
        }
    }
}

#[test]
fn every_leaf_runs_once_and_lands_in_its_place() {
    alone(|| {
        let first = env_number("SEED").unwrap_or(0);
        for seed in first..first + env_number("ROUNDS").unwrap_or(scaled(60) as u64) {
            let mut rng = Rng::with_seed(seed);
            let builder =
                fixed(rng.usize(1..6), rng.usize(..3)).idle(rng.choice(STRATEGIES).unwrap());
            let (pool, count) = (builder.build().unwrap(), scaled(300) as u32);
            thread::scope(|threads| {
                for salt in [rng.u64(..), rng.u64(..)] {
                    let pool = &pool;
                    threads.spawn(move || {
                        assert!(
                            list(pool, salt, 0, count).into_iter().eq(0..count),
                            "seed {seed}"
                        )
                    });
                }
                match rng.u8(..8) {
                    0 => drop(pool.shutdown_now()),
                    1 => pool.resize(0, rng.usize(1..6)).unwrap(),
                    _ => {}
                }
            });
        }
    });
}
