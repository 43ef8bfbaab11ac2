use super::{duel, publishes};
use crate::idle::stack::{IdleStack, Link};
use crate::support::Search;
use crate::sys::{AtomicBool, Relaxed, SeqCst, fence};
use std::sync::Arc;

/// Workers whose whole mailbox is one flag.
struct Workers {
    stack: IdleStack,
    links: [Link; 2],
    idle: [AtomicBool; 2],
}

impl Workers {
    fn new() -> Self {
        let (links, idle) = Default::default();
        Self {
            stack: IdleStack::new(),
            links,
            idle,
        }
    }

    fn go_idle(&self, worker: usize) {
        self.idle[worker].swap(true, Relaxed);
        fence(SeqCst);
        self.stack.push(worker, &self.links[worker]);
    }

    /// Looks before it writes, as a claim does: a write would always see the latest value.
    fn claim(&self) -> Option<usize> {
        let try_claim = |worker: usize| {
            let idle = &self.idle[worker];
            (idle.load(Relaxed) && idle.swap(false, Relaxed)).then_some(worker)
        };
        self.stack.claim(|worker| &self.links[worker], try_claim)
    }

    fn claim_all(&self) -> Vec<usize> {
        let mut claimed = Vec::from_iter(std::iter::from_fn(|| self.claim()));
        claimed.sort_unstable();
        claimed
    }

    /// Both are linked with worker 1 on top, and worker 1 is busy.
    fn with_busy_top() -> Arc<Self> {
        let workers = Self::new();
        (0..2).for_each(|worker| workers.go_idle(worker));
        assert_eq!(workers.claim(), Some(1));
        Arc::new(workers)
    }
}

#[test]
fn a_listing_is_published_through_the_head() {
    let list = |workers: &Workers| assert!(workers.stack.push(0, &workers.links[0]));
    publishes(Workers::new, list, |workers| workers.stack.top().is_some());
}

#[test]
fn a_linked_worker_can_be_found() {
    let list = |workers: &Workers| assert!(workers.stack.push(0, &workers.links[0]));
    publishes(Workers::new, list, |workers| workers.links[0].is_linked());
}

#[test]
fn an_unlinking_is_published_through_the_head() {
    let only_busy = || {
        let workers = Workers::new();
        workers.go_idle(0);
        assert_eq!(workers.claim(), Some(0));
        workers
    };
    let unlink = |workers: &Workers| assert_eq!(workers.claim(), None);
    publishes(only_busy, unlink, |workers| workers.stack.top().is_none());
}

#[test]
fn an_unlinking_is_over_before_the_worker_links_again() {
    let busy_top = || Arc::into_inner(Workers::with_busy_top()).unwrap();
    let unlink = |workers: &Workers| assert_eq!(workers.claim(), Some(0));
    publishes(busy_top, unlink, |workers| {
        workers.stack.push(1, &workers.links[1])
    });
}

#[test]
fn unlinking_against_going_idle_loses_no_worker() {
    Search::EXHAUSTIVE.expect([[Some(0), Some(1), None], [Some(1), Some(0), None]], || {
        let workers = Workers::with_busy_top();
        let ((), first) = duel(&workers, |workers| workers.go_idle(1), Workers::claim);
        [first, workers.claim(), workers.claim()]
    });
}

/// A claim finds worker 1 busy on top of worker 0. Before it pops, both are unlinked and worker 1
/// comes back alone. Without the tag, the pop would put worker 0 back, to link itself a second time.
#[test]
fn a_stale_pop_does_not_bring_back_an_unlinked_worker() {
    Search::preempting(2).check(|| {
        let workers = Workers::with_busy_top();
        let cycle = |workers: &Workers| {
            while workers.claim().is_some() {}
            workers.go_idle(1);
        };
        duel(&workers, Workers::claim, cycle);
        (0..2).for_each(|worker| workers.go_idle(worker));
        assert_eq!(workers.claim_all(), [0, 1]);
    });
}

#[test]
fn a_top_that_was_popped_and_pushed_again_is_not_mistaken() {
    Search::preempting(3).check(|| {
        let workers = Workers::with_busy_top();
        let cycle = |workers: &Workers| {
            let claimed = [workers.claim(), workers.claim()];
            workers.go_idle(1);
            claimed
        };
        let (first, others) = duel(&workers, Workers::claim, cycle);
        let rest = std::iter::from_fn(|| workers.claim());
        let mut claimed: Vec<_> = others
            .into_iter()
            .flatten()
            .chain(first)
            .chain(rest)
            .collect();
        claimed.sort_unstable();
        assert_eq!(claimed, [0, 1]);
        workers.go_idle(0);
        assert_eq!([workers.claim(), workers.claim()], [Some(0), None]);
    });
}
