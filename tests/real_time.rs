//! That a real-time caller makes no system call, as the kernel sees it.
#![cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]

mod support;

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use handoff_pool::IdleStrategy;
use support::*;

const PR_SET_SYSCALL_USER_DISPATCH: libc::c_int = 59;
const ALLOW: u8 = 0;
const TRAP: u8 = 1;

/// The kernel reads this on each of the watched thread's system calls.
static SELECTOR: AtomicU8 = AtomicU8::new(ALLOW);

extern "C" fn on_system_call(_signal: libc::c_int) {
    SELECTOR.store(ALLOW, SeqCst);
}

/// Whether `action` tries to make a system call. The first one is skipped. Needs Linux 5.11.
fn calls_the_kernel(action: impl FnOnce()) -> bool {
    // SAFETY: the handler only stores to an atomic, and the selector is static.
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
            SELECTOR.as_ptr(),
        )
    };
    assert_eq!(watching, 0, "{}", std::io::Error::last_os_error());
    SELECTOR.store(TRAP, SeqCst);
    action();
    SELECTOR.swap(ALLOW, SeqCst) == ALLOW
}

#[test]
fn handing_off_queueing_and_being_refused_make_no_system_call() {
    watched(|| {
        assert!(calls_the_kernel(std::thread::yield_now));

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
