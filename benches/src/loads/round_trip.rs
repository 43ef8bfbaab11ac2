//! One task at a time, each timed from send to result.

use super::Load;
use crate::contestants::{Contestant, Offload};
use crate::harness::block::{Block, CallTimer, Sample, time_calls};
use crate::harness::clock::{MILLISECOND, now};
use crate::harness::floor::Floor;

pub const DURATION: u64 = 20 * MILLISECOND;

/// The caller blocks.
pub struct RoundTrip;

impl Load for RoundTrip {
    fn floor(&self) -> Floor {
        Floor::RoundTrip
    }

    fn apply(&self, pool: &mut impl Contestant) -> Sample {
        time_calls(DURATION, |number| {
            assert_eq!(pool.call(move || number + 1), number + 1)
        })
    }
}

/// The caller is a task on a tokio runtime that runs on this thread.
pub fn awaited(pool: impl Contestant + Offload) -> Block {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build();
    let runtime = runtime.expect("tokio starts");
    Block::measure(pool, Some(Floor::RoundTrip), |pool| {
        let pool = pool.clone();
        let caller = runtime.spawn(async move {
            let mut timer = CallTimer::start(DURATION);
            for number in 0.. {
                let started = now();
                assert_eq!(pool.offload(move || number + 1).await, number + 1);
                if !timer.lap(started) {
                    break;
                }
            }
            timer.finish()
        });
        runtime.block_on(caller).expect("the caller finishes")
    })
}
