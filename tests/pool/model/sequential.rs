//! What a pool should do, written as if there were no threads.

use std::collections::{BTreeSet, VecDeque};

pub type TaskId = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Reject,
    DropOldest,
    Spill,
    /// A handler that drops the task.
    Discard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Submit,
    TrySubmit,
    TryHandoff,
}

/// Everything that can be seen from outside once the pool has settled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub threads: usize,
    pub idle_threads: usize,
    pub queued: usize,
    pub completed: u64,
    pub rejected: u64,
    pub started: BTreeSet<TaskId>,
    /// Tasks whose captures have been dropped, whether they ran or not.
    pub dropped: BTreeSet<TaskId>,
}

#[derive(Debug)]
pub struct Settings {
    pub core: usize,
    pub max: usize,
    pub capacity: usize,
    pub prestart: bool,
    pub grow_first: bool,
    pub policy: Policy,
}

/// Tasks run until they are told to finish, and workers never time out.
#[derive(Debug)]
pub struct Model {
    pub settings: Settings,
    pub running: Vec<TaskId>,
    pub backlog: VecDeque<TaskId>,
    shut_down: bool,
    /// No worker has become free since the pool was last wholly idle.
    rested: bool,
    view: View,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        let threads = if settings.prestart { settings.core } else { 0 };
        Self {
            settings,
            running: Vec::new(),
            backlog: VecDeque::new(),
            shut_down: false,
            rested: true,
            view: View {
                threads,
                ..View::default()
            },
        }
    }

    pub fn view(&self) -> View {
        View {
            idle_threads: self.view.threads - self.running.len(),
            queued: self.backlog.len(),
            ..self.view.clone()
        }
    }

    pub fn is_shut_down(&self) -> bool {
        self.shut_down
    }

    /// While tasks are spilled, the pool may choose when to use a raised max.
    pub fn predicts(&self) -> bool {
        self.backlog.len() <= self.settings.capacity || self.view.threads >= self.settings.max
    }

    /// Admission is exact only after `wait_idle`. At other times a worker that
    /// has just become free may count as busy for a moment.
    pub fn may_miss_an_idle_worker(&self) -> bool {
        !self.rested && self.running.len() < self.view.threads
    }

    pub fn note_miss(&mut self) {
        self.view.rejected += 1;
    }

    pub fn note_wait_idle(&mut self) {
        self.rested = true;
    }

    /// Returns whether the call succeeds.
    pub fn offer(&mut self, call: Call, task: TaskId) -> bool {
        let Settings {
            core,
            max,
            capacity,
            grow_first,
            ..
        } = self.settings;
        let threads = self.view.threads;
        let eager_limit = if grow_first { max } else { core.max(1) };
        if self.shut_down {
            return self.refuse(task);
        } else if self.running.len() < threads {
            self.start(task);
        } else if call == Call::TryHandoff {
            return self.refuse(task);
        } else if threads < eager_limit {
            self.grow_with(task);
        } else if self.backlog.len() < capacity {
            self.backlog.push_back(task);
        } else if threads < max {
            self.grow_with(task);
        } else if call == Call::TrySubmit {
            return self.refuse(task);
        } else {
            return self.apply_policy(task);
        }
        true
    }

    pub fn finish(&mut self, task: TaskId) {
        self.running.retain(|&other| other != task);
        self.view.completed += 1;
        self.view.dropped.insert(task);
        self.settle();
    }

    /// The task's room is free at once.
    pub fn cancel(&mut self, task: TaskId) {
        self.backlog.retain(|&other| other != task);
        self.view.dropped.insert(task);
    }

    /// How eagerly a resize starts workers is the pool's choice within bounds,
    /// so the model checks the count that it chose and adopts it.
    pub fn resize(&mut self, core: usize, max: usize, threads_after: usize) {
        (self.settings.core, self.settings.max) = (core, max);
        if self.view.threads < max {
            let wanted = core.min(self.running.len() + self.backlog.len());
            assert!(
                (wanted.max(self.view.threads)..=max).contains(&threads_after),
                "{threads_after} threads"
            );
            self.view.threads = threads_after;
        }
        self.settle();
    }

    pub fn shutdown(&mut self) {
        self.shut_down = true;
        self.settle();
    }

    pub fn shutdown_now(&mut self) {
        self.view.dropped.extend(self.backlog.drain(..));
        self.shutdown();
    }

    fn apply_policy(&mut self, task: TaskId) -> bool {
        match self.settings.policy {
            Policy::Reject => return self.refuse(task),
            Policy::Discard => _ = self.refuse(task),
            Policy::DropOldest => {
                let oldest = self.backlog.pop_front().unwrap();
                self.refuse(oldest);
                self.backlog.push_back(task);
            }
            Policy::Spill => self.backlog.push_back(task),
        }
        true
    }

    fn refuse(&mut self, task: TaskId) -> bool {
        self.view.rejected += 1;
        self.view.dropped.insert(task);
        false
    }

    fn grow_with(&mut self, task: TaskId) {
        self.view.threads += 1;
        self.start(task);
    }

    fn start(&mut self, task: TaskId) {
        self.running.push(task);
        self.view.started.insert(task);
    }

    /// Free workers leave if they are above max, take a task, or leave on shutdown.
    fn settle(&mut self) {
        self.rested = false;
        self.view.threads = self
            .view
            .threads
            .min(self.settings.max.max(self.running.len()));
        while self.running.len() < self.view.threads {
            let Some(task) = self.backlog.pop_front() else {
                break;
            };
            self.start(task);
        }
        if self.shut_down {
            self.view.threads = self.running.len();
        }
    }
}
