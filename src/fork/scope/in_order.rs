//! `map_iter`: a window that slides over an iterator, and the scoped tasks that work on it.

#![forbid(unsafe_code)]

use super::ring::{Ends, Ring};
use super::shards::ShardId;
use super::{Spawned, Tasks};
use crate::fork::panics::PanicKey;
use crate::fork::team::{TimeSlice, most_threads, spin};
use crate::sys::{Instant, catch_panic, spin_round};
use crate::tuning::fork::QUICK_ITEM;
use std::collections::VecDeque;
use std::iter::Fuse;
use std::panic::resume_unwind;
use std::sync::Arc;

/// The default window has this many items for each thread, so that none runs out of work while one
/// item takes a few times as long as its neighbours.
const ITEMS_PER_THREAD: usize = 4;
/// A larger window gets its memory only as it fills.
const LARGEST_FIRST_RING: usize = 64;

type Output<T> = Result<T, PanicKey>;

pub(crate) struct InOrder<'scope, I: Iterator, F, T> {
    /// Oldest first. There is just one, unless the window has outgrown it. They come first, so that
    /// no item starts while the other fields are dropped.
    rings: VecDeque<Ends<'scope, I::Item, Output<T>>>,
    drivers: Drivers<'scope>,
    tasks: &'scope Tasks<'scope>,
    items: Fuse<I>,
    /// Shared with the drivers, which may outlive this.
    f: Arc<F>,
    /// How many items the rings hold.
    taken: usize,
    pub(crate) window: usize,
}

/// Cancelled on drop, or they would pile up in a long scope on a busy pool.
struct Drivers<'scope>(Vec<Spawned<'scope, ()>>);

impl Drop for Drivers<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(Spawned::cancel);
    }
}

impl<'scope, I, F, T> InOrder<'scope, I, F, T>
where
    I: Iterator<Item: Send + 'scope>,
    F: Fn(I::Item) -> T + Send + Sync + 'scope,
    T: Send + 'scope,
{
    pub(crate) fn new(tasks: &'scope Tasks<'scope>, items: I, f: F) -> Self {
        Self {
            rings: VecDeque::new(),
            drivers: Drivers(Vec::new()),
            tasks,
            items: items.fuse(),
            f: Arc::new(f),
            taken: 0,
            window: ITEMS_PER_THREAD * most_threads(tasks.executor()),
        }
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Option<T> {
        while self.taken < self.window {
            let Some(item) = self.items.next() else { break };
            self.push(item);
        }
        self.taken = self.taken.checked_sub(1)?;
        while self.rings[0].len() == 0 {
            self.rings.pop_front();
        }
        let output = loop {
            if let Some(output) = self.rings[0].pop() {
                break output;
            }
            // Rather than wait for the oldest item, run a later one.
            let run_one = |ends: &Ends<'_, _, _>| run_one(ends.ring(), self.tasks, &*self.f);
            if !self.rings.iter().any(run_one)
                && !spin(self.tasks.executor(), || self.rings[0].is_front_done())
            {
                self.rings[0].sleep_on_front();
            }
        };
        Some(output.unwrap_or_else(|key| resume_unwind(self.tasks.state.panics.claim(key))))
    }

    pub(crate) fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.items.size_hint();
        let most = most.and_then(|most| most.checked_add(self.taken));
        (least.saturating_add(self.taken), most)
    }

    #[inline]
    fn push(&mut self, item: I::Item) {
        let executor = self.tasks.executor();
        if (self.rings.back()).is_none_or(|last| last.len() == last.capacity()) {
            let capacity = self.window.min(LARGEST_FIRST_RING.max(2 * self.taken));
            self.rings.push_back(Ends::new(capacity, executor.panics()));
        }
        let last = self.rings.len() - 1;
        self.taken += 1;
        if self.rings[last].push(item, most_threads(executor) - 1) {
            let driver = Driver {
                ring: Arc::clone(self.rings[last].ring()),
                f: Arc::clone(&self.f),
                tasks: self.tasks,
                shard: self.tasks.own_shard(),
            };
            self.drivers.0.retain(|driver| !driver.is_finished());
            self.drivers.0.push(driver.spawn());
        }
    }
}

#[inline]
fn run_one<I, T>(ring: &Ring<'_, I, Output<T>>, tasks: &Tasks<'_>, f: &impl Fn(I) -> T) -> bool {
    // The scope keeps a panic, so that it resumes even if the consumer never gets that far.
    ring.run_one(|item| catch_panic(|| f(item)).map_err(|payload| tasks.state.panics.keep(payload)))
}

/// A scoped task that maps a ring's items for as long as there are any.
struct Driver<'scope, I, F, T> {
    ring: Arc<Ring<'scope, I, Output<T>>>,
    f: Arc<F>,
    tasks: &'scope Tasks<'scope>,
    /// The consumer's, so that a driver that gives way goes behind the consumer's other tasks.
    shard: ShardId,
}

impl<'scope, I, F, T> Driver<'scope, I, F, T>
where
    I: Send + 'scope,
    F: Fn(I) -> T + Send + Sync + 'scope,
    T: Send + 'scope,
{
    fn spawn(self) -> Spawned<'scope, ()> {
        self.tasks.spawn_in(self.shard, move || self.run())
    }

    fn run(self) {
        let (executor, slice) = (self.tasks.executor(), TimeSlice::new(0));
        let mut is_worth_helping = true;
        loop {
            if !(is_worth_helping && run_one(&self.ring, self.tasks, &*self.f)) {
                // The consumer is the bottleneck, so leave it and its cache lines alone for a moment.
                is_worth_helping = !executor.waiters_spin() || !self.consumer_keeps_up();
                if is_worth_helping && self.ring.try_retire() {
                    return;
                }
            }
            if slice.is_over(executor.has_waiting_tasks() || self.tasks.waiting() > 0) {
                return drop(self.spawn());
            }
        }
    }

    /// Spins for a moment, and says whether items went by faster than they could change threads.
    fn consumer_keeps_up(&self) -> bool {
        let (claims, start) = (self.ring.claims(), Instant::now());
        spin_round(|| None::<()>);
        QUICK_ITEM * self.ring.claims_since(claims) > Instant::now().since(start)
    }
}
