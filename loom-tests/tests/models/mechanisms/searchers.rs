use super::{duel, publishes};
use crate::idle::searchers::{Role, Searchers};
use crate::support::Search;
use crate::sys::{AtomicBool, Relaxed, SeqCst, fence};
use std::sync::Arc;

fn one_searcher() -> Searchers {
    let searchers = Searchers::default();
    searchers.add(Role::Searching);
    searchers
}

#[test]
fn a_lull_shows_what_the_last_searcher_did() {
    publishes(
        one_searcher,
        |searchers| searchers.remove(Role::Searching),
        |searchers| searchers.lull().is_some(),
    );
}

#[test]
fn a_push_and_the_end_of_a_search_do_not_miss_each_other() {
    Search::EXHAUSTIVE.check(|| {
        let stop = |(searchers, has_work): &(Searchers, AtomicBool)| {
            searchers.remove(Role::Searching);
            has_work.load(Relaxed)
        };
        let push = |(searchers, has_work): &(Searchers, AtomicBool)| {
            has_work.store(true, Relaxed);
            fence(SeqCst);
            searchers.count() == 0
        };
        let shared = Arc::new((one_searcher(), AtomicBool::new(false)));
        assert_ne!(duel(&shared, stop, push), (false, false));
    });
}
