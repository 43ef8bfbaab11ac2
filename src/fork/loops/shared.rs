//! One loop, as its threads share it.

#![forbid(unsafe_code)]

use super::batch::{Batch, Holder};
use super::source::{PullTimer, Source};
use super::try_lock::TryLock;
use crate::fork::panics::Panics;
use crate::fork::team::{Borrowed, Gate, Lease, Team, Turn, most_threads};
use crate::sched::Executor;
use crate::sys::{AcqRel, AtomicBool, AtomicUsize, Instant, Relaxed, catch_panic, spin_round};
use crate::tuning::fork::SHORT_LOOP;
use std::ops::ControlFlow::{self, Break, Continue};

/// The batches that a helper tries when it has used up its own. If every thread read every batch,
/// that would be the slowest part of a short loop on a large machine. One that comes back, and finds
/// its seat empty, tries them all.
const NEIGHBOURS: usize = 3;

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
    /// How many items there are, if all were dealt.
    length: Option<usize>,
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
    let threads = most_threads(executor).min(most.max(1));
    let mut source = Source::new(items);
    let seats = deal(&mut source, threads, executor.cpus().max(2));
    let mut shared = Loop {
        team: lease.team(executor),
        seats,
        step,
        length: source.has_ended().then(|| source.position()),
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
    let called = lease.share(executor, &shared, || shared.team.call(threads, threads - 1));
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

/// A seat, as the thread in it holds it.
struct Place<'a, I: Iterator, A> {
    seat: usize,
    hand: Hand<'a, I, A>,
    /// How many other batches it tries to steal from.
    reach: usize,
}

impl<I, A, F> Loop<'_, I, A, F>
where
    I: Iterator<Item: Send> + Send,
    A: Send,
    F: Fn(Option<A>, usize, I::Item) -> ControlFlow<A, A> + Sync,
{
    fn most_helpers(&self) -> usize {
        self.seats.len() - 1
    }

    fn batches_after(&self, seat: usize) -> impl Iterator<Item = &Batch<I::Item, Option<A>>> {
        let (up_to, after) = self.seats.split_at(seat + 1);
        after.iter().chain(&up_to[..seat]).map(|seat| &seat.batch)
    }

    fn has_batched_items(&self) -> bool {
        self.seats.iter().any(|seat| seat.batch.len() > 0)
    }

    /// A helper gets the seat that it had in the last loop, if that is free.
    fn sit(&self, turn: Option<&Turn<'_>>) -> Option<Place<'_, I, A>> {
        let hold = |seat: usize| Some((seat, self.seats[seat].batch.try_hold()?));
        let Some(turn) = turn else {
            let (seat, hand) = hold(0)?;
            return Some(Place {
                seat,
                hand,
                reach: usize::MAX,
            });
        };
        let (helpers, usual) = (self.most_helpers(), turn.seat.get());
        let (seat, hand) = (0..helpers).find_map(|step| hold(1 + (usual + step) % helpers))?;
        turn.seat.set(seat - 1);
        let reach = if hand.len() > 0 {
            NEIGHBOURS
        } else {
            usize::MAX
        };
        Some(Place { seat, hand, reach })
    }

    /// Runs items until there is none to be had, or the turn is over, and says how many it ran.
    /// Unwinds if `step` does.
    fn work(&self, place: &mut Place<'_, I, A>, turn: Option<&Turn<'_>>) -> u64 {
        let (mut total, mut count) = (place.hand.state.take(), 0);
        while !self.stopped.load(Relaxed) {
            let Some((position, item)) = place.hand.pop().or_else(|| self.find_item(place)) else {
                break;
            };
            // Each helper that finds work fills more of the seats.
            let helpers = self.most_helpers();
            if count == 0 && turn.is_some_and(|turn| turn.team_size() < helpers) {
                self.team.call_quietly(helpers, helpers);
            }
            count += 1;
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
        *place.hand.state = total;
        count
    }

    #[inline(never)]
    fn find_item(&self, place: &mut Place<'_, I, A>) -> Option<(usize, I::Item)> {
        if !self.exhausted.load(Relaxed) {
            // A pull is usually short, and a thief would only get in its way.
            if self.team.executor.waiters_spin() {
                spin_round(|| (!self.pulling.source.is_locked()).then_some(()));
            }
            // No item must wait in a batch for a thread that is blocked in the iterator.
            if self.may_block.load(Relaxed) {
                place.reach = usize::MAX;
                if let Some(found) = self.steal(place) {
                    return Some(found);
                }
            }
            self.pull(&mut place.hand);
            // It may have been a long wait.
            if self.stopped.load(Relaxed) {
                return None;
            }
        }
        place.hand.pop().or_else(|| self.steal(place))
    }

    fn steal(&self, place: &mut Place<'_, I, A>) -> Option<(usize, I::Item)> {
        let mut victims = self.batches_after(place.seat).take(place.reach);
        let found = victims.find_map(|victim| place.hand.steal(victim))?;
        // These were in no batch for a moment, so others may have left.
        let moved = place.hand.len() as usize;
        if moved > 0 {
            self.team.call_quietly(moved, self.most_helpers());
        }
        Some(found)
    }

    /// Refills `hand` from the iterator, unless another thread is at it.
    fn pull(&self, hand: &mut Hand<'_, I, A>) {
        let Some(mut source) = self.pulling.source.try_lock() else {
            return;
        };
        let promised = source.promised().min(Source::<I>::LARGEST_BATCH as usize) as u32;
        if promised == 0 && self.must_not_block() {
            drop(source);
            return self.team.call(1, self.most_helpers());
        }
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
        let wanted = usize::from(more_to_pull) + hand.len().saturating_sub(1) as usize;
        self.team.call(wanted, self.most_helpers());
    }

    /// Whether another thread will run what this one has pulled, should it block in the iterator.
    fn has_cover(&self) -> bool {
        // Release, to `try_leave`: a thread that is counted here sees the items and the lock.
        self.pulling.present.fetch_add(0, AcqRel) > 1
    }

    /// Whether some batch has items, which a helper that gave way may have left since this thread
    /// last looked. The caller holds the source's lock.
    fn must_not_block(&self) -> bool {
        // Acquire, from `try_leave`, and release, to it: either this thread sees the helper's items,
        // or the helper sees the lock.
        self.pulling.present.fetch_add(0, AcqRel);
        self.has_batched_items()
    }

    /// Stops covering for the thread that is pulling, unless that may have left items to this one.
    fn try_leave(&self) -> bool {
        // Acquire, from `has_cover` and `must_not_block`. Release, to the latter.
        self.pulling.present.fetch_sub(1, AcqRel);
        !self.pulling.source.is_locked() || self.stopped.load(Relaxed) || !self.has_batched_items()
    }

    /// Whether the whole loop is short, at the pace of the `count` items that ran since `start`.
    fn is_short(&self, count: u64, start: Instant) -> bool {
        let each = Instant::nanos(Instant::now().since(start)) / count;
        let whole = |length| each.saturating_mul(length as u64);
        self.length
            .is_some_and(|length| whole(length) < Instant::nanos(SHORT_LOOP))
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
    fn is_loop(&self) -> bool {
        true
    }

    fn has_work(&self) -> bool {
        let can_pull = || !self.exhausted.load(Relaxed) && !self.pulling.source.is_locked();
        !self.stopped.load(Relaxed) && (can_pull() || self.has_batched_items())
    }

    fn take_part(&self, turn: Option<&Turn<'_>>) -> bool {
        let Some(mut place) = self.sit(turn) else {
            return false;
        };
        // A helper that does not search everywhere must be sure to come back.
        let mut has_worked = place.reach != usize::MAX && !self.stopped.load(Relaxed);
        loop {
            let may_pull = !self.exhausted.load(Relaxed);
            if may_pull {
                self.pulling.present.fetch_add(1, Relaxed);
            }
            let start = turn.is_none().then(Instant::now);
            match catch_panic(|| self.work(&mut place, turn)) {
                Ok(0) => {}
                Ok(count) => {
                    has_worked = true;
                    if let Some(start) = start {
                        self.team.note_job(self.is_short(count, start));
                    }
                }
                Err(payload) => {
                    self.stopped.store(true, Relaxed);
                    self.panics.keep(payload);
                }
            }
            if !may_pull || self.try_leave() {
                return has_worked;
            }
            // The items that keep this thread here may be in any batch.
            place.reach = usize::MAX;
        }
    }
}
