//! A worker's life: take a task from the queues or the mailbox, run it, and exit when it is spare.

use super::alarm::{self, Watch};
use super::idle_period::IdlePeriod;
use super::lane::Target;
use super::pacer::Pacer;
use super::settings::ThreadHook;
use super::{Scheduler, context, notify, termination, vacancy};
use crate::idle::mailbox::{Inbox, Mail, Mode};
use crate::idle::searchers::Role;
use crate::idle::workers::Slot;
use crate::lifecycle::control::Snapshot;
use crate::queue::run_queue::Turns;
use crate::sync::spin;
use crate::sys::Instant;
use crate::task::inline::Task;
use crate::task::runner::{OnWorker, Origin, Runner};
use crate::tuning::Flood;
use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ThreadKind {
    Own,
    /// Somebody else's, for want of any other. It runs no thread hooks, and never idles.
    Borrowed,
}

/// One worker's private state.
struct WorkerLoop<'a> {
    pool: &'a Arc<Scheduler>,
    slot: &'a Slot,
    inbox: Inbox<'a>,
    on_worker: &'a OnWorker<'a>,
    kind: ThreadKind,
    /// Whether the pool's count of searchers includes this worker.
    is_searching: bool,
    turns: Turns,
    flood: Flood,
    pacer: Pacer<'a>,
    watch: Watch<'a>,
}

/// Runs a worker from its first task until it has begun its exit.
pub(super) fn run(pool: &Arc<Scheduler>, index: usize, kind: ThreadKind, first_task: Option<Task>) {
    let slot = pool.idle.slot(index);
    let on_worker = &OnWorker::new(&pool.settings.hooks, slot.metrics(), slot.finishing());
    let runner = Runner::Worker(
        on_worker,
        Origin {
            dead: pool.inlet.queue.dead(),
            observer: None,
        },
    );
    let mut worker = WorkerLoop {
        pool,
        slot,
        inbox: slot.occupy(),
        on_worker,
        kind,
        is_searching: false,
        turns: Turns::default(),
        flood: Flood::default(),
        pacer: Pacer::new(pool, index),
        watch: Watch::new(pool, index),
    };
    let run_hook = |hook: &Option<ThreadHook>| {
        if let (Some(hook), ThreadKind::Own) = (hook, kind) {
            pool.settings.hooks.panics.contain(|| hook(index));
        }
    };

    pool.thread_counts
        .note_workers(pool.control.load().workers());
    run_hook(&pool.settings.on_thread_start);
    if let Some(task) = first_task {
        task.run_as(&runner);
    }
    while worker.step(&runner).is_continue() {}
    worker.pacer.stop_spinning();
    // Step X1.
    worker.end_search();
    on_worker.end_finishing();
    // Step X2. What its last task queued may have been left to this worker.
    notify::notify_one(pool);
    // Step X3.
    context::go_off_duty();
    run_hook(&pool.settings.on_thread_stop);
}

impl WorkerLoop<'_> {
    /// Runs a queued task, or else waits for mail. Breaks once the worker has begun its exit.
    #[inline]
    fn step(&mut self, runner: &Runner<'_>) -> ControlFlow<()> {
        let pool = self.pool;
        let control = pool.control.load();
        let is_in_excess = |control: Snapshot| control.excess() > 0;
        // Step W1.
        if is_in_excess(control) && pool.control.try_begin_exit(is_in_excess) {
            return Break(());
        }

        if let Some(time) = self.watch.time_to_ring() {
            self.ring(time);
        }

        let racers = control.workers().min(pool.settings.worker_cpus);
        let permit = pool.throttle.try_enter(racers, self.slot.index());
        let task = pool.run_queue.pop(pool.own_queue(control), &mut self.turns);
        drop(permit);
        // Step W2.
        if let Some(task) = task {
            self.on_worker.note_queued_task();
            // Step W3.
            self.end_search();
            self.on_worker.end_finishing();
            // A lane's submitter may be waiting for the turn in hand, so no waker runs before that.
            // Step W4.
            if !self.turns.was_scheduled() {
                vacancy::room_made(Target::own(pool));
            }
            // Step W5.
            task.run_as(runner);
            return Continue(());
        }

        // `control` was read before the queues, so a sealed pool has nothing more to come.
        let is_done = control.is_sealed() || self.kind == ThreadKind::Borrowed;
        // Step W6.
        if is_done && pool.control.try_begin_exit(|_| true) {
            return Break(());
        }

        let mail = match self.flood.ran_dry(self.on_worker.take_queued_tasks()) {
            Some(time) => self.keep_searching(time),
            None => self.go_idle()?,
        };
        if let Some(mail) = mail {
            self.take(mail, runner);
        }
        Continue(())
    }

    /// A searcher stays one for a single timer of the pool's own, which it then takes from the queue
    /// with nobody else woken.
    #[cold]
    fn ring(&mut self, time: Instant) {
        let pool = self.pool;
        let mut before_delay = || {
            self.end_search();
            self.on_worker.end_finishing();
        };
        // The wake may start a thread, and a spawner is user code.
        if pool.control.load().headroom() > 0 {
            before_delay();
        }
        alarm::with_bell(pool, |bell| bell.ring(time, &mut before_delay));
    }

    /// In a flood, lets the submitter get ahead for `time`, reading nothing that it writes. Only a
    /// task that can't wait in the queue claims the worker meanwhile.
    fn keep_searching(&mut self, time: Duration) -> Option<Mail> {
        self.begin_search();
        self.inbox.open(Mode::Searching);
        self.on_worker.end_finishing();
        let mut mail = None;
        if self.pacer.try_start_spinning() {
            let (inbox, quiescence) = (&mut self.inbox, &self.pool.quiescence);
            spin::for_time(time, || {
                mail = inbox.poll();
                // `wait_idle` means that the flood is over.
                (mail.is_some() || quiescence.pending().is_some()).then_some(())
            });
        } else {
            // The submitter may be waiting for this CPU.
            spin::give_way(|| true);
        }
        let mail = mail.or_else(|| self.inbox.close());
        self.pacer.stop_spinning();
        // Whoever delivered a task has counted the worker as waking instead.
        self.is_searching = mail.is_none();
        mail
    }

    /// Lists the worker, and waits. Continues with no mail if it should look at the queues again.
    #[inline]
    fn go_idle(&mut self) -> ControlFlow<(), Option<Mail>> {
        let (pool, own_lane) = (self.pool, Target::own(self.pool));
        // Step W7.
        if pool.inlet.room.is_in_use() || pool.revisits.due() != Instant::NEVER {
            self.call_waiters();
        }

        let mode = self.pacer.opening_mode(self.inbox.take_yielded_to());
        if mode == Mode::Sleeping {
            self.watch.note_sleep();
        }
        self.inbox.advertise_cpu(self.pacer.cpu());
        // Step W8.
        pool.idle.list(self.slot, &mut self.inbox, mode);
        // Step W9.
        if mem::take(&mut self.is_searching) {
            pool.searchers.remove(Role::Searching);
        }
        self.on_worker.end_finishing();

        // Step W10. Whoever acted before the listing did not see this worker.
        if pool.has_work(pool.control.load()) || vacancy::needs_worker(own_lane) {
            return Continue(self.resume());
        }
        // Step W11. Nor did a thread that waits for the pool to be idle.
        termination::check_idle(pool);

        // A worker that has been woken may be waiting for this CPU, and a dense stream of tasks would
        // never let it in.
        if mode == Mode::Spinning && pool.searchers.count() > 0 {
            spin::give_way(|| true);
        }
        let period = IdlePeriod {
            pool,
            slot: self.slot,
            inbox: &mut self.inbox,
            pacer: &mut self.pacer,
            watch: &mut self.watch,
        };
        let mail = period.wait()?;
        self.pacer.stop_spinning();
        if mail == Some(Mail::Search) && self.pacer.was_woken() {
            self.flood.woken();
        }
        Continue(mail.or_else(|| self.resume()))
    }

    /// Comes before the listing, because a waker may not run on a worker that can be claimed.
    #[cold]
    fn call_waiters(&mut self) {
        self.end_search();
        self.on_worker.end_finishing();
        if self.pool.revisits.due().has_passed() {
            vacancy::revisit(self.pool);
        }
        if self.pool.inlet.room.is_in_use() && vacancy::offer_worker(Target::own(self.pool)) {
            // A waiter that misses the offer waits for a searcher, and then claims it.
            self.begin_search();
            self.pool.inlet.room.set_offer(false);
        }
    }

    /// Stops being idle, as a searcher, with whatever a submitter has sent meanwhile.
    #[cold]
    fn resume(&mut self) -> Option<Mail> {
        self.pacer.stop_spinning();
        // Guard G9.
        self.begin_search();
        self.inbox.close()
    }

    #[inline]
    fn take(&mut self, mail: Mail, runner: &Runner<'_>) {
        match mail {
            Mail::Task => {}
            Mail::TaskAndWake => notify::search_ended(self.pool, Role::Waking),
            Mail::Search => {
                // Its notifier has counted the worker, which may have counted itself too.
                // Guard G9.
                if mem::replace(&mut self.is_searching, true) {
                    self.pool.searchers.remove(Role::Searching);
                }
                return;
            }
        }
        self.end_search();
        self.flood.took_hand_off();
        self.slot.metrics().handed_off.bump();
        self.inbox.run_task(runner);
    }

    fn begin_search(&mut self) {
        if !mem::replace(&mut self.is_searching, true) {
            self.pool.searchers.add(Role::Searching);
        }
    }

    #[inline]
    fn end_search(&mut self) {
        if mem::take(&mut self.is_searching) {
            notify::search_ended(self.pool, Role::Searching);
        }
        self.watch.hand_over(self.on_worker);
    }
}
