//! Captures of every size and alignment survive every path through the pool.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use handoff_pool::{IdleStrategy, OnFull, Task, fits_inline};

use crate::support::*;

/// Sends a closure down each path: handed off, queued, spilled, handed back,
/// returned as a `Task`, and dropped. Five of the six run.
fn take_every_path<F: FnOnce() + Send + 'static>(closure: impl Fn() -> F) {
    let (pool, panics) = reporting(fixed(1, 1).on_full(OnFull::Spill));
    // A pool packs large closures only once it has seen a few.
    (0..4).for_each(|_| pool.execute(closure_of_size::<64>()).unwrap());
    pool.wait_idle();
    pool.try_handoff(closure()).unwrap();
    pool.wait_idle();

    let gate = occupy(&pool, 1);
    pool.execute(closure()).unwrap();
    pool.execute(closure()).unwrap();
    pool.try_execute(closure()).unwrap_err().into_inner()();
    gate.open();
    pool.wait_idle();

    let gate = occupy(&pool, 1);
    pool.execute(closure()).unwrap();
    pool.execute(closure()).unwrap();
    pool.shutdown_now().remove(0).run();
    gate.open();
    drop(pool);
    assert_eq!(panics.take(), [""; 0]);
}

fn check_size<const BYTES: usize>() {
    let pattern: [u8; BYTES] = std::array::from_fn(|index| index as u8);
    let pool = fixed(1, 1).idle(IdleStrategy::Spin).build().unwrap();
    assert_eq!(
        pool.submit(move || pattern).unwrap().join().unwrap(),
        pattern
    );

    let seen = Log::new();
    take_every_path(|| {
        let seen = seen.clone();
        move || seen.push(pattern)
    });
    assert_eq!(seen.take(), [pattern; 5]);
}

fn is_aligned<T>(value: &T) -> bool {
    std::ptr::from_ref(black_box(value)).is_aligned()
}

fn closure_of_size<const BYTES: usize>() -> impl FnOnce() + Send {
    holding([0_u8; BYTES])
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Aligned32(u8);

#[derive(Clone, Copy, PartialEq)]
#[repr(align(256))]
struct Aligned256(u8);

#[test]
fn fits_inline_means_at_most_48_bytes() {
    const { assert!(fits_inline(&|| ())) };
    assert!(fits_inline(&closure_of_size::<48>()));
    assert!(!fits_inline(&closure_of_size::<49>()));
    assert!(fits_inline(&holding(Aligned32(0))));
}

#[test]
fn captures_on_both_sides_of_each_limit_arrive_intact() {
    watched(|| {
        // The log adds a pointer to each.
        check_size::<0>();
        check_size::<1>();
        check_size::<32>();
        check_size::<33>();
        check_size::<40>();
        check_size::<41>();
        check_size::<2040>();
        check_size::<2041>();
        check_size::<4096>();
    });
}

#[test]
fn mixed_captures_from_many_threads_stay_apart_and_outlive_their_pool() {
    fn checker<T: Clone + PartialEq + Send + 'static, const N: usize>(
        fill: T,
        tally: &Tally,
    ) -> impl FnOnce() + Send + use<T, N> {
        let (values, count) = (
            std::array::from_fn::<T, N, _>(|_| fill.clone()),
            tally.task(),
        );
        move || {
            assert!(is_aligned(&values) && values.iter().all(|value| *value == fill));
            count();
        }
    }

    watched(|| {
        let (rounds, tally) = (scaled(400), Tally::new());
        let (pool, gate) = busy(fixed(1, 3 * rounds));
        std::thread::scope(|threads| {
            for seed in 0..3 {
                let (pool, tally, mut rng) = (&pool, &tally, fastrand::Rng::with_seed(seed));
                let mut submit = move || match rng.u8(..4) {
                    0 => pool.execute(checker::<_, 51>(rng.u8(..), tally)).is_ok(),
                    1 => pool.execute(checker::<_, 9>(rng.u128(..), tally)).is_ok(),
                    2 => pool
                        .execute(checker::<_, 2>(Aligned256(rng.u8(..)), tally))
                        .is_ok(),
                    _ => pool.execute(checker::<_, 900>(rng.u16(..), tally)).is_ok(),
                };
                threads.spawn(move || assert!((0..rounds).all(|_| submit())));
            }
        });
        let mut tasks = pool.shutdown_now();
        gate.open();
        drop(pool);
        fastrand::Rng::with_seed(3).shuffle(&mut tasks);
        tasks.into_iter().step_by(3).for_each(Task::run);
        assert_eq!(tally.runs_and_drops(), (rounds, 3 * rounds));
    });
}

#[test]
fn over_aligned_captures_and_results_are_aligned() {
    watched(|| {
        let (small, large) = (Aligned32(1), Aligned256(2));
        take_every_path(|| move || assert!(is_aligned(&small) && small.0 == 1));
        take_every_path(|| move || assert!(is_aligned(&large) && large.0 == 2));
        let pool = fixed(1, 1).build().unwrap();
        assert_eq!(on_worker(&pool, move |_| large).0, 2);
    });
}

#[test]
fn a_zero_sized_over_aligned_capture_is_dropped_once() {
    watched(|| {
        static DROPS: AtomicUsize = AtomicUsize::new(0);
        #[repr(align(128))]
        struct Marker;
        impl Drop for Marker {
            fn drop(&mut self) {
                DROPS.fetch_add(usize::from(is_aligned(self)), SeqCst);
            }
        }
        take_every_path(|| holding(Marker));
        assert_eq!(DROPS.load(SeqCst), 6);
    });
}

#[test]
fn captures_of_every_size_are_dropped_once() {
    watched(|| {
        let tally = Tally::new();
        take_every_path(|| tally.task());
        assert_eq!(tally.runs_and_drops(), (5, 6));
        take_every_path(|| holding((tally.token(), [0_u8; 100])));
        assert_eq!(tally.drops(), 12);
        take_every_path(|| holding((tally.token(), [0_u8; 3000])));
        assert_eq!(tally.drops(), 18);
    });
}

#[test]
fn a_panicking_task_drops_its_captures_once() {
    watched(|| {
        let (pool, tally) = (fixed(1, 4).build().unwrap(), Tally::new());
        let panicking = || {
            let token = tally.token();
            move || {
                let _token = token;
                boom("task");
            }
        };
        pool.execute(panicking()).unwrap();
        pool.submit(panicking()).unwrap().join().unwrap_err();
        assert_eq!(tally.drops(), 2);
    });
}
