//! Random operations on random settings, checked against a sequential model.
//!
//! `MODEL_SEED` sets the first seed and `MODEL_CASES` the number of cases.

mod lanes;
mod sequential;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use handoff_pool::{JoinHandle, OnFull, Pool};

use crate::support::*;
use sequential::{Call, Model, Policy, Settings, TaskId, View};

const STEPS: usize = 60;

const POLICIES: [Policy; 4] = [
    Policy::Reject,
    Policy::DropOldest,
    Policy::Spill,
    Policy::Discard,
];

fn random_core_and_max(rng: &mut Rng) -> (usize, usize) {
    let max = rng.usize(1..=4);
    (rng.usize(..=max), max)
}

fn random_settings(rng: &mut Rng) -> Settings {
    let (core, max) = random_core_and_max(rng);
    let policy = rng.choice(POLICIES).unwrap();
    Settings {
        core,
        max,
        capacity: rng.usize(usize::from(policy == Policy::DropOldest)..=4),
        prestart: rng.bool(),
        grow_first: rng.bool(),
        policy,
    }
}

fn on_full(policy: Policy) -> OnFull {
    match policy {
        Policy::Reject => OnFull::Reject,
        Policy::DropOldest => OnFull::DropOldest,
        Policy::Spill => OnFull::Spill,
        Policy::Discard => OnFull::handler(drop),
    }
}

fn build(settings: &Settings) -> Pool {
    elastic(settings.core, settings.max, settings.capacity)
        .prestart(settings.prestart)
        .grow_first(settings.grow_first)
        .on_full(on_full(settings.policy))
        .build()
        .unwrap()
}

/// A pool and its model, driven in step.
struct Case {
    rng: Rng,
    pool: Pool,
    model: Model,
    /// One for each task, by its id.
    gates: Vec<Gate>,
    handles: BTreeMap<TaskId, JoinHandle<TaskId>>,
    drops: Log<TaskId>,
    dropped: BTreeSet<TaskId>,
    history: Log<String>,
}

impl Case {
    fn new(seed: u64, history: Log<String>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let settings = random_settings(&mut rng);
        history.push(format!("MODEL_SEED={seed}: {settings:?}"));
        Self {
            rng,
            pool: build(&settings),
            model: Model::new(settings),
            gates: Vec::new(),
            handles: BTreeMap::new(),
            drops: Log::new(),
            dropped: BTreeSet::new(),
            history,
        }
    }

    fn run(mut self) {
        for _ in 0..scaled(STEPS) {
            self.step();
            self.await_agreement();
        }
        while !self.model.running.is_empty() {
            self.finish();
            self.await_agreement();
        }
        let started = self.model.view().started;
        for (task, handle) in self.handles {
            assert_eq!(handle.join().ok(), started.get(&task).copied());
        }
    }

    fn step(&mut self) {
        match self.rng.u8(..100) {
            0..35 => self.offer(Call::Submit),
            35..45 => self.offer(Call::TrySubmit),
            45..52 => self.offer(Call::TryHandoff),
            52..80 => self.finish(),
            80..86 => self.cancel(),
            86..94 => self.resize(),
            94..99 => self.set_idle(),
            _ => self.shut_down(),
        }
    }

    fn offer(&mut self, call: Call) {
        if !self.model.predicts() {
            return;
        }
        let (id, gate) = (self.gates.len(), Gate::new());
        self.history.push(format!("{call:?} {id}"));
        self.gates.push(gate.clone());
        let capture = on_drop(self.drops.task(id));
        let task = move || {
            let _capture = capture;
            gate.pass();
            id
        };
        if self.model.may_miss_an_idle_worker() {
            self.hand_off_patiently(move || _ = task());
            return assert!(self.model.offer(Call::TryHandoff, id));
        }
        let mut keep = |handle| drop(self.handles.insert(id, handle));
        let accepted = match call {
            Call::Submit => self.pool.submit(task).map(&mut keep).is_ok(),
            Call::TrySubmit => self.pool.try_submit(task).map(&mut keep).is_ok(),
            Call::TryHandoff => self.pool.try_handoff(move || _ = task()).is_ok(),
        };
        assert_eq!(accepted, self.model.offer(call, id));
    }

    fn hand_off_patiently(&mut self, task: impl FnOnce() + Send + 'static) {
        let mut unsent = Some(task);
        eventually("the free worker takes the task", || {
            if let Err(rejected) = self.pool.try_handoff(unsent.take().unwrap()) {
                self.model.note_miss();
                unsent = Some(rejected.into_inner());
            }
            unsent.is_none()
        });
    }

    fn finish(&mut self) {
        if let Some(&task) = self.rng.choice(&self.model.running) {
            self.history.push(format!("finish {task}"));
            self.gates[task].open();
            self.model.finish(task);
        }
    }

    fn cancel(&mut self) {
        if let Some(task) = self.rng.choice(self.model.backlog.clone()) {
            self.history.push(format!("cancel {task}"));
            assert!(self.handles[&task].cancel());
            self.model.cancel(task);
        }
    }

    fn resize(&mut self) {
        if !self.model.is_shut_down() {
            let (core, max) = random_core_and_max(&mut self.rng);
            self.history.push(format!("resize {core} {max}"));
            self.pool.resize(core, max).unwrap();
            self.model.resize(core, max, self.pool.stats().threads);
        }
    }

    fn set_idle(&mut self) {
        let idle = self.rng.choice(STRATEGIES).unwrap();
        self.history.push(format!("{idle:?}"));
        self.pool.set_idle(idle);
    }

    fn shut_down(&mut self) {
        if self.rng.bool() {
            self.history.push("shutdown".into());
            self.pool.shutdown();
            self.model.shutdown();
        } else {
            self.history.push("shutdown_now".into());
            assert_eq!(self.pool.shutdown_now().len(), self.model.backlog.len());
            self.model.shutdown_now();
        }
    }

    fn view(&mut self) -> View {
        for task in self.drops.take() {
            assert!(self.dropped.insert(task), "task {task} was dropped twice");
        }
        let stats = self.pool.stats();
        let has_started = |&task: &TaskId| self.gates[task].arrivals() == 1;
        View {
            threads: stats.threads,
            idle_threads: stats.idle_threads,
            queued: stats.queued,
            completed: stats.completed,
            rejected: stats.rejected,
            started: (0..self.gates.len()).filter(has_started).collect(),
            dropped: self.dropped.clone(),
        }
    }

    fn await_agreement(&mut self) {
        let expected = self.model.view();
        if !comes_true(|| self.view() == expected) {
            panic!("the pool: {:?}\nthe model: {expected:?}", self.view());
        }
        if self.model.running.is_empty() {
            self.pool.wait_idle();
            self.model.note_wait_idle();
        }
    }
}

/// Runs each case under the watchdog, and prints its history if it fails.
fn for_each_seed(case: fn(u64, Log<String>)) {
    let first = env_number("MODEL_SEED").unwrap_or(0);
    let cases = env_number("MODEL_CASES").unwrap_or(scaled(200) as u64);
    for seed in first..first + cases {
        let history = Log::new();
        let _explain = on_drop(|| {
            if std::thread::panicking() {
                eprintln!("{}", history.take().join(", "));
            }
        });
        let history = history.clone();
        watched(move || case(seed, history));
    }
}

#[test]
fn the_pool_behaves_like_its_sequential_model() {
    for_each_seed(|seed, history| Case::new(seed, history).run());
}
