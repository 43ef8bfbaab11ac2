//! An erased closure that fits, with a state word, in one cache line.

use crate::task::arena::{Arena, ArenaBox, SharedArena};
use crate::task::runner::Runner;
use std::any::TypeId;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

/// Room for a job. It has no padding, so a move keeps every byte, and their provenance.
type Storage = MaybeUninit<[usize; 48 / size_of::<usize>()]>;

type SmallStorage = MaybeUninit<[usize; 32 / size_of::<usize>()]>;

/// Whether [`execute`](crate::Submitter::execute) stores this closure without allocating, which it
/// does for captures of up to 48 bytes.
///
/// ```
/// let (small, large) = ([0_u8; 48], [0_u8; 49]);
/// assert!(handoff_pool::fits_inline(&move || small.len()));
/// assert!(!handoff_pool::fits_inline(&move || large.len()));
/// ```
#[must_use]
pub const fn fits_inline<F>(_closure: &F) -> bool {
    fits::<F>()
}

pub(crate) const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Storage>()
}

/// What a [`Task`] can hold.
pub(crate) trait Job: Send + Sized {
    fn run(self, runner: &Runner<'_>);

    /// Whether running it would do nothing.
    fn is_spent(&self) -> bool {
        false
    }

    /// Prepares to leave the pool unrun, and says whether there is anything left to run.
    fn withdraw(&self) -> bool {
        true
    }

    /// Drops a job that has waited too long. `on_expiry` comes first, unless it had ended already.
    fn expire(self, on_expiry: &dyn Fn()) {
        on_expiry();
    }
}

/// A closure whose result nobody waits for.
struct Detached<F>(F);

impl<F: FnOnce() + Send> Job for Detached<F> {
    #[inline]
    fn run(self, runner: &Runner<'_>) {
        if let Err(payload) = runner.call(self.0) {
            runner.report(payload);
        }
    }
}

/// A [`Detached`] closure that is too large for the task itself.
struct Packed<F>(ArenaBox<F>);

impl<F: FnOnce() + Send> Job for Packed<F> {
    #[inline]
    fn run(self, runner: &Runner<'_>) {
        Detached(|| self.0.into_inner()()).run(runner);
    }
}

/// The methods of a [`Job`] that borrow it.
#[derive(Clone, Copy)]
enum Question {
    IsSpent,
    Withdraw,
}

/// Each function moves the job out of the storage that it is given. `ask` puts it back.
struct VTable {
    run: unsafe fn(*const Storage, &Runner<'_>),
    ask: unsafe fn(*mut Storage, Question) -> bool,
    /// Expires the job if asked.
    drop: unsafe fn(*const Storage, Option<&dyn Fn()>),
    type_id: fn() -> TypeId,
    size: usize,
}

impl VTable {
    const fn of<J: Job + 'static>() -> Self {
        Self {
            // SAFETY: each caller gives up a storage that holds a `J`.
            run: |storage, runner| unsafe { take::<J>(storage) }.run(runner),
            ask: |storage, question| {
                // SAFETY: as above.
                let job = ManuallyDrop::new(unsafe { take::<J>(storage) });
                let answer = match question {
                    Question::IsSpent => job.is_spent(),
                    Question::Withdraw => job.withdraw(),
                };
                // SAFETY: the caller lends the storage for writing.
                unsafe { storage.write(store(job)) };
                answer
            },
            drop: |storage, on_expiry| {
                // SAFETY: each caller gives up a storage that holds a `J`.
                let job = unsafe { take::<J>(storage) };
                if let Some(on_expiry) = on_expiry {
                    job.expire(on_expiry);
                }
            },
            type_id: TypeId::of::<J>,
            size: size_of::<J>(),
        }
    }
}

#[inline]
fn store<J>(job: J) -> Storage {
    assert!(fits::<J>(), "large jobs are boxed first");
    let mut storage = Storage::uninit();
    // SAFETY: a `J` fits, and the write needs no alignment.
    unsafe { storage.as_mut_ptr().cast::<J>().write_unaligned(job) };
    storage
}

/// Moves a job out. It is only ever moved, never borrowed in place, so its alignment is no matter.
///
/// # Safety
///
/// `storage` holds a `J`, which nothing reads or drops afterwards.
#[inline]
unsafe fn take<J>(storage: *const Storage) -> J {
    // SAFETY: the caller's promise.
    unsafe { storage.cast::<J>().read_unaligned() }
}

/// A closure that the pool has given back, through
/// [`shutdown_now`](crate::Pool::shutdown_now) or an [`OnFull::handler`](crate::OnFull::handler).
///
/// Run it, send it elsewhere or drop it. If it came from [`submit`](crate::Submitter::submit), its
/// handle resolves then: with the result, or as cancelled.
#[must_use = "a task does nothing unless it is run"]
// With the storage first, a copy of the whole and a copy of its parts use the same 16-byte moves,
// so neither stalls on the other's stores.
#[repr(C)]
pub struct Task {
    storage: Storage,
    vtable: &'static VTable,
    /// A job is `Send`, but need not be `Sync`.
    not_sync: PhantomData<Cell<()>>,
}

impl Task {
    #[inline]
    pub(crate) fn new<J: Job + 'static>(job: J) -> Self {
        let vtable = &const { VTable::of::<J>() };
        Self {
            vtable,
            storage: store(job),
            not_sync: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn from_closure<F: FnOnce() + Send + 'static>(
        closure: F,
        arena: &SharedArena,
    ) -> Self {
        if const { fits::<F>() } {
            Self::new(Detached(closure))
        } else if const { Arena::packs::<F>() } {
            Self::new(Packed(arena.place(closure)))
        } else {
            // A box can be called where it is, so the worker's stack needs no room for it.
            Self::new(Detached(Box::new(closure)))
        }
    }

    /// Undoes [`from_closure`](Self::from_closure), and panics on any other type.
    pub(crate) fn into_closure<F: FnOnce() + Send + 'static>(self) -> F {
        if const { fits::<F>() } {
            self.into_job::<Detached<F>>().0
        } else if const { Arena::packs::<F>() } {
            self.into_job::<Packed<F>>().0.into_inner()
        } else {
            *self.into_job::<Detached<Box<F>>>().0
        }
    }

    /// Undoes [`new`](Self::new), and panics on any other type.
    pub(crate) fn into_job<J: Job + 'static>(self) -> J {
        assert!(self.is::<J>(), "a task returns to its submitter");
        let task = ManuallyDrop::new(self);
        // SAFETY: the storage holds a `J`, and the task is disarmed.
        unsafe { take(&task.storage) }
    }

    /// Runs the closure on this thread.
    ///
    /// # Panics
    ///
    /// If the closure panics and came from [`execute`](crate::Submitter::execute). The panic of one
    /// that came from [`submit`](crate::Submitter::submit) goes to its handle.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// for task in pool.shutdown_now() {
    ///     task.run();
    /// }
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn run(self) {
        self.run_as(&Runner::Holder);
    }

    #[inline]
    pub(crate) fn run_as(self, runner: &Runner<'_>) {
        let task = ManuallyDrop::new(self);
        // SAFETY: the vtable matches the storage, and the task is disarmed before the call.
        unsafe { (task.vtable.run)(&task.storage, runner) }
    }

    /// Takes the task out of the pool, and says whether there is anything left to run.
    #[must_use]
    pub(crate) fn withdraw(&mut self) -> bool {
        self.ask(Question::Withdraw)
    }

    /// Whether running it would do nothing.
    pub(crate) fn is_spent(&mut self) -> bool {
        self.ask(Question::IsSpent)
    }

    fn ask(&mut self, question: Question) -> bool {
        // SAFETY: the vtable matches the storage.
        unsafe { (self.vtable.ask)(&mut self.storage, question) }
    }

    pub(crate) fn is<J: Job + 'static>(&self) -> bool {
        (self.vtable.type_id)() == TypeId::of::<J>()
    }

    /// Gives up the storage that a small job does not use.
    #[inline]
    pub(crate) fn shrink(self) -> Result<SmallTask, Self> {
        if self.vtable.size > size_of::<SmallStorage>() {
            return Err(self);
        }
        let task = ManuallyDrop::new(self);
        // SAFETY: the small storage is a prefix that holds the whole job, and the task is disarmed.
        let storage = unsafe { task.storage.as_ptr().cast::<SmallStorage>().read() };
        Ok(SmallTask {
            storage,
            vtable: task.vtable,
            not_sync: PhantomData,
        })
    }

    /// Drops the task, and tells its handle that it waited too long. See [`Job::expire`].
    pub(crate) fn expire(self, on_expiry: &dyn Fn()) {
        let task = ManuallyDrop::new(self);
        // SAFETY: the vtable matches the storage, and the task is disarmed before the call.
        unsafe { (task.vtable.drop)(&task.storage, Some(on_expiry)) }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // SAFETY: the vtable matches the storage, and every other way out disarms this one.
        unsafe { (self.vtable.drop)(&self.storage, None) }
    }
}

/// A task that fits in another, beside one word.
#[repr(C)]
pub(crate) struct SmallTask {
    storage: SmallStorage,
    vtable: &'static VTable,
    not_sync: PhantomData<Cell<()>>,
}

impl SmallTask {
    /// # Safety
    ///
    /// `self` is not used or dropped afterwards.
    #[inline]
    unsafe fn to_task(&self) -> Task {
        Task {
            storage: store(self.storage),
            vtable: self.vtable,
            not_sync: PhantomData,
        }
    }
}

impl From<SmallTask> for Task {
    #[inline]
    fn from(small: SmallTask) -> Self {
        // SAFETY: it is disarmed.
        unsafe { ManuallyDrop::new(small).to_task() }
    }
}

impl Drop for SmallTask {
    fn drop(&mut self) {
        // SAFETY: this is its end.
        drop(unsafe { self.to_task() });
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
