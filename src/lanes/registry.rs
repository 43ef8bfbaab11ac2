//! What a pool's lanes share, and the list through which a shutdown and `stats` reach them.

use super::frames::LaneId;
use super::settings::{LaneSettings, TimesHook};
use super::stalls::Stalls;
use crate::sched::Executor;
use crate::sched::lane::Lane;
use crate::sched::settings::OnFull;
use crate::sys::{Mutex, Relaxed, lock, unmodelled};
use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Weak};

const DEFAULT_CAPACITY: usize = 256;

pub(crate) struct Lanes {
    /// The pool's settings that a lane inherits.
    on_full: OnFull,
    time_tasks: Option<TimesHook>,
    /// In the order of their building.
    live: Mutex<BTreeMap<LaneId, Weak<dyn Lane>>>,
    /// Lanes that are built during a `shutdown_now`.
    kept: Mutex<Kept>,
    latest_id: unmodelled::AtomicU64,
    stalls: Stalls,
}

#[derive(Default)]
struct Kept {
    callers: usize,
    lanes: Vec<Arc<dyn Lane>>,
}

impl Lanes {
    pub(crate) fn new(of_pool: &LaneSettings) -> Self {
        Self {
            on_full: of_pool.on_full.clone(),
            time_tasks: of_pool.time_tasks.clone(),
            live: Mutex::default(),
            kept: Mutex::default(),
            latest_id: Default::default(),
            stalls: Stalls::default(),
        }
    }

    pub(crate) fn default_settings(&self) -> LaneSettings {
        LaneSettings {
            time_tasks: self.time_tasks.clone(),
            ..LaneSettings::new(DEFAULT_CAPACITY, self.on_full.clone())
        }
    }

    pub(crate) fn has_had_any(&self) -> bool {
        self.latest_id.load(Relaxed) > 0
    }

    /// Every lane of `pool` that has a submitter or a task, oldest first.
    pub(crate) fn executors(&self, pool: &Executor) -> Vec<Executor> {
        if !self.has_had_any() {
            return Vec::new();
        }
        let lanes: Vec<Arc<dyn Lane>> = lock(&self.live)
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        lanes
            .into_iter()
            .map(|lane| pool.on_lane(Some(lane)))
            .collect()
    }

    /// Frees no lane while `take_back` runs. Once the pool is stopping a lane's turn ends, and that
    /// may be all that keeps its queued tasks.
    pub(crate) fn keeping_all<T>(&self, pool: &Executor, take_back: impl FnOnce() -> T) -> T {
        lock(&self.kept).callers += 1;
        let _older = self.executors(pool);
        let taken = take_back();
        let mut kept = lock(&self.kept);
        kept.callers -= 1;
        let _newer = (kept.callers == 0).then(|| mem::take(&mut kept.lanes));
        // Freeing a lane runs user code.
        drop(kept);
        taken
    }

    /// Follows [`add`](Self::add), once the lane is whole.
    pub(super) fn keep_if_stopping(&self, lane: Arc<dyn Lane>) {
        let mut kept = lock(&self.kept);
        if kept.callers > 0 {
            kept.lanes.push(lane);
        }
    }

    pub(super) fn add(&self, lane: Weak<dyn Lane>) -> LaneId {
        let id = self.latest_id.fetch_add(1, Relaxed) + 1;
        lock(&self.live).insert(id, lane);
        id
    }

    pub(super) fn remove(&self, lane: LaneId) {
        lock(&self.live).remove(&lane);
    }

    pub(super) fn stalls(&self) -> &Stalls {
        &self.stalls
    }
}
