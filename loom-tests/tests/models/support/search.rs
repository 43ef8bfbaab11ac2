//! Running a model to the end of its search.

use modelled_pool::limit_stale_reads;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

/// How far loom looks. Only the part of a model inside [`race`] is searched.
#[derive(Clone, Copy)]
pub struct Search {
    preemptions: Option<usize>,
    stale_reads: Option<usize>,
}

thread_local! {
    /// The bound of the search that this thread is running, for [`race`].
    static STALE_READS: Cell<Option<usize>> = const { Cell::new(None) };
}

impl Search {
    pub const EXHAUSTIVE: Self = Self {
        preemptions: None,
        stale_reads: None,
    };

    /// Every schedule with up to this many pre-emptions, or `LOOM_MAX_PREEMPTIONS` if that is more.
    pub fn preempting(times: usize) -> Self {
        Self {
            preemptions: Some(times),
            stale_reads: None,
        }
    }

    /// Only those in which up to this many loads return an old value. `LOOM_MAX_PREEMPTIONS` lifts that.
    pub fn reading_stale(self, times: usize) -> Self {
        let is_deepened = loom::model::Builder::new().preemption_bound.is_some();
        Self {
            stale_reads: (!is_deepened).then_some(times),
            ..self
        }
    }

    pub fn check(self, model: impl Fn() + Send + Sync + 'static) {
        self.expect([()], model);
    }

    /// Fails unless the model returns each of `outcomes` in some interleaving, and nothing else.
    pub fn expect<T: Ord + Debug + Send + 'static>(
        self,
        outcomes: impl IntoIterator<Item = T>,
        model: impl Fn() -> T + Send + Sync + 'static,
    ) {
        let expected: BTreeSet<T> = outcomes.into_iter().collect();
        let tally = Arc::new(Mutex::new((0_u64, BTreeSet::new(), expected)));
        let shared = Arc::clone(&tally);
        STALE_READS.set(self.stale_reads);
        self.builder().check(move || {
            let outcome = model();
            let (interleavings, seen, expected) = &mut *shared.lock().unwrap();
            assert!(expected.contains(&outcome), "illegal outcome {outcome:?}");
            *interleavings += 1;
            seen.insert(outcome);
        });
        let (interleavings, seen, expected) = &*tally.lock().unwrap();
        let test = std::thread::current();
        println!("{interleavings} interleavings: {}", test.name().unwrap());
        assert_eq!(seen, expected, "an outcome was never reached");
    }

    fn builder(self) -> loom::model::Builder {
        let mut builder = loom::model::Builder::new();
        let requested = builder.preemption_bound.unwrap_or(0);
        builder.preemption_bound = self.preemptions.map(|own| own.max(requested));
        // Either cap would end the search in a silent pass.
        (builder.max_duration, builder.max_permutations) = (None, None);
        builder.max_branches = 10_000;
        builder.expect_explicit_explore = true;
        builder
    }
}

/// Searches the interleavings of all threads while `part` runs. Set-up and tear-down, outside it,
/// are checked under one schedule each time.
pub fn race<T>(part: impl FnOnce() -> T) -> T {
    loom::explore();
    limit_stale_reads(STALE_READS.get());
    let result = part();
    limit_stale_reads(None);
    loom::stop_exploring();
    result
}
