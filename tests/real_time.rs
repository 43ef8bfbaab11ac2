//! That a real-time caller makes no system call, as the kernel sees it.
#![cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]

mod support;

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::thread;

use handoff_pool::{IdleStrategy, Pool};
use support::*;

const PR_SET_SYSCALL_USER_DISPATCH: libc::c_int = 59;
const ALLOW: u8 = 0;
const TRAP: u8 = 1;

thread_local! {
    /// The kernel reads this on each of a watched thread's system calls.
    static SELECTOR: AtomicU8 = const { AtomicU8::new(ALLOW) };
}

/// Returns the previous choice.
fn select(choice: u8) -> u8 {
    SELECTOR.with(|selector| selector.swap(choice, SeqCst))
}

extern "C" fn on_system_call(_signal: libc::c_int) {
    select(ALLOW);
}

/// Whether `action` tries to make a system call. The first one is skipped. Needs Linux 5.11.
fn calls_the_kernel(action: impl FnOnce()) -> bool {
    // SAFETY: the handler only stores to an atomic, and the selector lasts as long as its thread.
    let watching = unsafe {
        libc::signal(
            libc::SIGSYS,
            on_system_call as *const () as libc::sighandler_t,
        );
        libc::prctl(
            PR_SET_SYSCALL_USER_DISPATCH,
            1_u64,
            0_u64,
            0_u64,
            SELECTOR.with(AtomicU8::as_ptr),
        )
    };
    assert_eq!(watching, 0, "{}", std::io::Error::last_os_error());
    select(TRAP);
    action();
    select(ALLOW) == ALLOW
}

#[test]
fn a_lone_submitter_makes_no_system_call_to_hand_off_queue_or_be_refused() {
    watched(|| {
        assert!(calls_the_kernel(thread::yield_now));

        for (threads, capacity) in [(1, 0), (1, 8), (2, 4096)] {
            let pool = fixed(threads, capacity)
                .idle(IdleStrategy::Spin)
                .build()
                .unwrap();
            // Says how many of its tasks were accepted.
            let offer = |count| {
                let mut accepted = 0;
                assert!(!calls_the_kernel(|| {
                    for _ in 0..count {
                        accepted += usize::from(pool.try_handoff(|| ()).is_ok());
                        accepted += usize::from(pool.try_execute(|| ()).is_ok());
                    }
                }));
                accepted
            };
            assert!(offer(20_000) > 0);
            pool.wait_idle();

            // After a join, the next submit may wait for that worker.
            pool.submit(|| ()).unwrap().join().unwrap();
            assert!(offer(1) > 0);
            pool.wait_idle();

            let gate = occupy(&pool, threads);
            assert_eq!(offer(capacity + 1), capacity);
            gate.open();
        }
    });
}

#[test]
fn a_hand_off_makes_no_system_call_whatever_other_submitters_do() {
    let rivals: [fn(&Pool); 4] = [
        |pool| drop(pool.try_execute(|| ())),
        |pool| pool.execute(|| ()).unwrap(),
        |pool| pool.submit(|| ()).unwrap().join().unwrap(),
        |pool| pool.wait_idle(),
    ];
    watched(move || {
        for rival in rivals {
            let pool = fixed(2, 4).idle(IdleStrategy::Spin).build().unwrap();
            let (done, rounds) = (AtomicBool::new(false), Tally::new());
            thread::scope(|threads| {
                let _stop = on_drop(|| done.store(true, SeqCst));
                threads.spawn(|| {
                    while !done.load(SeqCst) {
                        rival(&pool);
                        rounds.task()();
                    }
                });
                let mut offers = 0;
                while offers < 500_000 || rounds.runs() < 20 {
                    assert!(!calls_the_kernel(|| {
                        (0..1_000).for_each(|_| drop(pool.try_handoff(|| ())));
                    }));
                    offers += 1_000;
                }
            });
        }
    });
}
