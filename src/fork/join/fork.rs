//! The second half of a `join`, in the frame of that call.

use super::deque::Deque;
use crate::fork::team::Site;
use crate::sys::{Acquire, AtomicBool, Payload, Release, UnsafeCell, catch_panic, unmodelled};
use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::sync::Arc;

/// How many threads are at work under one outermost `join`. Only a hint.
pub(super) type Threads = unmodelled::AtomicUsize;

#[repr(C)]
pub(super) struct Fork<B, R> {
    header: Header,
    stage: UnsafeCell<Stage<B, R>>,
}

union Stage<B, R> {
    closure: ManuallyDrop<B>,
    result: ManuallyDrop<Result<R, Payload>>,
}

/// The part of a fork that does not depend on its type. A private fork writes only `run`.
pub(super) struct Header {
    run: unsafe fn(ForkRef),
    /// The next in the owner's list. Valid unless this is the newest.
    pub(super) newer: Cell<MaybeUninit<ForkRef>>,
    /// Valid from `share` to `unshare`.
    shared: std::cell::UnsafeCell<MaybeUninit<Shared>>,
}

pub(super) struct Shared {
    /// Set by a thief, as the last thing that it does to the fork.
    done: AtomicBool,
    /// Where the thief puts the forks that this one makes. Guarded by the lock of the owner's deque.
    pub(super) thief: Cell<Option<Arc<Site<Deque>>>>,
    /// It is in the outermost `join`, which outlives every fork beneath it.
    pub(super) threads: NonNull<Threads>,
}

impl Shared {
    pub(super) fn is_done(&self) -> bool {
        // Acquire, from `ForkRef::set_done`: the result is visible.
        self.done.load(Acquire)
    }
}

impl Header {
    #[inline]
    const fn new(run: unsafe fn(ForkRef)) -> Self {
        Self {
            run,
            newer: Cell::new(MaybeUninit::uninit()),
            shared: std::cell::UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// The start of a list, which stands for no fork.
    pub(super) const fn sentinel() -> Self {
        Self::new(|_| unreachable!("a sentinel is never shared"))
    }
}

impl<B: FnOnce() -> R + Send, R: Send> Fork<B, R> {
    #[inline]
    pub(super) fn new(closure: B) -> Self {
        let closure = ManuallyDrop::new(closure);
        Self {
            header: Header::new(Self::run),
            stage: UnsafeCell::new(Stage { closure }),
        }
    }

    #[inline]
    pub(super) fn as_ref(&self) -> ForkRef {
        // From the whole fork, so that `run` may reach the stage through it.
        ForkRef(NonNull::from(self).cast())
    }

    /// # Safety
    ///
    /// As for [`ForkRef::run`], and `fork` came from a fork of this type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn run(fork: ForkRef) {
        // SAFETY: the caller's promise.
        let fork = unsafe { fork.0.cast::<Self>().as_ref() };
        // SAFETY: the caller's promise.
        let result = ManuallyDrop::new(catch_panic(unsafe { fork.take_closure() }));
        // SAFETY: the stage is still this thread's.
        (fork.stage).with_mut(|stage| unsafe { stage.write(Stage { result }) });
    }

    /// # Safety
    ///
    /// No other thread has the fork, and its closure has not been taken.
    #[inline]
    unsafe fn take_closure(&self) -> B {
        // SAFETY: the caller's promise.
        (self.stage).with_mut(|stage| unsafe { ManuallyDrop::take(&mut (*stage).closure) })
    }

    /// # Safety
    ///
    /// No other thread has the fork, it has been run, and its result has not been taken.
    #[inline]
    pub(super) unsafe fn take_result(&self) -> Result<R, Payload> {
        // SAFETY: the caller's promise.
        (self.stage).with_mut(|stage| unsafe { ManuallyDrop::take(&mut (*stage).result) })
    }
}

/// Points to a fork, or to a sentinel. Each unsafe method needs that to be alive.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ForkRef(pub(super) NonNull<Header>);

// SAFETY: a fork's closure and its result are `Send`, and all that goes through this is unsafe.
unsafe impl Send for ForkRef {}

impl ForkRef {
    /// # Safety
    ///
    /// The header is alive for `'a`.
    #[inline]
    pub(super) unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ref() }
    }

    /// Readies the fork for a deque.
    ///
    /// # Safety
    ///
    /// No other thread has the fork.
    pub(super) unsafe fn share(self, threads: NonNull<Threads>) {
        let shared = Shared {
            done: AtomicBool::new(false),
            thief: Cell::new(None),
            threads,
        };
        // SAFETY: the caller's promise.
        unsafe { (*self.header().shared.get()).write(shared) };
    }

    /// # Safety
    ///
    /// The fork is shared for `'a`.
    pub(super) unsafe fn shared<'a>(self) -> &'a Shared {
        // SAFETY: the caller's promise.
        unsafe { (*self.header().shared.get()).assume_init_ref() }
    }

    /// # Safety
    ///
    /// The fork is shared, and no other thread has it any more.
    pub(super) unsafe fn unshare(self) {
        // SAFETY: the caller's promise.
        unsafe { (*self.header().shared.get()).assume_init_drop() }
    }

    /// Replaces the closure by its result. Never unwinds.
    ///
    /// # Safety
    ///
    /// The fork is private or the caller has taken it out of a deque, and it has not been run.
    pub(super) unsafe fn run(self) {
        // SAFETY: `run` was made for this fork's type, and the rest is the caller's promise.
        unsafe { (self.header().run)(self) }
    }

    /// Gives a stolen fork back to its owner, who may free it before this returns.
    ///
    /// # Safety
    ///
    /// The caller stole the fork, has run it, and never touches it again.
    pub(super) unsafe fn set_done(self) {
        // SAFETY: the caller's promise. Only the atomic is borrowed across the store.
        let done = unsafe { &self.shared().done };
        // Release, to `Shared::is_done`.
        done.store(true, Release);
    }
}
