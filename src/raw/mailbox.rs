//! The cache line through which a task reaches an idle worker.
//!
//! | From | To | Who | How |
//! |---|---|---|---|
//! | `VACANT` | `BUSY` | a new worker | [`Mailbox::occupy`] |
//! | `BUSY`, `FILLED` | `SPINNING`, `SLEEPING` | the worker | [`Inbox::open`] |
//! | `SPINNING` | `SLEEPING`, and back | the worker, by CAS | [`Inbox::try_shift`] |
//! | `SPINNING`, `SLEEPING` | `BUSY` | the worker, by CAS | [`Inbox::close`] |
//! | `SPINNING`, `SLEEPING` | `CLAIMED` | a submitter, by CAS | [`Mailbox::try_claim`] |
//! | `CLAIMED` | `FILLED` | that submitter | [`Claim::deliver`] |
//! | `CLAIMED` | `NUDGED` | that submitter | [`Claim::nudge`] |
//! | `NUDGED` | `BUSY` | the worker | [`Inbox::take_nudge`] |
//! | `BUSY`, `FILLED` | `VACANT` | the worker | dropping the [`Inbox`] |
//!
//! One CAS out of an idle state decides every race for the worker, and its winner never waits.
//! `FILLED` also stands for "busy with what it held", so taking a task writes nothing to the line.

use crate::sys::{
    Acquire, AtomicU32, Backoff, CachePadded, Instant, Parker, Relaxed, Release, UnsafeCell,
    current_cpu,
};
use crate::task::inline::Task;
use crate::task::runner::Runner;
use std::mem::MaybeUninit;

const VACANT: u32 = 0;
const BUSY: u32 = 1;
const SPINNING: u32 = 2;
const SLEEPING: u32 = 3;
const CLAIMED: u32 = 4;
const FILLED: u32 = 5;
const NUDGED: u32 = 6;

/// How an idle worker waits, which tells a submitter whether to wake it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Posture {
    Spinning = SPINNING,
    Sleeping = SLEEPING,
}

/// What an onlooker sees in a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Vacant,
    Busy,
    Idle(Posture),
}

/// What a submitter sent.
#[derive(Clone, Copy)]
pub(crate) enum Mail {
    /// It waits in the mailbox for [`Inbox::run_task`].
    Task,
    /// Look at the backlog and the control word.
    Nudge,
}

#[derive(Clone, Copy)]
pub(crate) struct Wake {
    pub(crate) at: Instant,
    pub(crate) from_this_cpu: bool,
}

#[repr(C)]
struct Line {
    state: AtomicU32,
    task: UnsafeCell<MaybeUninit<Task>>,
}

const _: () = assert!(crate::sys::MODELLED || size_of::<Line>() <= 64);

pub(crate) struct Mailbox {
    line: CachePadded<Line>,
    parker: Parker,
    /// When a submitter last woke the worker, and from which CPU. Only hints for pacing, which loom
    /// need not explore.
    woken_at: crate::sys::unmodelled::AtomicU64,
    woken_from: crate::sys::unmodelled::AtomicUsize,
}

// SAFETY: `task` has one user at a time: the one `Claim` from its CAS until it stores `FILLED`,
// then the one `Inbox` until it opens again. A `Task` is `Send`.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    pub(crate) fn new() -> Self {
        let line = Line {
            state: AtomicU32::new(VACANT),
            task: UnsafeCell::new(MaybeUninit::uninit()),
        };
        Self {
            line: CachePadded::new(line),
            parker: Parker::default(),
            woken_at: 0.into(),
            woken_from: 0.into(),
        }
    }

    /// Makes the calling worker the mailbox's only reader. Panics if it has one.
    pub(crate) fn occupy(&self) -> Inbox<'_> {
        // Acquire, from the last `Inbox`'s drop: it has finished with `task`.
        let vacated = self
            .line
            .state
            .compare_exchange(VACANT, BUSY, Acquire, Relaxed);
        assert!(vacated.is_ok(), "a mailbox has one worker at a time");
        Inbox {
            mailbox: self,
            posture: None,
            holds_task: false,
        }
    }

    pub(crate) fn status(&self) -> Status {
        // Acquire, from `Inbox::open`: an idle worker's past tasks are visible.
        match self.line.state.load(Acquire) {
            VACANT => Status::Vacant,
            SPINNING => Status::Idle(Posture::Spinning),
            SLEEPING => Status::Idle(Posture::Sleeping),
            _ => Status::Busy,
        }
    }

    /// Whether the worker has been nudged, and has yet to act on it.
    pub(crate) fn holds_nudge(&self) -> bool {
        // Acquire, from `Inbox::take_nudge`.
        self.line.state.load(Acquire) == NUDGED
    }

    /// Claims the worker if it is idle in `posture`. There is no load first: that would fetch the
    /// line as shared, and the CAS would have to fetch it again.
    #[inline]
    pub(crate) fn try_claim(&self, posture: Posture) -> Option<Claim<'_>> {
        // Acquire, from `Inbox::open`: the worker has read the last task out.
        let claimed = self
            .line
            .state
            .compare_exchange(posture as u32, CLAIMED, Acquire, Relaxed);
        claimed.is_ok().then_some(Claim {
            mailbox: self,
            posture,
        })
    }

    /// Claims the worker if it is idle at all.
    pub(crate) fn try_claim_any(&self) -> Option<Claim<'_>> {
        while let Status::Idle(posture) = self.status() {
            if let Some(claim) = self.try_claim(posture) {
                return Some(claim);
            }
        }
        None
    }

    /// Makes the worker re-read its settings. It stays idle, and can be claimed throughout.
    pub(crate) fn rouse(&self) {
        self.parker.unpark();
    }
}

/// An idle worker, now the holder's alone. It waits until it is sent something.
#[must_use = "the worker waits for a delivery or a nudge"]
pub(crate) struct Claim<'a> {
    mailbox: &'a Mailbox,
    posture: Posture,
}

impl Claim<'_> {
    #[inline]
    pub(crate) fn deliver(self, task: Task) {
        // SAFETY: the state is `CLAIMED`, by this value, so nobody else touches the cell.
        self.mailbox
            .line
            .task
            .with_mut(|cell| unsafe { cell.write(MaybeUninit::new(task)) });
        self.send(FILLED);
    }

    pub(crate) fn nudge(self) {
        self.send(NUDGED);
    }

    #[inline]
    fn send(self, state: u32) {
        // Release, to `Inbox::poll`: the task, and all that its submitter did before.
        self.mailbox.line.state.store(state, Release);
        if self.posture == Posture::Sleeping {
            self.wake();
        }
    }

    #[cold]
    fn wake(self) {
        self.mailbox.woken_at.store(Instant::now().0, Relaxed);
        self.mailbox
            .woken_from
            .store(current_cpu().unwrap_or_default(), Relaxed);
        self.mailbox.parker.unpark();
    }
}

/// The worker's end of its mailbox.
pub(crate) struct Inbox<'a> {
    mailbox: &'a Mailbox,
    /// `Some` from `open` until the mail is taken or the worker closes.
    posture: Option<Posture>,
    /// From a [`Mail::Task`] until that task is run.
    holds_task: bool,
}

impl Inbox<'_> {
    /// Lets submitters claim the worker.
    #[inline]
    pub(crate) fn open(&mut self, posture: Posture) {
        assert!(
            self.posture.replace(posture).is_none() && !self.holds_task,
            "the mailbox is in use"
        );
        // Release, to `try_claim` and `status`.
        self.mailbox.line.state.store(posture as u32, Release);
    }

    pub(crate) fn posture(&self) -> Option<Posture> {
        self.posture
    }

    /// Changes posture. Fails if the worker has been claimed.
    #[must_use]
    pub(crate) fn try_shift(&mut self, posture: Posture) -> bool {
        let shifted = self.try_leave_posture(posture as u32);
        if shifted {
            self.posture = Some(posture);
        }
        shifted
    }

    fn try_leave_posture(&self, state: u32) -> bool {
        // Release, to `status`: a worker that is seen gone is seen to have given notice.
        let leave = |from| {
            self.mailbox
                .line
                .state
                .compare_exchange(from, state, Release, Relaxed)
        };
        self.posture
            .is_some_and(|posture| leave(posture as u32).is_ok())
    }

    /// Takes the mail, if it has come, which closes the mailbox.
    #[inline]
    pub(crate) fn poll(&mut self) -> Option<Mail> {
        self.posture?;
        // Acquire, from `Claim::send`.
        let mail = match self.mailbox.line.state.load(Acquire) {
            FILLED => Mail::Task,
            NUDGED => Mail::Nudge,
            _ => return None,
        };
        (self.posture, self.holds_task) = (None, matches!(mail, Mail::Task));
        Some(mail)
    }

    /// Runs the task of a [`Mail::Task`]. It is read only here, since each copy on the way would
    /// add to its latency.
    #[inline]
    pub(crate) fn run_task(&mut self, runner: &Runner<'_>) {
        assert!(std::mem::take(&mut self.holds_task), "no task has come");
        // SAFETY: `open` overwrote any older `FILLED`, so a claim has written a task since. Nobody
        // else reads it, and clearing `holds_task` keeps it from being read twice.
        let task = self
            .mailbox
            .line
            .task
            .with_mut(|cell| unsafe { cell.read().assume_init() });
        task.run_as(runner);
    }

    /// Shows that the worker is acting on a [`Mail::Nudge`].
    pub(crate) fn take_nudge(&mut self) {
        assert!(self.posture.is_none(), "the mailbox is open");
        // Release, to `holds_nudge`.
        self.mailbox.line.state.store(BUSY, Release);
    }

    /// Stops being idle. If a submitter got there first, waits for what it is sending.
    #[must_use]
    pub(crate) fn close(&mut self) -> Option<Mail> {
        if self.try_leave_posture(BUSY) {
            self.posture = None;
        }
        let mut backoff = Backoff::default();
        while self.posture.is_some() {
            if let Some(mail) = self.poll() {
                return Some(mail);
            }
            backoff.snooze();
        }
        None
    }

    /// Sleeps until mail, a rousing or `deadline`, or for no reason.
    pub(crate) fn sleep_until(&self, deadline: Instant) {
        self.mailbox.parker.park_until(deadline);
    }

    /// The latest time that a submitter woke this worker, roughly.
    pub(crate) fn last_wake(&self) -> Wake {
        Wake {
            at: Instant(self.mailbox.woken_at.load(Relaxed)),
            from_this_cpu: current_cpu() == Some(self.mailbox.woken_from.load(Relaxed)),
        }
    }
}

impl Drop for Inbox<'_> {
    fn drop(&mut self) {
        // An open mailbox may have a claim on it, so it must never be occupied again.
        if self.posture.is_none() {
            // Release, to `occupy`.
            self.mailbox.line.state.store(VACANT, Release);
        }
    }
}
