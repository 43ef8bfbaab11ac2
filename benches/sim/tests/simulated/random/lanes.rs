//! The lanes that clients choose from, and what each one promises.

use super::ledger::Expect;
use super::{Ending, any_policy};
use crate::support::{pick, some_time};
use fastrand::Rng;
use simulated_pool::{OnFull, Priority, Submitter};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Lane {
    pub submitter: Submitter,
    /// What may become of an accepted task.
    pub accepted: Expect,
    /// False if a task may run on its submitter, where a panic is not the pool's to catch.
    pub may_panic: bool,
    pub max_running: Option<usize>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    running: usize,
    /// The last task of each client to start.
    latest: BTreeMap<u64, usize>,
}

impl Lane {
    pub fn new(submitter: Submitter, on_full: &OnFull, ending: Ending) -> Self {
        let may_drop = matches!(on_full, OnFull::DropOldest) || ending == Ending::ShutdownNow;
        Self {
            submitter,
            accepted: if may_drop {
                Expect::Either
            } else {
                Expect::Run
            },
            may_panic: matches!(
                on_full,
                OnFull::Block | OnFull::Reject | OnFull::Spill | OnFull::DropOldest
            ),
            max_running: None,
            seen: Mutex::default(),
        }
    }

    pub fn any(pool: &Submitter, random: &mut Rng, ending: Ending) -> Arc<Self> {
        let max_running = pick(random, [None, Some(1), Some(1), Some(2), Some(5)]);
        // A handler would run tasks past the limit.
        let on_full = match max_running {
            Some(_) => [
                OnFull::Block,
                OnFull::Reject,
                OnFull::Spill,
                OnFull::DropOldest,
            ][random.usize(..4)]
            .clone(),
            None => any_policy(random),
        };
        let mut builder = pool
            .lane()
            .priority(pick(
                random,
                [Priority::High, Priority::Normal, Priority::Low],
            ))
            .queue_capacity(any_capacity(random, &on_full))
            .on_full(on_full.clone());
        if let Some(limit) = max_running {
            builder = builder.max_running(limit);
        }
        let expires = random.u32(..4) == 0;
        if expires {
            builder = builder.max_wait(Duration::from_nanos(some_time(random, 22)));
        }
        let mut lane = Self::new(builder.build().unwrap(), &on_full, ending);
        lane.max_running = max_running;
        if expires {
            lane.accepted = Expect::Either;
        }
        Arc::new(lane)
    }

    /// Runs `client`'s task `id`, and checks the lane's limit and order.
    pub fn watch<T>(&self, client: u64, id: usize, task: impl FnOnce() -> T) -> T {
        let mut seen = self.seen.lock().unwrap();
        seen.running += 1;
        let (running, previous) = (seen.running, seen.latest.insert(client, id));
        drop(seen);
        assert!(
            self.max_running.is_none_or(|limit| running <= limit),
            "over the limit"
        );
        assert!(
            self.max_running != Some(1) || previous < Some(id),
            "out of order"
        );
        let value = task();
        self.seen.lock().unwrap().running -= 1;
        value
    }
}

pub fn any_capacity(random: &mut Rng, on_full: &OnFull) -> usize {
    let least = usize::from(matches!(on_full, OnFull::DropOldest));
    pick(random, [0, 1, 2, 7, 32, 256]).max(least)
}
