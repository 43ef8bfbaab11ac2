//! The pool that numerical code writes for itself: helpers that always spin, and fixed shares.

use std::hint::spin_loop;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::thread;

use crossbeam_utils::CachePadded;

use crate::harness::clock::{MICROSECOND, MILLISECOND, now, sleep_until};

const STOP: u64 = u64::MAX;

/// The caller writes this line, and the helpers spin on it.
#[derive(Default)]
struct Orders {
    round: AtomicU64,
    job: AtomicPtr<()>,
    /// A [`Call`] that fits `job`.
    call: AtomicPtr<()>,
}

type Call = unsafe fn(*const (), usize) -> u64;

/// One helper writes this line, and the caller spins on it.
#[derive(Default)]
struct Reply {
    round: AtomicU64,
    result: AtomicU64,
}

struct Lines {
    orders: CachePadded<Orders>,
    replies: Vec<CachePadded<Reply>>,
}

pub struct SpinBarrier {
    lines: Arc<Lines>,
    round: u64,
}

impl SpinBarrier {
    /// The caller is one of the `threads`.
    pub fn start(threads: usize) -> Self {
        let lines = Arc::new(Lines {
            orders: CachePadded::default(),
            replies: (1..threads).map(|_| CachePadded::default()).collect(),
        });
        for share in 1..threads {
            let lines = Arc::clone(&lines);
            thread::spawn(move || help(&lines.orders, &lines.replies[share - 1], share));
        }
        let mut barrier = Self { lines, round: 0 };
        barrier.settle();
        barrier
    }

    /// Waits for each thread to have a CPU to itself: the kernel may start a helper on ours.
    fn settle(&mut self) {
        let deadline = now() + 200 * MILLISECOND;
        let mut prompt_rounds = 0;
        while prompt_rounds < 64 && now() < deadline {
            let started = now();
            self.run(|_| 0);
            prompt_rounds += 1;
            if now() - started > 20 * MICROSECOND {
                prompt_rounds = 0;
                // A thread that wakes is put on an idle CPU.
                sleep_until(now() + 100 * MICROSECOND);
            }
        }
    }

    pub fn threads(&self) -> usize {
        self.lines.replies.len() + 1
    }

    /// Calls `job` once with the number of each thread, and sums the results. A panic aborts.
    #[inline]
    pub fn run<F: Fn(usize) -> u64 + Sync>(&mut self, job: F) -> u64 {
        /// An `extern "C"` function can't unwind, so the caller can't leave while `job` is lent.
        extern "C" fn without_unwinding<F: Fn(usize) -> u64>(job: &F, share: usize) -> u64 {
            job(share)
        }

        /// # Safety
        ///
        /// `job` points to a live `F`.
        unsafe fn call<F: Fn(usize) -> u64>(job: *const (), share: usize) -> u64 {
            // SAFETY: the caller's promise.
            without_unwinding(unsafe { &*job.cast::<F>() }, share)
        }

        self.round += 1;
        let Lines { orders, replies } = &*self.lines;
        orders
            .job
            .store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        orders.call.store(call::<F> as Call as *mut (), Relaxed);
        // With the helpers' load of `round`: they see the job.
        orders.round.store(self.round, Release);
        let mut sum = without_unwinding(&job, 0);
        for reply in replies {
            while reply.round.load(Acquire) != self.round {
                spin_loop();
            }
            sum = sum.wrapping_add(reply.result.load(Relaxed));
        }
        sum
    }

    /// Calls `step` with each chunk's index and contents.
    #[inline]
    pub fn for_each<T: Send>(
        &mut self,
        items: &mut [T],
        chunk: usize,
        step: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let (length, threads) = (items.len(), self.threads());
        let chunks = length.div_ceil(chunk);
        let first = AtomicPtr::new(items.as_mut_ptr());
        self.run(move |share| {
            for index in share * chunks / threads..(share + 1) * chunks / threads {
                let start = index * chunk;
                let size = chunk.min(length - start);
                // SAFETY: each chunk lies within `items`, and in exactly one thread's share.
                step(index, unsafe {
                    std::slice::from_raw_parts_mut(first.load(Relaxed).add(start), size)
                });
            }
            0
        });
    }
}

impl Drop for SpinBarrier {
    fn drop(&mut self) {
        self.lines.orders.round.store(STOP, Relaxed);
    }
}

fn help(orders: &Orders, reply: &Reply, share: usize) {
    let mut done = 0;
    loop {
        match orders.round.load(Acquire) {
            STOP => return,
            round if round == done => spin_loop(),
            round => {
                // SAFETY: `run` stored a `Call` and its job before this round, and neither returns
                // nor changes them until the reply.
                let result = unsafe {
                    let call = std::mem::transmute::<*mut (), Call>(orders.call.load(Relaxed));
                    call(orders.job.load(Relaxed), share)
                };
                reply.result.store(result, Relaxed);
                // With the caller's load of `round`: it sees the result, and what the job wrote.
                reply.round.store(round, Release);
                done = round;
            }
        }
    }
}
