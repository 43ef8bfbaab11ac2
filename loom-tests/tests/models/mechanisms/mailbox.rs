use super::{duel, publishes};
use crate::idle::mailbox::{Inbox, Mail, Mailbox, Mode, Status};
use crate::support::{Data, Search, race};
use crate::sys::{AtomicBool, Relaxed};
use crate::task::arena::SharedArena;
use crate::task::inline::Task;
use crate::task::runner::Runner;
use loom::thread;
use std::sync::Arc;

fn send(mailbox: &Mailbox, task: impl FnOnce() + Send + 'static) -> bool {
    let claim = mailbox.try_claim(Mode::Spinning);
    claim
        .map(|claim| claim.deliver(Task::from_closure(task, &SharedArena::default())))
        .is_some()
}

fn close_and_run(inbox: &mut Inbox<'_>) {
    if let Some(Mail::Task) = inbox.close() {
        inbox.run_task(&Runner::Holder);
    }
}

#[test]
fn a_task_is_run_if_its_claim_beat_the_close() {
    Search::EXHAUSTIVE.expect([(0, false), (1, true)], || {
        let runs = Data::default();
        let counted = runs.clone();
        let rest = |mailbox: &Mailbox| {
            let mut inbox = mailbox.occupy();
            inbox.open(Mode::Spinning);
            close_and_run(&mut inbox);
            runs.get()
        };
        duel(&Arc::new(Mailbox::new()), rest, move |mailbox| {
            send(mailbox, counted.task())
        })
    });
}

#[test]
fn a_task_is_read_before_the_next_is_written() {
    Search::EXHAUSTIVE.expect([1, 2], || {
        let (mailbox, runs) = (Arc::new(Mailbox::new()), Data::default());
        let mut inbox = mailbox.occupy();
        inbox.open(Mode::Spinning);
        assert!(send(&mailbox, runs.task()));
        let rest_twice = |_: &Mailbox| {
            close_and_run(&mut inbox);
            inbox.open(Mode::Spinning);
            close_and_run(&mut inbox);
        };
        let task = runs.task();
        duel(&mailbox, rest_twice, |mailbox| send(mailbox, task));
        runs.get()
    });
}

#[test]
fn an_idle_worker_has_published_its_work() {
    let open = |mailbox: &Mailbox| mailbox.occupy().open(Mode::Sleeping);
    publishes(Mailbox::new, open, |mailbox| {
        mailbox.status() == Status::Open(Mode::Sleeping)
    });
}

/// The worker writes, and then does `act`. An onlooker for whom `sees` is true reads.
fn worker_publishes(is_closed: bool, act: fn(Inbox<'_>), sees: fn(&Mailbox) -> bool) {
    Search::EXHAUSTIVE.expect([false, true], move || {
        let (mailbox, written) = (Arc::new(Mailbox::new()), Data::default());
        let mut inbox = mailbox.occupy();
        inbox.open(Mode::Spinning);
        if is_closed {
            assert!(inbox.close().is_none());
        }
        let (watched, read) = (Arc::clone(&mailbox), written.clone());
        race(|| {
            let onlooker = thread::spawn(move || sees(&watched) && read.get() == 1);
            written.bump();
            act(inbox);
            onlooker.join().unwrap()
        })
    });
}

#[test]
fn a_closed_mailbox_publishes_the_workers_exit() {
    let close = |mut inbox: Inbox<'_>| assert!(inbox.close().is_none());
    worker_publishes(false, close, |mailbox| mailbox.status() == Status::Busy);
}

#[test]
fn a_notified_worker_sees_why() {
    Search::EXHAUSTIVE.expect([false, true], || {
        let (mailbox, written) = (Arc::new(Mailbox::new()), Data::default());
        let mut inbox = mailbox.occupy();
        inbox.open(Mode::Spinning);
        let read = written.clone();
        let close = |_: &Mailbox| inbox.close() == Some(Mail::Search) && read.get() == 1;
        let (saw, notified) = duel(&mailbox, close, move |mailbox| {
            written.bump();
            mailbox.try_notify(Mode::Spinning)
        });
        assert_eq!(saw, notified);
        saw
    });
}

#[test]
fn a_vacant_mailbox_publishes_its_last_workers_work() {
    worker_publishes(
        true,
        |inbox| drop(inbox),
        |mailbox| mailbox.status() == Status::Vacant,
    );
}

#[test]
fn a_successor_sees_its_predecessors_work() {
    Search::EXHAUSTIVE.expect([false, true], || {
        // Tells that the mailbox is free, and orders nothing.
        let left = AtomicBool::new(false);
        let shared = Arc::new((Mailbox::new(), left, Data::default()));
        let inbox = shared.0.occupy();
        let leave = |(_, left, work): &(Mailbox, AtomicBool, Data)| {
            work.bump();
            drop(inbox);
            left.store(true, Relaxed);
        };
        let (_, succeeded) = duel(&shared, leave, |(mailbox, left, work)| {
            left.load(Relaxed) && (mailbox.occupy(), work.get()).1 == 1
        });
        succeeded
    });
}
