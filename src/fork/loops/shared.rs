//! One loop, as its threads share it.

#![forbid(unsafe_code)]

use super::batch::{Batch, Holder};
use super::source::{PullTimer, Source};
use super::try_lock::TryLock;
use crate::fork::panics::Panics;
use crate::fork::team::{Borrowed, Gate, Lease, Team, Turn};
use crate::sched::Executor;
use crate::sys::{AcqRel, AtomicBool, AtomicUsize, Relaxed, catch_panic, spin_round};
use std::ops::ControlFlow::{self, Break, Continue};

/// A thread's place in a loop: its items, and what it has made of them so far.
struct Seat<T, A> {
    batch: Batch<T, Option<A>>,
    /// Keeps seats off each other's cache lines. Alignment would cost a slower allocation.
    _gap: std::mem::MaybeUninit<[u8; 64]>,
}

struct Loop<'a, I: Iterator, A, F> {
    team: Team<'a>,
    /// The first is the owner's.
    seats: Vec<Seat<I::Item, A>>,
    step: F,
    /// No more items may start.
    stopped: AtomicBool,
    /// A copy of the source's own flag.
    exhausted: AtomicBool,
    /// The iterator promises no more items, so the next pull may never return.
    may_block: AtomicBool,
    /// What each pull writes, away from what each item reads.
    pulling: crate::sys::CachePadded<Pulling<I>>,
    panics: Panics,
}

struct Pulling<I> {
    source: TryLock<Source<I>>,
    /// The threads that will look at every batch before they leave.
    present: AtomicUsize,
}

/// Folds `items` by `step`, which gets a thread's accumulator (`None` at first), an item's position
/// and the item, and may stop the loop. Returns the accumulators.
pub(super) fn run<I, A, F>(
    executor: &Executor,
    items: I,
    step: F,
) -> impl Iterator<Item = A> + use<I, A, F>
where
    I: Iterator<Item: Send> + Send,
    A: Send,
    F: Fn(Option<A>, usize, I::Item) -> ControlFlow<A, A> + Sync,
{
    let lease = Lease::<Gate>::new(executor);
    let most = items.size_hint().1.unwrap_or(usize::MAX);
    // The caller stands in for one worker, but a pool of one still doubles the speed.
    let threads = executor.max_running().max(2).min(most.max(1));
    let mut source = Source::new(items);
    let seats = deal(&mut source, threads, executor.cpus().max(2));
    let mut shared = Loop {
        team: lease.team(executor),
        seats,
        step,
        stopped: AtomicBool::new(source.panic.is_some()),
        exhausted: AtomicBool::new(source.has_ended()),
        may_block: AtomicBool::new(source.promised() == 0),
        pulling: Pulling {
            source: TryLock::new(source),
            present: AtomicUsize::new(0),
        }
        .into(),
        panics: Panics::default(),
    };
    let called = lease.share(executor, &shared, || shared.call(threads));
    let source_panic = shared.pulling.source.get_mut().panic.take();
    let outcome = called.and(source_panic.map_or(Ok(()), Err));
    if shared.stopped.load(Relaxed) || outcome.is_err() {
        shared.drop_items();
        if outcome.is_err() || !shared.panics.is_empty() {
            let Loop {
                seats,
                pulling,
                panics,
                ..
            } = shared;
            seats
                .into_iter()
                .for_each(|seat| executor.panics().contain(|| drop(seat)));
            executor.panics().contain(|| drop(pulling));
            panics.resume(outcome, executor.panics());
        }
    }
    (shared.seats.into_iter()).filter_map(|mut seat| seat.batch.state_mut().take())
}

/// Makes the seats, and gives equal runs of the promised items to as many as can run at once.
#[inline]
fn deal<I: Iterator, A>(
    source: &mut Source<I>,
    threads: usize,
    cpus: usize,
) -> Vec<Seat<I::Item, A>> {
    let (promised, hands) = (source.promised(), threads.min(cpus));
    let dealt = promised.min(hands * Source::<I>::LARGEST_BATCH as usize);
    let mut timer = PullTimer::start();
    let seat = |index| {
        let mut count = if index < hands {
            (dealt + hands - 1 - index) / hands
        } else {
            0
        };
        // One more call shows that the iterator has ended, which saves every thread from asking.
        if index + 1 == hands && source.is_down_to(count) {
            count += 1;
        }
        let first = source.position();
        let next = || {
            if timer.allows_another() {
                source.next()
            } else {
                None
            }
        };
        Seat {
            batch: Batch::new(None, first, count as u32, next),
            _gap: std::mem::MaybeUninit::uninit(),
        }
    };
    (0..threads).map(seat).collect()
}

type Hand<'a, I, A> = Holder<'a, <I as Iterator>::Item, Option<A>>;

impl<I, A, F> Loop<'_, I, A, F>
where
    I: Iterator<Item: Send> + Send,
    A: Send,
    F: Fn(Option<A>, usize, I::Item) -> ControlFlow<A, A> + Sync,
{
    fn call(&self, wanted: usize) {
        self.team.call(wanted, self.seats.len() - 1);
    }

    fn batches_after(&self, seat: usize) -> impl Iterator<Item = &Batch<I::Item, Option<A>>> {
        let (up_to, after) = self.seats.split_at(seat + 1);
        after.iter().chain(&up_to[..seat]).map(|seat| &seat.batch)
    }

    fn has_batched_items(&self) -> bool {
        self.seats.iter().any(|seat| seat.batch.len() > 0)
    }

    /// A worker gets the same seat in every loop, if that is free.
    fn sit(&self, is_helper: bool) -> Option<(usize, Hand<'_, I, A>)> {
        let hold = |seat: usize| Some((seat, self.seats[seat].batch.try_hold()?));
        if !is_helper {
            return hold(0);
        }
        let helpers = self.seats.len() - 1;
        let usual = self.team.executor.worker_index().unwrap_or(0);
        (0..helpers).find_map(|step| hold(1 + (usual + step) % helpers))
    }

    /// Runs items until there is none to be had, or the turn is over. Unwinds if `step` does.
    fn work(&self, seat: usize, hand: &mut Hand<'_, I, A>, turn: Option<&Turn<'_>>) {
        let mut total = hand.state.take();
        while !self.stopped.load(Relaxed) {
            let Some((position, item)) = hand.pop().or_else(|| self.find_item(seat, hand)) else {
                break;
            };
            total = Some(match (self.step)(total, position, item) {
                Continue(total) => total,
                Break(total) => {
                    self.stopped.store(true, Relaxed);
                    total
                }
            });
            if turn.is_some_and(Turn::is_over) {
                break;
            }
        }
        *hand.state = total;
    }

    #[inline(never)]
    fn find_item(&self, seat: usize, hand: &mut Hand<'_, I, A>) -> Option<(usize, I::Item)> {
        if !self.exhausted.load(Relaxed) {
            // A pull is usually short, and a thief would only get in its way.
            if self.team.executor.waiters_spin() {
                spin_round(|| (!self.pulling.source.is_locked()).then_some(()));
            }
            // No item must wait in a batch for a thread that is blocked in the iterator.
            if self.may_block.load(Relaxed) {
                if let Some(found) = self.steal(seat, hand) {
                    return Some(found);
                }
            }
            self.pull(hand);
            // It may have been a long wait.
            if self.stopped.load(Relaxed) {
                return None;
            }
        }
        hand.pop().or_else(|| self.steal(seat, hand))
    }

    fn steal(&self, seat: usize, hand: &mut Hand<'_, I, A>) -> Option<(usize, I::Item)> {
        let found = (self.batches_after(seat)).find_map(|victim| hand.steal(victim))?;
        // These were in no batch for a moment, so others may have left.
        if hand.len() > 0 {
            self.call(hand.len() as usize);
        }
        Some(found)
    }

    /// Refills `hand` from the iterator, unless another thread is at it.
    fn pull(&self, hand: &mut Hand<'_, I, A>) {
        let Some(mut source) = self.pulling.source.try_lock() else {
            return;
        };
        let promised = source.promised().min(Source::<I>::LARGEST_BATCH as usize) as u32;
        let has_company = self.pulling.present.load(Relaxed) > 1;
        let count = promised.max(if has_company { source.ahead() } else { 1 });
        hand.reset(source.position(), count);
        let mut timer = (count > 1).then(PullTimer::start);
        for pulled in 0..count {
            let is_late = timer.as_mut().is_some_and(|timer| !timer.allows_another());
            if is_late || (pulled >= promised.max(1) && !self.has_cover()) {
                break;
            }
            let Some(item) = source.next() else { break };
            hand.push(item);
        }
        set(&self.may_block, source.promised() == 0);
        set(&self.exhausted, source.has_ended());
        if source.panic.is_some() {
            self.stopped.store(true, Relaxed);
        }
        let more_to_pull = !source.has_ended();
        drop(source);
        self.call(usize::from(more_to_pull) + hand.len().saturating_sub(1) as usize);
    }

    /// Whether another thread will run what this one has pulled, should it block in the iterator.
    fn has_cover(&self) -> bool {
        // Release, to `try_leave`: a thread that is counted here sees the items and the lock.
        self.pulling.present.fetch_add(0, AcqRel) > 1
    }

    /// Stops covering for the thread that is pulling, unless that may have left items to this one.
    fn try_leave(&self) -> bool {
        // Acquire, from `has_cover`.
        self.pulling.present.fetch_sub(1, AcqRel);
        !self.pulling.source.is_locked() || self.stopped.load(Relaxed) || !self.has_batched_items()
    }

    /// Drops the items that were pulled and never started.
    #[cold]
    fn drop_items(&self) {
        for mut hand in self.seats.iter().filter_map(|seat| seat.batch.try_hold()) {
            while let Some(item) = hand.pop() {
                if let Err(payload) = catch_panic(|| drop(item)) {
                    self.panics.keep(payload);
                }
            }
        }
    }
}

/// Writes a flag only to change it, so that its readers keep their copy of the cache line.
fn set(flag: &AtomicBool, value: bool) {
    if flag.load(Relaxed) != value {
        flag.store(value, Relaxed);
    }
}

impl<I, A, F> Borrowed for Loop<'_, I, A, F>
where
    I: Iterator<Item: Send> + Send,
    A: Send,
    F: Fn(Option<A>, usize, I::Item) -> ControlFlow<A, A> + Sync,
{
    fn wants_a_cpu_each(&self) -> bool {
        true
    }

    fn has_work(&self) -> bool {
        let can_pull = || !self.exhausted.load(Relaxed) && !self.pulling.source.is_locked();
        !self.stopped.load(Relaxed) && (can_pull() || self.has_batched_items())
    }

    fn take_part(&self, turn: Option<&Turn<'_>>) {
        let Some((seat, mut hand)) = self.sit(turn.is_some()) else {
            return;
        };
        if turn.is_some() && self.seats.len() > 2 {
            self.call(self.seats.len());
        }
        loop {
            let may_pull = !self.exhausted.load(Relaxed);
            if may_pull {
                self.pulling.present.fetch_add(1, Relaxed);
            }
            if let Err(payload) = catch_panic(|| self.work(seat, &mut hand, turn)) {
                self.stopped.store(true, Relaxed);
                self.panics.keep(payload);
            }
            if !may_pull || self.try_leave() {
                return;
            }
        }
    }
}
