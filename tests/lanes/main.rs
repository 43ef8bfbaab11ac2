//! Lanes as a user sees them, one module to a topic.

#[path = "../support/mod.rs"]
mod support;

mod ending;
mod fairness;
mod joins;
mod limits;
mod priorities;
mod queues;
mod times;

use handoff_pool::{Priority, Submitter};

fn lane_at(pool: &Submitter, priority: Priority) -> Submitter {
    pool.lane().priority(priority).build().unwrap()
}

fn limited(pool: &Submitter, max_running: usize) -> Submitter {
    pool.lane().max_running(max_running).build().unwrap()
}
