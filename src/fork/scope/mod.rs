//! Scopes: any number of borrowing tasks, which the owner and its helpers run.

mod in_order;
mod job;
mod ring;
mod shards;

pub(crate) use in_order::InOrder;

use super::panics::{PanicKey, Panics};
use super::team::{Borrowed, Gate, Lease, Team, Turn, spin};
use crate::sched::Executor;
use crate::sys::{Instant, Payload, catch_panic};
use crate::task::arena::Arena;
use crate::task::cell::{EmptyCell, Failure, JoinSide};
use crate::task::hooks::PanicSink;
use crate::task::runner::Runner;
use job::ScopedJob;
use shards::{ShardId, Shards};
use std::cell::Cell;
use std::marker::PhantomData;

/// A scope, as the thread that opened it holds it.
pub(crate) struct Owner {
    lease: Lease<Gate>,
    state: State,
    has_lent_tasks: Cell<bool>,
}

struct State {
    shards: Shards,
    /// Each until somebody joins its task.
    panics: Panics,
}

/// A scope, as its body and its tasks see it.
#[derive(Clone, Copy)]
pub(crate) struct Tasks<'scope> {
    team: Team<'scope>,
    state: &'scope State,
    /// If `'scope` could shrink, a task could borrow from the body's locals.
    invariant: PhantomData<&'scope mut &'scope ()>,
}

impl Owner {
    #[inline(never)]
    pub(crate) fn new(executor: &Executor) -> Self {
        Self {
            lease: Lease::new(executor),
            state: State {
                shards: Shards::new(),
                panics: Panics::default(),
            },
            has_lent_tasks: Cell::new(false),
        }
    }

    /// The way to spawn. It may be called once, and what it returns must be given to
    /// [`run`](Self::run).
    #[inline]
    pub(crate) fn tasks<'scope>(&'scope self, executor: &'scope Executor) -> Tasks<'scope> {
        // With two lifetimes over one set of shards, the longer could run the shorter's jobs.
        assert!(!self.has_lent_tasks.replace(true), "an owner has one scope");
        Tasks {
            team: self.lease.team(executor),
            state: &self.state,
            invariant: PhantomData,
        }
    }

    /// Runs `body` and every task. Then it resumes a panic of `body`, or else the first that nobody
    /// joined.
    #[inline]
    pub(crate) fn run<R>(&self, tasks: &Tasks<'_>, body: impl FnOnce() -> R) -> R {
        let executor = tasks.executor();
        match self.lease.share(executor, tasks, body) {
            Ok(result) if self.state.panics.is_empty() => result,
            outcome => self.state.panics.resume(outcome, executor.panics()),
        }
    }
}

impl Drop for Owner {
    #[inline(never)]
    fn drop(&mut self) {
        self.state.shards.recycle();
    }
}

impl<'scope> Tasks<'scope> {
    #[inline]
    fn executor(&self) -> &'scope Executor {
        self.team.executor
    }

    #[inline]
    fn own_shard(&self) -> ShardId {
        ShardId::of(self.executor().worker_index())
    }

    pub(crate) fn waiting(&self) -> usize {
        self.state.shards.len()
    }

    #[inline]
    pub(crate) fn spawn<F, T>(&'scope self, f: F) -> Spawned<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        self.spawn_in(self.own_shard(), f)
    }

    #[inline]
    fn spawn_in<F, T>(&'scope self, shard: ShardId, f: F) -> Spawned<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let panics = &self.state.panics;
        // The scope keeps the panic, so that it resumes whatever becomes of the handle.
        let caught = move || catch_panic(f).map_err(|payload| panics.keep(payload));
        let make = |arena: &mut Arena| {
            let (runnable, cell) = EmptyCell::new(PanicSink::default(), Some(arena)).hold(caught);
            // SAFETY: the task borrows for `'scope`. A job leaves its shard only through the owner's
            // one `Tasks` or a `Spawned`, which last no longer, and shards with jobs are never reused.
            (unsafe { ScopedJob::new(runnable) }, cell)
        };
        let (cell, was_empty) = self.state.shards.push(shard, make);
        // Behind other jobs, the shard's lock shows this one to whoever takes those.
        let limit = self.executor().max_running();
        if was_empty || self.team.is_short_of_help(limit) {
            self.team.call(1, limit);
        }
        Spawned {
            cell,
            state: self.state,
            executor: self.executor(),
            shard,
        }
    }

    /// Each waiting job may be what a running one is blocked on, so each could use a thread.
    fn call_for_the_rest(&self) {
        let waiting = self.waiting();
        if waiting > 0 {
            self.team.call(waiting, self.executor().max_running());
        }
    }
}

impl State {
    #[inline]
    fn run(&self, job: ScopedJob) {
        if let Err(payload) = catch_panic(|| job.run()) {
            self.panics.keep(payload);
        }
    }

    /// Frees the jobs that their handles have run or cancelled, if there may be many.
    fn sweep(&self, shard: ShardId) {
        for spent in self.shards.sweep(shard) {
            self.run(spent);
        }
    }
}

impl Borrowed for Tasks<'_> {
    fn is_loop(&self) -> bool {
        // Like any other tasks, these start as soon as a worker is free.
        false
    }

    fn has_work(&self) -> bool {
        self.waiting() > 0
    }

    fn take_part(&self, turn: Option<&Turn<'_>>) -> bool {
        let (shards, own) = (&self.state.shards, self.own_shard());
        // A helper has used up a request, which may have stood for more jobs than one.
        let mut owes_a_call = turn.is_some();
        let mut has_worked = false;
        loop {
            let job = match shards.pop(own) {
                Some(job) => job,
                None => {
                    let Some(job) = shards.steal(own) else {
                        return has_worked;
                    };
                    // Those that moved were in no shard for a moment, so others may have left.
                    owes_a_call = true;
                    job
                }
            };
            if std::mem::take(&mut owes_a_call) {
                self.call_for_the_rest();
            }
            self.state.run(job);
            has_worked = true;
            if turn.is_some_and(Turn::is_over) {
                return true;
            }
        }
    }
}

/// The way to a scoped task's result.
pub(crate) struct Spawned<'scope, T> {
    cell: JoinSide<'scope, Result<T, PanicKey>>,
    state: &'scope State,
    executor: &'scope Executor,
    shard: ShardId,
}

impl<T> Spawned<'_, T> {
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.cell.latch().is_set()
    }

    /// Drops the task, unless it has started.
    fn cancel(&self) {
        if self.cell.abort(Failure::Cancelled, &|| ()) {
            self.state.sweep(self.shard);
        }
    }

    /// Waits for the task's result or its panic, and runs the task here if it has not started.
    #[inline]
    pub(crate) fn join(mut self) -> Result<T, Payload> {
        if self.cell.is_queued() {
            self.cell.run_in_place(&Runner::Holder, &|| ());
            self.state.sweep(self.shard);
        }
        if !self.is_finished() && !spin(self.executor, || self.is_finished()) {
            self.cell.latch().wait_until(Instant::NEVER);
        }
        let Some(Ok(outcome)) = self.cell.take_outcome() else {
            unreachable!("a scoped task keeps its own panic, and a cancelled one is not joined")
        };
        outcome.map_err(|key| self.state.panics.claim(key))
    }
}
