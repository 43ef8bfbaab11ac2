//! The workers' slots, and how a submitter finds an idle one.

#![forbid(unsafe_code)]

use super::mailbox::{Claim, Inbox, Mailbox, Mode, Status};
use super::segments::Segments;
use super::stack::{IdleStack, Link};
use crate::sys::{
    Acquire, AtomicU64, CachePadded, Relaxed, Release, SeqCst, current_cpu, fence, unmodelled,
};
use crate::task::runner::{Finishing, Metrics};

/// All that belongs to one worker index. A slot outlives its worker, and is reused by the next.
pub(crate) struct Slot {
    index: usize,
    mailbox: Mailbox,
    own: CachePadded<OwnLine>,
    in_all: Link,
}

/// What the worker writes for every task, and others seldom read.
#[derive(Default)]
struct OwnLine {
    metrics: Metrics,
    finishing: Finishing,
    idle_periods: AtomicU64,
}

impl Slot {
    fn new(index: usize) -> Self {
        Self {
            index,
            mailbox: Mailbox::new(),
            own: CachePadded::default(),
            in_all: Link::default(),
        }
    }

    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn occupy(&self) -> Inbox<'_> {
        self.mailbox.occupy()
    }

    #[inline]
    pub(crate) fn metrics(&self) -> &Metrics {
        &self.own.metrics
    }

    #[inline]
    pub(crate) fn finishing(&self) -> &Finishing {
        &self.own.finishing
    }

    /// Tries `take` with the worker's mode for as long as it spins or sleeps.
    fn while_idle<T>(&self, take: impl Fn(Mode) -> Option<T>) -> Option<T> {
        while let Status::Open(mode @ (Mode::Spinning | Mode::Sleeping)) = self.mailbox.status() {
            if let Some(taken) = take(mode) {
                return Some(taken);
            }
        }
        None
    }
}

/// What one pass over the slots saw, if it saw no worker busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Census {
    pub(crate) idle: usize,
    /// How often workers have gone idle in all. If it is unchanged, none has run a task since.
    idle_periods: u64,
}

/// Every worker that spins or sleeps is in `all`. Those that spin are in `spinning` too, which is
/// tried first. Searchers need be in neither, since only a submitter with no other choice takes one.
pub(crate) struct IdleWorkers {
    slots: Segments<Slot>,
    spinning: CachePadded<IdleStack>,
    all: CachePadded<IdleStack>,
    hints: CachePadded<Hints>,
}

#[derive(Default)]
struct Hints {
    asleep: unmodelled::AtomicUsize,
    /// Submitters that have yielded to the workers, and not yet got a CPU back.
    yielding: unmodelled::AtomicUsize,
    /// The worker last found busy. Looking there first keeps a census of a busy pool short.
    last_busy: unmodelled::AtomicUsize,
    /// One more than the CPU of the last submitter to wake a worker, or 0.
    waker_cpu: unmodelled::AtomicUsize,
}

impl IdleWorkers {
    pub(crate) fn new() -> Self {
        Self {
            slots: Segments::new(),
            spinning: IdleStack::new().into(),
            all: IdleStack::new().into(),
            hints: CachePadded::default(),
        }
    }

    /// Adds a slot and returns its index. Callers take turns.
    pub(crate) fn add_slot(&self) -> usize {
        self.slots.grow(Slot::new)
    }

    #[inline]
    pub(crate) fn slot(&self, index: usize) -> &Slot {
        self.slots.get(index)
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter()
    }

    /// False if no worker spins or sleeps. Costs one load.
    #[inline]
    pub(crate) fn may_have_one(&self) -> bool {
        self.all.top().is_some()
    }

    /// False if no worker spins. Costs one load.
    #[inline]
    pub(crate) fn may_have_spinner(&self) -> bool {
        self.spinning.top().is_some()
    }

    /// The fast path: one CAS on the line of the worker that spun last.
    #[inline(always)]
    pub(crate) fn claim_top_spinner(&self) -> Option<Claim<'_>> {
        let top = self.slots.get(self.spinning.top()?);
        top.mailbox
            .try_claim(Mode::Spinning)
            .or_else(|| self.claim_spinner())
    }

    #[inline(never)]
    pub(crate) fn claim_spinner(&self) -> Option<Claim<'_>> {
        self.find_spinning(|slot| slot.mailbox.try_claim(Mode::Spinning))
    }

    /// Claims a worker that spins or sleeps.
    pub(crate) fn claim_any(&self) -> Option<Claim<'_>> {
        self.find_any(|slot| slot.while_idle(|mode| slot.mailbox.try_claim(mode)))
    }

    pub(crate) fn claim_searcher(&self) -> Option<Claim<'_>> {
        let is_searching = |slot: &&Slot| slot.mailbox.status() == Status::Open(Mode::Searching);
        self.slots()
            .filter(is_searching)
            .find_map(|slot| slot.mailbox.try_claim(Mode::Searching))
    }

    /// Turns a spinning worker into a searcher, and says whether there was one.
    pub(crate) fn notify_spinner(&self) -> bool {
        self.find_spinning(|slot| slot.mailbox.try_notify(Mode::Spinning).then_some(()))
            .is_some()
    }

    /// The same, for a worker that spins or sleeps.
    pub(crate) fn notify_any(&self) -> bool {
        let notify =
            |slot: &Slot| slot.while_idle(|mode| slot.mailbox.try_notify(mode).then_some(()));
        self.find_any(notify).is_some()
    }

    fn find_spinning<'a, T>(&'a self, take: impl Fn(&'a Slot) -> Option<T>) -> Option<T> {
        self.spinning.claim(
            |index| self.slot(index).mailbox.link(),
            |index| take(self.slot(index)),
        )
    }

    fn find_any<'a, T>(&'a self, take: impl Fn(&'a Slot) -> Option<T>) -> Option<T> {
        self.all.claim(
            |index| &self.slot(index).in_all,
            |index| take(self.slot(index)),
        )
    }

    /// Begins an idle period: opens the worker's mailbox, and links it.
    #[inline]
    pub(crate) fn list(&self, slot: &Slot, inbox: &mut Inbox<'_>, mode: Mode) {
        let periods = &slot.own.idle_periods;
        // Release, to `census`.
        periods.store(periods.load(Relaxed) + 1, Release);
        inbox.open(mode);
        self.link(slot, mode);
    }

    /// Puts a worker whose mailbox is open on the stacks for its mode. Whoever changes something
    /// and then fences either finds this worker, or is seen by the re-checks that it makes next.
    #[inline]
    pub(crate) fn link(&self, slot: &Slot, mode: Mode) {
        // Pairs with the fence in `IdleStack::claim`, and with those spoken of above.
        fence(SeqCst);
        let in_spinning =
            mode == Mode::Spinning && self.spinning.push(slot.index, slot.mailbox.link());
        let in_all = self.all.push(slot.index, &slot.in_all);
        if in_spinning || in_all {
            // The worker has only now become visible.
            fence(SeqCst);
        }
    }

    /// Counts the calling worker as asleep during `sleep`.
    pub(crate) fn count_as_asleep(&self, sleep: impl FnOnce()) {
        self.hints.asleep.fetch_add(1, Relaxed);
        sleep();
        self.hints.asleep.fetch_sub(1, Relaxed);
    }

    /// Counts the calling submitter as waiting for a CPU during `give_way`.
    pub(crate) fn count_as_yielding(&self, give_way: impl FnOnce()) {
        self.hints.yielding.fetch_add(1, Relaxed);
        give_way();
        self.hints.yielding.fetch_sub(1, Relaxed);
    }

    /// Whether a worker that spins may be keeping a submitter from its CPU.
    #[inline]
    pub(crate) fn is_cpu_wanted(&self) -> bool {
        self.hints.yielding.load(Relaxed) > 0
    }

    /// For a submitter that is about to wake a worker.
    pub(crate) fn note_waker(&self) {
        let cpu = current_cpu().map_or(0, |cpu| cpu + 1);
        self.hints.waker_cpu.store(cpu, Relaxed);
    }

    /// Where the submitter is that woke a worker, whether itself or through other workers.
    pub(crate) fn waker_cpu(&self) -> Option<usize> {
        self.hints.waker_cpu.load(Relaxed).checked_sub(1)
    }

    /// Only a hint.
    pub(crate) fn asleep(&self) -> usize {
        self.hints.asleep.load(Relaxed)
    }

    /// How many mailboxes are open, counting no further than `enough`.
    pub(crate) fn count_open(&self, enough: usize) -> usize {
        self.open().take(enough).count()
    }

    fn open(&self) -> impl Iterator<Item = &Slot> {
        self.slots()
            .filter(|slot| matches!(slot.mailbox.status(), Status::Open(_)))
    }

    /// Makes the idle workers re-read the control word and the settings.
    pub(crate) fn interrupt_all(&self) {
        // Pairs with the fence in `link`: a worker that is passed over here sees the change itself.
        fence(SeqCst);
        self.open().for_each(|slot| slot.mailbox.interrupt());
    }

    /// The same, for one worker, and with the fence left to the caller.
    pub(crate) fn interrupt(&self, worker: usize) {
        self.slot(worker).mailbox.interrupt();
    }

    /// The same, for any worker that is listed as asleep. Says whether there was one.
    pub(crate) fn interrupt_sleeper(&self) -> bool {
        let is_asleep = |slot: &&Slot| slot.mailbox.status() == Status::Open(Mode::Sleeping);
        let Some(sleeper) = self.slots().find(is_asleep) else {
            return false;
        };
        sleeper.mailbox.interrupt();
        true
    }

    /// `None` if any worker is busy, searching, or not yet where a submitter would find it.
    pub(crate) fn census(&self) -> Option<Census> {
        let count = self.slots.len();
        let first = self.hints.last_busy.load(Relaxed).min(count);
        let mut census = Census {
            idle: 0,
            idle_periods: 0,
        };
        for slot in (first..count).chain(0..first).map(|index| self.slot(index)) {
            match slot.mailbox.status() {
                Status::Vacant => {}
                Status::Open(Mode::Spinning | Mode::Sleeping) if slot.in_all.is_linked() => {
                    census.idle += 1
                }
                Status::Open(_) | Status::Busy => {
                    self.hints.last_busy.store(slot.index, Relaxed);
                    return None;
                }
            }
            // Acquire, from `list`: the tasks before that idle period are visible.
            census.idle_periods += slot.own.idle_periods.load(Acquire);
        }
        Some(census)
    }
}
