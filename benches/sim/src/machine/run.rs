//! A run's state, and the loop that gives each coroutine its turns.

use super::Machine;
use super::cache::Caches;
use super::kernel::{Kernel, Status, ThreadId};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::mem::{self, ManuallyDrop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::rc::Rc;

const STACK_BYTES: usize = 512 << 10;

/// Why a coroutine is resumed.
enum Resume {
    Run,
    /// The run has failed: say where you are.
    Report,
}

type Body = Box<dyn FnOnce()>;
type SimulatedThread = Coroutine<Resume, Option<Backtrace>, std::thread::Result<()>>;

pub(super) struct Run {
    pub(super) machine: Machine,
    pub(super) kernel: Kernel,
    pub(super) caches: Caches,
    pub(super) random: fastrand::Rng,
    pub(super) steps: u64,
    /// Who sleeps on each address.
    pub(super) futexes: FxHashMap<usize, VecDeque<ThreadId>>,
    /// Threads that have yet to be given a coroutine.
    pub(super) unborn: VecDeque<Body>,
    /// Values by their owner (a thread, or `None` for the process) and the address of their key.
    pub(super) variables: FxHashMap<(Option<ThreadId>, usize), &'static dyn Any>,
    /// The thread that began the unwinding which std sees, if it was suspended since.
    pub(super) unwinding: Option<ThreadId>,
}

thread_local! {
    /// Has no destructor, so that the allocator can look at it at any time.
    static RUN: RefCell<ManuallyDrop<Option<Run>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static YIELDER: Cell<*const Yielder<Resume, Option<Backtrace>>> = const { Cell::new(ptr::null()) };
}

#[inline]
pub(super) fn with<T>(action: impl FnOnce(&mut Run) -> T) -> T {
    RUN.with_borrow_mut(|run| action(run.as_mut().expect("this needs `Machine::run`")))
}

/// Calls `action` only if the caller is simulated code, and not the simulator itself.
pub(super) fn if_simulated(action: impl FnOnce(&mut Run)) {
    if YIELDER.get().is_null() {
        return;
    }
    RUN.with(|run| {
        if let Ok(Some(run)) = run.try_borrow_mut().as_deref_mut().map(|run| run.as_mut()) {
            action(run);
        }
    });
}

/// Returns at the current thread's next turn.
pub(super) fn suspend() {
    let pointer = YIELDER.replace(ptr::null());
    // SAFETY: it is not null only while its coroutine runs, and lives as long as that coroutine.
    let yielder = unsafe { pointer.as_ref() }.expect("this needs a simulated thread");
    let mut report = None;
    while let Resume::Report = yielder.suspend(report) {
        report = Some(Backtrace::force_capture());
    }
    YIELDER.set(pointer);
}

fn start(body: Body) -> SimulatedThread {
    let stack = DefaultStack::new(STACK_BYTES).expect("no memory for a stack");
    with(|run| run.caches.forget(stack.limit().get()..stack.base().get()));
    Coroutine::with_stack(stack, |yielder, _| {
        YIELDER.set(yielder);
        let outcome = catch_unwind(AssertUnwindSafe(body));
        YIELDER.set(ptr::null());
        outcome
    })
}

/// A panic that ended a thread, a deadlock, or a run past its step limit.
#[derive(Debug)]
pub struct Failure(String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Machine {
    /// Runs `main` and every thread that it starts to their ends.
    pub fn try_run<T: 'static>(self, main: impl FnOnce() -> T + 'static) -> Result<T, Failure> {
        let result = Rc::new(Cell::new(None));
        let theirs = Rc::clone(&result);
        let body: Body = Box::new(move || theirs.set(Some(main())));
        let mut run = Run {
            machine: self,
            kernel: Kernel::new(&self),
            caches: Caches::default(),
            random: fastrand::Rng::with_seed(self.seed),
            steps: 0,
            futexes: FxHashMap::default(),
            unborn: VecDeque::from([body]),
            variables: FxHashMap::default(),
            unwinding: None,
        };
        run.kernel.add_thread();
        let outer = RUN.with_borrow_mut(|current| current.replace(run));
        assert!(outer.is_none(), "a machine can't run inside another");

        let mut threads = Vec::new();
        let outcome = take_turns(&mut threads).map_err(|cause| describe(&cause, threads));
        drop(RUN.with_borrow_mut(|run| run.take()));
        outcome.map(|()| result.take().expect("the main thread has ended"))
    }
}

fn take_turns(threads: &mut Vec<Option<SimulatedThread>>) -> Result<(), String> {
    while let Some(id) = with(|run| run.kernel.next_turn()) {
        while threads.len() <= id {
            threads.push(with(|run| run.unborn.pop_front()).map(start));
        }
        let thread = threads[id].as_mut().expect("an ended thread has no turns");
        if let CoroutineResult::Return(outcome) = thread.resume(Resume::Run) {
            threads[id] = None;
            with(|run| run.kernel.leave_cpu(Status::Ended));
            outcome.map_err(|panic| format!("thread {id} panicked: {}", message(&*panic)))?;
        }
        let is_over_limit = with(|run| {
            run.unwinding = run
                .unwinding
                .or(Some(id))
                .filter(|_| std::thread::panicking());
            run.steps > run.machine.step_limit
        });
        if is_over_limit {
            return Err("too many steps".into());
        }
    }
    if threads.iter().any(Option::is_some) {
        return Err("deadlock".into());
    }
    Ok(())
}

fn message(panic: &dyn Any) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref().copied())
        .unwrap_or("no message")
}

/// Lists the threads that are left, and where each one is.
fn describe(cause: &str, threads: Vec<Option<SimulatedThread>>) -> Failure {
    let (seed, now) = with(|run| (run.machine.seed, run.kernel.now));
    let mut text = format!("seed {seed}, at {now} ns: {cause}");
    for (id, thread) in threads.into_iter().enumerate() {
        let Some(mut thread) = thread else { continue };
        let status = with(|run| run.kernel.threads[id].status);
        let stack = thread.resume(Resume::Report).as_yield().flatten();
        let places = stack.map(|stack| places(&stack)).unwrap_or_default();
        let _ = write!(text, "\nthread {id}, {status:?}: {places}");
        // Unwinding it would run destructors that wait for the other threads.
        mem::forget(thread);
    }
    with(|run| mem::forget(mem::take(&mut run.unborn)));
    Failure(text)
}

/// The innermost frames that are the pool's or its caller's.
fn places(stack: &Backtrace) -> String {
    const OTHERS: [&str; 4] = ["/rustc/", "corosensei", "src/machine/", "src/sys/"];
    let text = stack.to_string();
    let mut places: Vec<_> = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("at "))
        .filter(|path| !OTHERS.iter().any(|other| path.contains(other)))
        .filter_map(|path| path.rsplit('/').next()?.rsplit_once(':'))
        .map(|(file_and_line, _column)| file_and_line)
        .collect();
    places.dedup();
    places.truncate(8);
    places.join(" < ")
}
