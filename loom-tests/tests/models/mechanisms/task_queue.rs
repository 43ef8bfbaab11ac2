//! The ring and its overflow list, between which tasks move both ways.

use super::duel;
use crate::queue::task_queue::{Limit, TaskQueue};
use crate::support::Search;
use crate::sys::{AtomicBool, Relaxed, SeqCst, fence};
use crate::task::arena::SharedArena;
use crate::task::inline::Task;
use std::iter;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A queue of numbers.
struct Numbers {
    queue: TaskQueue,
    /// Stands for whatever the other side of a fence writes.
    flag: AtomicBool,
    last_run: Arc<Mutex<usize>>,
}

/// Each kind takes its own path. Nothing ever expires.
#[derive(Clone, Copy)]
enum Kind {
    Plain,
    Expiring,
}

impl Numbers {
    /// Holds the numbers below `len`.
    fn new(kind: Kind, capacity: usize, len: usize) -> Arc<Self> {
        let max_wait = matches!(kind, Kind::Expiring).then_some(Duration::from_secs(1));
        let numbers = Self {
            queue: TaskQueue::with_times(capacity, false, max_wait),
            flag: AtomicBool::new(false),
            last_run: Arc::default(),
        };
        (0..len).for_each(|number| assert!(numbers.push(number, Limit::None)));
        Arc::new(numbers)
    }

    fn push(&self, number: usize, limit: Limit) -> bool {
        let last_run = Arc::clone(&self.last_run);
        let task = move || *last_run.lock().unwrap() = number;
        let task = Task::from_closure(task, &SharedArena::default());
        self.queue.push(task, limit).is_ok()
    }

    fn read(&self, task: Task) -> usize {
        task.run();
        *self.last_run.lock().unwrap()
    }

    fn pop(&self) -> Option<usize> {
        self.queue.pop_task().map(|task| self.read(task))
    }

    fn withdraw(&self) -> Option<usize> {
        let task = self.queue.withdraw_oldest(&mut Vec::new())?;
        Some(self.read(task))
    }

    fn drain(&self) -> Vec<usize> {
        iter::from_fn(|| self.pop()).collect()
    }

    fn raise_flag(&self) {
        self.flag.store(true, Relaxed);
        fence(SeqCst);
    }

    fn move_ring_to_list(&self) {
        assert!(self.queue.take_expired().is_empty());
    }
}

/// The ring has run empty, so the next pop takes 1 from the list and moves 2 to the ring.
fn about_to_refill() -> Arc<Numbers> {
    let numbers = Numbers::new(Kind::Plain, 1, 3);
    assert_eq!(numbers.pop(), Some(0));
    numbers
}

#[test]
fn a_refill_hides_no_task_from_a_pop() {
    for take in [Numbers::pop, Numbers::withdraw] {
        Search::EXHAUSTIVE.expect([(Some(1), Some(2)), (Some(2), Some(1))], move || {
            duel(&about_to_refill(), take, Numbers::pop)
        });
    }
}

#[test]
fn a_refill_never_makes_the_queue_look_empty() {
    Search::EXHAUSTIVE.expect([false], || {
        duel(
            &about_to_refill(),
            |numbers| numbers.queue.is_empty(),
            Numbers::pop,
        )
        .0
    });
}

#[test]
fn a_push_does_not_overtake_a_refill() {
    Search::preempting(3).check(|| {
        let numbers = about_to_refill();
        duel(
            &numbers,
            |numbers| numbers.push(3, Limit::None),
            Numbers::pop,
        );
        assert_eq!(numbers.drain(), [2, 3]);
    });
}

#[test]
fn a_pop_keeps_the_order_of_pushes_that_overflow() {
    for kind in [Kind::Plain, Kind::Expiring] {
        Search::preempting(2).check(move || {
            let numbers = Numbers::new(kind, 1, 0);
            let push =
                |numbers: &Numbers| [0, 1, 2].map(|number| numbers.push(number, Limit::None));
            let (first, _) = duel(&numbers, Numbers::pop, push);
            assert!(first.into_iter().chain(numbers.drain()).eq(0..3));
        });
    }
}

#[test]
fn a_push_and_a_worker_that_goes_idle_do_not_miss_each_other() {
    for (kind, capacity) in [(Kind::Plain, 0), (Kind::Plain, 1), (Kind::Expiring, 1)] {
        Search::preempting(3).check(move || {
            let push =
                |numbers: &Numbers| numbers.push(0, Limit::None) && numbers.flag.load(Relaxed);
            let go_idle = |numbers: &Numbers| {
                numbers.raise_flag();
                !numbers.queue.is_empty()
            };
            assert_ne!(
                duel(&Numbers::new(kind, capacity, 0), push, go_idle),
                (false, false)
            );
        });
    }
}

#[test]
fn a_pop_and_a_waiter_for_room_do_not_miss_each_other() {
    for (kind, capacity) in [(Kind::Plain, 0), (Kind::Plain, 1), (Kind::Expiring, 1)] {
        Search::preempting(3).check(move || {
            let pop = |numbers: &Numbers| numbers.pop().is_some() && numbers.flag.load(Relaxed);
            let wait = |numbers: &Numbers| {
                numbers.raise_flag();
                // A waiter judges room by the length, which `is_empty` does not read.
                let queued = numbers.queue.len();
                queued == 0
            };
            assert_ne!(
                duel(&Numbers::new(kind, capacity, 1), pop, wait),
                (false, false)
            );
        });
    }
}

#[test]
fn a_push_does_not_overtake_a_ring_that_moves_to_the_list() {
    Search::preempting(3).check(|| {
        let numbers = Numbers::new(Kind::Expiring, 2, 1);
        let push = |numbers: &Numbers| assert!(numbers.push(1, Limit::None));
        duel(&numbers, push, Numbers::move_ring_to_list);
        assert_eq!(numbers.drain(), [0, 1]);
    });
}

#[test]
fn a_ring_that_moves_to_the_list_makes_no_room() {
    Search::preempting(3).expect([false], || {
        let push = |numbers: &Numbers| numbers.push(2, Limit::Capacity);
        duel(
            &Numbers::new(Kind::Expiring, 2, 2),
            push,
            Numbers::move_ring_to_list,
        )
        .0
    });
}

#[test]
fn a_ring_that_moves_to_the_list_hides_no_task() {
    Search::preempting(3).expect([(false, Some(0))], || {
        let look = |numbers: &Numbers| (numbers.queue.is_empty(), numbers.pop());
        duel(
            &Numbers::new(Kind::Expiring, 2, 2),
            look,
            Numbers::move_ring_to_list,
        )
        .0
    });
}
