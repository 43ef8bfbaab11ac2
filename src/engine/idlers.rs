//! The workers' slots, and how a submitter finds an idle one.

use crate::raw::idle_stack::{IdleStack, Link};
use crate::raw::mailbox::{Claim, Inbox, Mailbox, Posture, Status};
use crate::raw::segments::Segments;
use crate::sys::{Acquire, AtomicU64, CachePadded, Relaxed, Release, SeqCst, fence};
use crate::task::runner::Tally;

/// All that belongs to one worker index. A slot outlives its worker, and is reused by the next.
pub(super) struct Slot {
    pub(super) mailbox: Mailbox,
    pub(super) tally: CachePadded<Tally>,
    /// How many times the slot's workers have gone idle.
    rests: AtomicU64,
    in_all: Link,
    in_spinning: Link,
}

impl Slot {
    fn new(index: usize) -> Self {
        let (rests, in_all, in_spinning) = Default::default();
        let tally = CachePadded::new(Tally::new(index));
        Self {
            mailbox: Mailbox::new(),
            tally,
            rests,
            in_all,
            in_spinning,
        }
    }

    /// The mailbox's status, except that a worker is busy until submitters can find it.
    pub(super) fn status(&self) -> Status {
        match self.mailbox.status() {
            Status::Idle(_) if !self.in_all.is_linked() => Status::Busy,
            status => status,
        }
    }

    /// Whether the worker is between two tasks, and will be idle or take one without running any
    /// user code first.
    pub(super) fn is_in_transit(&self) -> bool {
        // In this order: a nudged worker marks itself as finishing before it takes the nudge.
        self.mailbox.holds_nudge() || self.tally.is_finishing()
    }

    pub(super) fn rests(&self) -> u64 {
        // Acquire, from `Idlers::list`: the tasks before that rest are visible.
        self.rests.load(Acquire)
    }
}

/// For a claim that waits for no busy worker.
pub(super) const NO_WAIT: Option<fn(&Slot) -> Option<Claim<'_>>> = None;

/// Every idle worker is in `all`. Those that spin are in `spinning` too, which is tried first, so
/// that a sleeper is never woken while another worker spins.
pub(super) struct Idlers {
    pub(super) slots: Segments<Slot>,
    spinning: IdleStack,
    all: IdleStack,
}

impl Idlers {
    pub(super) fn new() -> Self {
        Self {
            slots: Segments::new(),
            spinning: IdleStack::new(),
            all: IdleStack::new(),
        }
    }

    /// Adds a slot and returns its index. Callers take turns.
    pub(super) fn add_slot(&self) -> usize {
        self.slots.grow(Slot::new)
    }

    /// False if no worker is idle. Costs one load.
    #[inline]
    pub(super) fn may_have_one(&self) -> bool {
        self.all.top().is_some()
    }

    /// The worker that the next hand-off most likely goes to.
    #[inline]
    pub(super) fn top_spinner(&self) -> Option<&Slot> {
        // Submitters clean the stacks only while `all` has an entry, so a stale spinner can outlast
        // it. In a flood that one would have every push read the workers' end of the queue.
        self.all.top()?;
        Some(self.slots.get(self.spinning.top()?))
    }

    /// Claims an idle worker: a spinning one if there is any.
    pub(super) fn claim(&self) -> Option<Claim<'_>> {
        self.claim_spinner(NO_WAIT).or_else(|| self.claim_any())
    }

    /// If all are busy, `wait` is tried on the last before it is unlinked. In a burst that worker
    /// then stays on top, where the next task looks for it.
    #[inline]
    pub(super) fn claim_spinner<'a>(
        &'a self,
        mut wait: Option<impl FnOnce(&'a Slot) -> Option<Claim<'a>>>,
    ) -> Option<Claim<'a>> {
        let spinner = |index| {
            let slot = self.slots.get(index);
            let waited_for = || wait.take_if(|_| slot.in_spinning.is_at_bottom())?(slot);
            slot.mailbox
                .try_claim(Posture::Spinning)
                .or_else(waited_for)
        };
        self.spinning
            .claim(|index| &self.slots.get(index).in_spinning, spinner)
    }

    pub(super) fn claim_any(&self) -> Option<Claim<'_>> {
        let slot = |index| self.slots.get(index);
        self.all.claim(
            |index| &slot(index).in_all,
            |index| slot(index).mailbox.try_claim_any(),
        )
    }

    /// Makes a worker claimable.
    #[inline]
    pub(super) fn list(&self, slot: &Slot, inbox: &mut Inbox<'_>, posture: Posture) {
        // Release, to `Slot::rests`.
        slot.rests.store(slot.rests.load(Relaxed) + 1, Release);
        inbox.open(posture);
        self.link(slot, posture);
    }

    /// Puts a worker whose mailbox is open on the stacks for its posture. Whoever changes something
    /// and then fences either finds this worker, or is seen by the re-checks that it makes next.
    #[inline]
    pub(super) fn link(&self, slot: &Slot, posture: Posture) {
        // Pairs with the fence in `IdleStack::claim`, and with those spoken of above.
        fence(SeqCst);
        let index = slot.tally.worker;
        let spins = posture == Posture::Spinning;
        if (spins && self.spinning.list(index, &slot.in_spinning))
            | self.all.list(index, &slot.in_all)
        {
            // The worker has only now become visible.
            fence(SeqCst);
        }
    }

    /// The slots whose mailboxes are open.
    pub(super) fn idle(&self) -> impl Iterator<Item = &Slot> {
        self.slots
            .iter()
            .filter(|slot| matches!(slot.mailbox.status(), Status::Idle(_)))
    }

    /// Makes the idle workers re-read the control word and the tuning.
    pub(super) fn rouse_all(&self) {
        // Pairs with the fence in `link`: a worker that is passed over here sees the change itself.
        fence(SeqCst);
        self.idle().for_each(|slot| slot.mailbox.rouse());
    }
}
