//! Lanes: a turn that goes out and comes back, permits, and what waits for either.

mod ending;
mod expiry;
mod idling;
mod joins;
mod room;
mod turns;

use modelled_pool::{LaneBuilder, Submitter};

fn lane_of(pool: &Submitter, capacity: usize) -> LaneBuilder {
    pool.lane().queue_capacity(capacity)
}

fn unlimited(pool: &Submitter, capacity: usize) -> Submitter {
    lane_of(pool, capacity).build().unwrap()
}

fn serial(pool: &Submitter, capacity: usize) -> Submitter {
    lane_of(pool, capacity).max_running(1).build().unwrap()
}
