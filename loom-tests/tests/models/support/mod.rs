//! What the models share.

mod pools;
mod probes;
mod search;

pub use pools::{
    Held, SOON, assert_whole, beside, failing_starts, one_worker, two_tasks_start_in_order,
    wait_until_others_block, workers,
};
pub use probes::{Data, Probe, Signal, block_on, poll_once};
pub use search::{Search, race};
