//! The cache line through which a task reaches an idle worker.
//!
//! A mailbox is *open* in the three states that are a [`Mode`].
//!
//! | From | To | Who | How |
//! |---|---|---|---|
//! | `VACANT` | `BUSY` | a new worker | [`Mailbox::occupy`] |
//! | `BUSY`, `FILLED` | open | the worker | [`Inbox::open`] |
//! | `SPINNING` | `SLEEPING`, and back | the worker, by CAS | [`Inbox::try_shift`] |
//! | `SPINNING`, `SLEEPING` | `SEARCHING` | a notifier, by CAS | [`Mailbox::try_notify`] |
//! | open | `BUSY` | the worker, by CAS | [`Inbox::close`] |
//! | open | `CLAIMED` | a submitter, by CAS | [`Mailbox::try_claim`] |
//! | `CLAIMED` | `FILLED` | that submitter | [`Claim::deliver`] |
//! | `CLAIMED` | `SEARCHING` | that submitter | [`Claim::notify`] |
//! | `BUSY`, `FILLED` | `VACANT` | the worker | dropping the [`Inbox`] |
//!
//! One CAS out of an open state decides every race for the worker, and its winner never waits.
//! `FILLED` also stands for "busy with what it held", so taking a task writes nothing to the line.

use super::stack::Link;
use crate::sys::{
    Acquire, AtomicU16, Backoff, CachePadded, Instant, Parker, Relaxed, Release, UnsafeCell,
    current_cpu, thread, unmodelled,
};
use crate::task::inline::Task;
use crate::task::runner::Runner;
use std::mem::MaybeUninit;

const VACANT: u16 = 0;
const BUSY: u16 = 1;
const SPINNING: u16 = 2;
const SLEEPING: u16 = 3;
const SEARCHING: u16 = 4;
const CLAIMED: u16 = 5;
const FILLED: u16 = 6;
/// `FILLED`, for a worker that was not spinning when it was claimed.
const FILLED_WAKING: u16 = 7;

const NO_CPU: u16 = u16::MAX;

/// What a worker with an open mailbox is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub(crate) enum Mode {
    Spinning = SPINNING,
    Sleeping = SLEEPING,
    /// It will look at the queues shortly, without being told.
    Searching = SEARCHING,
}

/// What an onlooker sees in a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Vacant,
    Busy,
    Open(Mode),
}

/// How a mailbox came to be closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mail {
    /// A task waits for [`Inbox::run_task`]. It found the worker spinning.
    Task,
    /// The same, but it found the worker asleep or searching.
    TaskAndWake,
    /// The worker is a searcher, and should look at the queues.
    Search,
}

#[repr(C)]
struct Line {
    state: AtomicU16,
    /// Where the worker spins, if a submitter on that CPU should give way to it.
    cpu: unmodelled::AtomicU16,
    /// Its place among the spinners. Whoever has just failed to claim the worker needs it next, and
    /// has this line already.
    link: Link,
    task: UnsafeCell<MaybeUninit<Task>>,
}

const _: () = assert!(crate::sys::MODELLED || size_of::<Line>() <= 64);

pub(crate) struct Mailbox {
    line: CachePadded<Line>,
    parker: Parker,
    /// When the worker was last woken for work.
    woken_at: unmodelled::AtomicU64,
    /// A submitter has found the worker spinning on its own CPU.
    was_yielded_to: unmodelled::AtomicBool,
}

// SAFETY: `task` has one user at a time: the one `Claim` from its CAS until it stores `FILLED`,
// then the one `Inbox` until it opens again. A `Task` is `Send`.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    pub(crate) fn new() -> Self {
        let line = Line {
            state: AtomicU16::new(VACANT),
            cpu: unmodelled::AtomicU16::new(NO_CPU),
            link: Link::default(),
            task: UnsafeCell::new(MaybeUninit::uninit()),
        };
        Self {
            line: CachePadded::new(line),
            parker: Parker::default(),
            woken_at: Default::default(),
            was_yielded_to: Default::default(),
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
            mode: None,
            holds_task: false,
        }
    }

    #[inline]
    pub(super) fn link(&self) -> &Link {
        &self.line.link
    }

    pub(crate) fn status(&self) -> Status {
        // Acquire, from `Inbox::open`: an idle worker's past tasks are visible.
        match self.line.state.load(Acquire) {
            VACANT => Status::Vacant,
            SPINNING => Status::Open(Mode::Spinning),
            SLEEPING => Status::Open(Mode::Sleeping),
            SEARCHING => Status::Open(Mode::Searching),
            _ => Status::Busy,
        }
    }

    /// Claims the worker if it is in `mode`. There is no load first: that would fetch the line as
    /// shared, and the CAS would have to fetch it again.
    #[inline]
    pub(crate) fn try_claim(&self, mode: Mode) -> Option<Claim<'_>> {
        // Acquire, from `Inbox::open`: the worker has read the last task out.
        let claimed = self
            .line
            .state
            .compare_exchange(mode as u16, CLAIMED, Acquire, Relaxed);
        claimed.is_ok().then_some(Claim {
            mailbox: self,
            mode,
        })
    }

    /// Turns a worker in `mode` into a searcher. It can still be claimed until it has woken.
    #[must_use]
    pub(crate) fn try_notify(&self, mode: Mode) -> bool {
        // Release, to `Inbox::close`: the worker sees what it was notified of.
        let notified = self
            .line
            .state
            .compare_exchange(mode as u16, SEARCHING, Release, Relaxed);
        if notified.is_ok() && mode == Mode::Sleeping {
            self.wake();
        }
        notified.is_ok()
    }

    /// Makes the worker re-read its settings. It stays idle, and can be claimed throughout.
    pub(crate) fn interrupt(&self) {
        self.parker.unpark();
    }

    #[cold]
    fn wake(&self) {
        self.woken_at.store(Instant::now().0, Relaxed);
        self.parker.unpark();
    }
}

/// An idle worker, now the holder's alone. It waits until it is sent something.
#[must_use = "the worker waits for a delivery"]
pub(crate) struct Claim<'a> {
    mailbox: &'a Mailbox,
    mode: Mode,
}

impl Claim<'_> {
    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    #[inline]
    pub(crate) fn deliver(self, task: Task) {
        // SAFETY: the state is `CLAIMED`, by this value, so nobody else touches the cell.
        self.mailbox
            .line
            .task
            .with_mut(|cell| unsafe { cell.write(MaybeUninit::new(task)) });
        let filled = if self.mode == Mode::Spinning {
            FILLED
        } else {
            FILLED_WAKING
        };
        self.send(filled);
    }

    /// Lets the worker go, as a searcher.
    pub(crate) fn notify(self) {
        self.send(SEARCHING);
    }

    #[inline]
    fn send(self, state: u16) {
        let cpu = self.mailbox.line.cpu.load(Relaxed);
        // Release, to `Inbox::poll`: the task, and all that its submitter did before.
        self.mailbox.line.state.store(state, Release);
        if self.mode != Mode::Spinning {
            self.mailbox.wake();
        } else if cpu != NO_CPU && current_cpu() == Some(cpu as usize) {
            // The worker is not running, since this thread is. It might wait a whole time slice.
            self.mailbox.was_yielded_to.store(true, Relaxed);
            thread::yield_now();
        }
    }
}

/// The worker's end of its mailbox.
pub(crate) struct Inbox<'a> {
    mailbox: &'a Mailbox,
    /// The mode that the worker chose, from `open` until the mailbox is closed.
    mode: Option<Mode>,
    /// From a task's mail until that task is run.
    holds_task: bool,
}

impl Inbox<'_> {
    /// Lets submitters claim the worker.
    #[inline]
    pub(crate) fn open(&mut self, mode: Mode) {
        assert!(
            self.mode.replace(mode).is_none() && !self.holds_task,
            "the mailbox is in use"
        );
        // Release, to `try_claim` and `status`.
        self.mailbox.line.state.store(mode as u16, Release);
    }

    /// Tells submitters where the worker spins. The line is written only if that has changed.
    #[inline]
    pub(crate) fn advertise_cpu(&self, cpu: Option<usize>) {
        let (advertised, cpu) = (&self.mailbox.line.cpu, cpu.map_or(NO_CPU, |cpu| cpu as u16));
        if advertised.load(Relaxed) != cpu {
            advertised.store(cpu, Relaxed);
        }
    }

    /// Whether a submitter has yielded to the worker since the last call.
    #[inline]
    pub(crate) fn take_yielded_to(&self) -> bool {
        let flag = &self.mailbox.was_yielded_to;
        flag.load(Relaxed) && flag.swap(false, Relaxed)
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        self.mode
    }

    /// Changes mode. Fails if the worker has been claimed or notified.
    #[must_use]
    pub(crate) fn try_shift(&mut self, mode: Mode) -> bool {
        let shifted = self
            .mode
            .is_some_and(|from| self.try_leave(from, mode as u16));
        if shifted {
            self.mode = Some(mode);
        }
        shifted
    }

    fn try_leave(&self, from: Mode, to: u16) -> bool {
        // Release, to `status`: a worker that is seen gone is seen to have begun its exit or search.
        self.mailbox
            .line
            .state
            .compare_exchange(from as u16, to, Release, Relaxed)
            .is_ok()
    }

    /// Takes the mail, if any has come, which closes the mailbox.
    #[inline]
    pub(crate) fn poll(&mut self) -> Option<Mail> {
        let mode = self.mode?;
        // Acquire, from `Claim::send` and `try_notify`.
        let mail = match self.mailbox.line.state.load(Acquire) {
            FILLED => Mail::Task,
            FILLED_WAKING => Mail::TaskAndWake,
            SEARCHING if mode != Mode::Searching && self.try_leave(Mode::Searching, BUSY) => {
                Mail::Search
            }
            _ => return None,
        };
        (self.mode, self.holds_task) = (None, mail != Mail::Search);
        Some(mail)
    }

    /// Stops being idle. If somebody got there first, returns their mail, and may wait for it.
    #[must_use]
    pub(crate) fn close(&mut self) -> Option<Mail> {
        let mut backoff = Backoff::default();
        while let Some(mode) = self.mode {
            if self.try_leave(mode, BUSY) {
                self.mode = None;
            } else if let Some(mail) = self.poll() {
                return Some(mail);
            } else {
                backoff.snooze();
            }
        }
        None
    }

    /// Runs the task that came by mail. It is read only here, since each copy on the way would add
    /// to its latency.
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

    /// Sleeps until mail, an interrupt or `deadline`, or for no reason.
    pub(crate) fn sleep_until(&self, deadline: Instant) {
        self.mailbox.parker.park_until(deadline);
    }

    /// The latest time that the worker was woken for work, roughly.
    pub(crate) fn woken_at(&self) -> Instant {
        Instant(self.mailbox.woken_at.load(Relaxed))
    }
}

impl Drop for Inbox<'_> {
    fn drop(&mut self) {
        // An open mailbox may have a claim on it, so it must never be occupied again.
        if self.mode.is_none() {
            // Release, to `occupy`.
            self.mailbox.line.state.store(VACANT, Release);
        }
    }
}
