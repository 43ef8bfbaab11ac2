//! The same for a pool with lanes, whose tasks also submit.

mod sequential;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Sender};

use fastrand::Rng;
use handoff_pool::{JoinHandle, Pool, Priority, Submitter};

use super::sequential::{TaskId, View};
use super::{POLICIES, STEPS, for_each_seed, on_full};
use crate::support::*;
use sequential::{LaneId, Model, Settings};

const MOST_THREADS: usize = 4;

/// Something for a running task to do. It ends when its sender is dropped.
type Errand = Box<dyn FnOnce() + Send>;

fn random_lane(rng: &mut Rng) -> Settings {
    let priorities = [Priority::High, Priority::Normal, Priority::Low];
    Settings {
        priority: rng.choice(priorities).unwrap(),
        capacity: rng.usize(1..=3),
        limit: rng.choice([1, 2, usize::MAX]).unwrap(),
        policy: rng.choice(POLICIES).unwrap(),
    }
}

/// Some have a `max_wait` that never passes, for the other paths that it takes.
fn build(size: usize, lanes: &[Settings], rng: &mut Rng) -> (Pool, Vec<Submitter>) {
    let mut pool = fixed(size, lanes[0].capacity)
        .on_full(on_full(lanes[0].policy))
        .idle(rng.choice(STRATEGIES).unwrap());
    if rng.bool() {
        pool = pool.max_wait(10 * PATIENCE);
    }
    let pool = pool.build().unwrap();
    let mut submitters = vec![pool.submitter()];
    for settings in &lanes[1..] {
        let mut lane = (pool.lane().priority(settings.priority))
            .queue_capacity(settings.capacity)
            .max_running(settings.limit)
            .on_full(on_full(settings.policy));
        if rng.bool() {
            lane = lane.max_wait(10 * PATIENCE);
        }
        submitters.push(lane.build().unwrap());
    }
    (pool, submitters)
}

/// A pool and its model, driven in step.
struct Case {
    /// One for each task that has yet to be told to finish. They go first, or the pool couldn't.
    errands: BTreeMap<TaskId, Sender<Errand>>,
    pool: Pool,
    lanes: Vec<Submitter>,
    model: Model,
    rng: Rng,
    offers: usize,
    handles: BTreeMap<TaskId, JoinHandle<TaskId>>,
    starts: Log<TaskId>,
    started: BTreeSet<TaskId>,
    drops: Log<TaskId>,
    dropped: BTreeSet<TaskId>,
    history: Log<String>,
}

impl Case {
    fn new(seed: u64, history: Log<String>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let size = rng.usize(1..=MOST_THREADS);
        let mut settings = Vec::from_iter((0..rng.usize(2..=4)).map(|_| random_lane(&mut rng)));
        (settings[0].priority, settings[0].limit) = (Priority::Normal, usize::MAX);
        history.push(format!("MODEL_SEED={seed}: {size} threads, {settings:?}"));
        let (pool, lanes) = build(size, &settings, &mut rng);
        Self {
            errands: BTreeMap::new(),
            pool,
            lanes,
            model: Model::new(size, &settings),
            rng,
            offers: 0,
            handles: BTreeMap::new(),
            starts: Log::new(),
            started: BTreeSet::new(),
            drops: Log::new(),
            dropped: BTreeSet::new(),
            history,
        }
    }

    fn run(mut self) {
        for _ in 0..scaled(STEPS) {
            match self.rng.u8(..100) {
                0..55 => self.offer(),
                55..85 => self.finish(),
                85..92 => self.cancel(),
                92..99 => self.resize(),
                _ => self.shut_down(),
            }
            self.await_agreement();
        }
        while !self.model.running.is_empty() {
            self.finish();
            self.await_agreement();
        }
        self.lanes.iter().rev().for_each(Submitter::wait_idle);
        for (task, handle) in self.handles {
            assert_eq!(handle.join().ok(), self.started.get(&task).copied());
        }
    }

    fn offer(&mut self) {
        let (id, lane) = (self.offers, self.rng.usize(..self.lanes.len()));
        self.offers += 1;
        let applies_policy = self.rng.u8(..4) > 0;
        let (task, submitter) = (self.task(id), self.lanes[lane].clone());
        let (send_handle, handle) = mpsc::channel();
        let submit = move || {
            let outcome = match applies_policy {
                true => submitter.submit(task),
                false => submitter.try_submit(task),
            };
            send_handle.send(outcome.ok()).unwrap();
        };

        let parent = self.rng.choice(&self.model.running);
        let parent = parent.filter(|_| self.rng.u8(..3) == 0);
        self.history.push(format!(
            "offer {id} to {lane} from {parent:?}, policy {applies_policy}"
        ));
        match parent {
            Some((_, parent)) => self.errands[parent].send(Box::new(submit)).unwrap(),
            None => submit(),
        }
        let handle = handle.recv().unwrap();
        assert_eq!(handle.is_some(), self.model.offer(lane, id, applies_policy));
        self.handles.extend(handle.map(|handle| (id, handle)));
    }

    fn task(&mut self, id: TaskId) -> impl FnOnce() -> TaskId + Send + use<> {
        let (send_errand, errands) = mpsc::channel::<Errand>();
        self.errands.insert(id, send_errand);
        let (start, capture) = (self.starts.task(id), on_drop(self.drops.task(id)));
        move || {
            let _capture = capture;
            start();
            errands.into_iter().for_each(|errand| errand());
            id
        }
    }

    fn finish(&mut self) {
        if let Some(&(lane, task)) = self.rng.choice(&self.model.running) {
            self.history.push(format!("finish {task}"));
            self.errands.remove(&task);
            self.model.finish(lane, task);
        }
    }

    fn cancel(&mut self) {
        if let Some(task) = self.rng.choice(self.model.queued()) {
            self.history.push(format!("cancel {task}"));
            assert!(self.handles[&task].cancel());
            self.model.withdraw(task);
        }
    }

    /// It grows by one worker at most, so that tasks start one at a time.
    fn resize(&mut self) {
        if !self.model.is_shut_down {
            let size = self.rng.usize(1..=MOST_THREADS.min(self.model.size + 1));
            self.history.push(format!("resize {size}"));
            self.pool.resize(size, size).unwrap();
            self.model.size = size;
        }
    }

    fn shut_down(&mut self) {
        self.model.is_shut_down = true;
        if self.rng.bool() {
            self.history.push("shutdown".into());
            return self.pool.shutdown();
        }
        self.history.push("shutdown_now".into());
        let queued = self.model.queued();
        assert_eq!(self.pool.shutdown_now().len(), queued.len());
        queued
            .into_iter()
            .for_each(|task| self.model.withdraw(task));
    }

    fn read_logs(&mut self) {
        self.started.extend(self.starts.take());
        for task in self.drops.take() {
            assert!(self.dropped.insert(task), "task {task} was dropped twice");
        }
    }

    fn view(&mut self, lane: LaneId) -> View {
        self.read_logs();
        let stats = self.lanes[lane].stats();
        View {
            threads: stats.threads,
            idle_threads: stats.idle_threads,
            queued: stats.queued,
            completed: stats.completed,
            rejected: stats.rejected,
            started: self.started.clone(),
            dropped: self.dropped.clone(),
        }
    }

    fn await_agreement(&mut self) {
        let candidates = self.model.candidates();
        if !candidates.is_empty() {
            let mut chosen = None;
            eventually(&format!("one of {candidates:?} starts"), || {
                self.read_logs();
                chosen = (candidates.iter()).find(|(_, task)| self.started.contains(task));
                chosen.is_some()
            });
            self.model.start_oldest(chosen.unwrap().0);
            return self.await_agreement();
        }
        for lane in 0..self.lanes.len() {
            let expected = self.model.view(lane);
            if !comes_true(|| self.view(lane) == expected) {
                panic!(
                    "lane {lane}: {:?}\nthe model: {expected:?}",
                    self.view(lane)
                );
            }
        }
    }
}

#[test]
fn lanes_behave_like_their_sequential_model() {
    for_each_seed(|seed, history| Case::new(seed, history).run());
}
