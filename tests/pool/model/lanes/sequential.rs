//! What a fixed-size pool with lanes should do, written as if there were no threads.

use std::collections::{BTreeSet, VecDeque};

use handoff_pool::Priority;

use crate::model::sequential::{Policy, TaskId, View};

/// Lane 0 is the pool's own.
pub type LaneId = usize;

/// A task that ends accounts for at most two picks. So with fewer than this many, no lower priority
/// is due its one pick in 32.
const ENDS_BEFORE_RELIEF: usize = 15;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub priority: Priority,
    pub capacity: usize,
    pub limit: usize,
    pub policy: Policy,
}

struct Lane {
    settings: Settings,
    backlog: VecDeque<TaskId>,
    completed: u64,
    rejected: u64,
}

/// Tasks run until they are told to finish.
pub struct Model {
    pub size: usize,
    pub running: Vec<(LaneId, TaskId)>,
    pub is_shut_down: bool,
    lanes: Vec<Lane>,
    started: BTreeSet<TaskId>,
    dropped: BTreeSet<TaskId>,
}

impl Model {
    pub fn new(size: usize, lanes: &[Settings]) -> Self {
        let lane = |&settings| Lane {
            settings,
            backlog: VecDeque::new(),
            completed: 0,
            rejected: 0,
        };
        Self {
            size,
            running: Vec::new(),
            is_shut_down: false,
            lanes: lanes.iter().map(lane).collect(),
            started: BTreeSet::new(),
            dropped: BTreeSet::new(),
        }
    }

    /// As seen through `lane`. The pool's own counts every lane's tasks.
    pub fn view(&self, lane: LaneId) -> View {
        let lanes = match lane {
            0 => &self.lanes[..],
            _ => &self.lanes[lane..=lane],
        };
        let idle_threads = match self.is_shut_down {
            true => 0,
            false => self.size.saturating_sub(self.running.len()),
        };
        View {
            threads: self.running.len() + idle_threads,
            idle_threads,
            queued: lanes.iter().map(|lane| lane.backlog.len()).sum(),
            completed: lanes.iter().map(|lane| lane.completed).sum(),
            rejected: lanes.iter().map(|lane| lane.rejected).sum(),
            started: self.started.clone(),
            dropped: self.dropped.clone(),
        }
    }

    pub fn queued(&self) -> Vec<TaskId> {
        let backlogs = self.lanes.iter().flat_map(|lane| &lane.backlog);
        backlogs.copied().collect()
    }

    /// The tasks of which one must start now. Among equals the choice is the pool's.
    pub fn candidates(&self) -> Vec<(LaneId, TaskId)> {
        let priority = |lane: LaneId| self.lanes[lane].settings.priority;
        let mut oldest: Vec<_> = (0..self.lanes.len())
            .filter(|&lane| self.may_start(lane))
            .filter_map(|lane| Some((lane, *self.lanes[lane].backlog.front()?)))
            .collect();
        if self.dropped.len() < ENDS_BEFORE_RELIEF {
            let highest = oldest.iter().map(|&(lane, _)| priority(lane)).max();
            oldest.retain(|&(lane, _)| Some(priority(lane)) == highest);
        }
        oldest
    }

    /// Returns whether the call succeeds.
    pub fn offer(&mut self, lane: LaneId, task: TaskId, applies_policy: bool) -> bool {
        let may_start = self.may_start(lane);
        let Lane {
            settings, backlog, ..
        } = &mut self.lanes[lane];
        if self.is_shut_down {
            return self.refuse(lane, task);
        }
        if may_start || backlog.len() < settings.capacity {
            backlog.push_back(task);
            return true;
        }
        match settings.policy {
            _ if !applies_policy => return self.refuse(lane, task),
            Policy::Reject => return self.refuse(lane, task),
            Policy::Discard => _ = self.refuse(lane, task),
            Policy::Spill => backlog.push_back(task),
            Policy::DropOldest => {
                let oldest = backlog.pop_front().unwrap();
                backlog.push_back(task);
                self.refuse(lane, oldest);
            }
        }
        true
    }

    pub fn start_oldest(&mut self, lane: LaneId) {
        let task = self.lanes[lane].backlog.pop_front().unwrap();
        self.running.push((lane, task));
        self.started.insert(task);
    }

    pub fn finish(&mut self, lane: LaneId, task: TaskId) {
        self.running.retain(|&other| other != (lane, task));
        self.lanes[lane].completed += 1;
        self.dropped.insert(task);
    }

    /// For a task that is cancelled or taken back.
    pub fn withdraw(&mut self, task: TaskId) {
        for lane in &mut self.lanes {
            lane.backlog.retain(|&other| other != task);
        }
        self.dropped.insert(task);
    }

    fn may_start(&self, lane: LaneId) -> bool {
        let own = self.running.iter().filter(|(other, _)| *other == lane);
        self.running.len() < self.size && own.count() < self.lanes[lane].settings.limit
    }

    fn refuse(&mut self, lane: LaneId, task: TaskId) -> bool {
        self.lanes[lane].rejected += 1;
        self.dropped.insert(task);
        false
    }
}
