//! What tasks do, and the proof that they did it.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::clock::now;

/// A fixed amount of arithmetic. Unlike a timed spin, it does not pass while pre-empted.
#[inline]
pub fn churn(rounds: u64) -> u64 {
    let round = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    black_box((0..rounds).fold(black_box(1), round))
}

/// The rounds of [`churn`] that take this many nanoseconds.
pub fn rounds_lasting(nanoseconds: u64) -> u64 {
    const PROBE: u64 = 100_000;
    static PROBE_TIME: LazyLock<u64> = LazyLock::new(|| {
        let time = |_| {
            let started = now();
            churn(black_box(PROBE));
            now() - started
        };
        (0..20).map(time).fold(u64::MAX, u64::min)
    });
    nanoseconds * PROBE / *PROBE_TIME
}

/// As [`rounds_lasting`], for calls so close together that the CPU overlaps them.
pub fn rounds_in_a_row(nanoseconds: u64) -> u64 {
    const CALLS: u64 = 32;
    let time = |rounds| {
        let started = now();
        for _ in 0..CALLS {
            churn(black_box(rounds));
        }
        (now() - started) / CALLS
    };
    let mut rounds = rounds_lasting(nanoseconds);
    while (0..5).any(|_| time(rounds) < nanoseconds) {
        rounds += rounds / 32 + 1;
    }
    rounds
}

/// Made-up words, which compress about as well as prose.
pub fn text(bytes: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let word = |_| (0..rng.u8(2..10)).map(|_| rng.u8(b'a'..=b'z')).collect();
    let words: Vec<Vec<u8>> = (0..2_000).map(word).collect();
    let mut text = Vec::new();
    while text.len() < bytes {
        let rank = rng.f64().powi(3) * words.len() as f64;
        text.extend(&words[rank as usize]);
        text.push(b' ');
    }
    text.truncate(bytes);
    text
}

/// A line for each thread, so that workers don't contend while they count.
static TALLIES: [CachePadded<AtomicU64>; 32] = [const { CachePadded::new(AtomicU64::new(0)) }; 32];

#[inline]
pub fn tally(tasks: u64) {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static OWN: Cell<Option<&'static AtomicU64>> = const { Cell::new(None) };
    }
    let own = OWN.get().unwrap_or_else(|| {
        let own = &*TALLIES[NEXT.fetch_add(1, Relaxed) % TALLIES.len()];
        OWN.set(Some(own));
        own
    });
    own.fetch_add(tasks, Relaxed);
}

/// The sum of every [`tally`] so far.
pub fn tallied() -> u64 {
    TALLIES.iter().map(|tally| tally.load(Relaxed)).sum()
}
