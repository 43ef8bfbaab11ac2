//! Seeds, and ways for a simulated thread to wait.

use fastrand::Rng;
use simulated_pool::machine::{Machine, US};
use simulated_pool::primitives::{Condvar, Mutex, thread};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// Runs `test` on a different machine for each seed, with pre-emptions injected.
///
/// `SIM_SEEDS=5000` runs that many seeds in place of `quick`, and `SIM_SEED=17` just that one.
pub fn for_each_seed(quick: u64, test: fn(Rng)) {
    let setting = |name| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().expect(name))
    };
    let seeds = match setting("SIM_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("SIM_SEEDS").unwrap_or(quick),
    };
    for seed in seeds {
        let mut random = Rng::with_seed(seed);
        let mut machine = Machine {
            seed,
            preempt_one_in: Some(pick(&mut random, [10, 100, 1_000, 10_000])),
            step_limit: 50_000_000,
            ..Machine::with_cpus(pick(&mut random, [1, 2, 4, 8, 16, 32, 64]))
        };
        // Quick wake-ups bring a sleeper into races that it would otherwise miss.
        if random.bool() {
            (machine.costs.wake_call, machine.costs.wake_latency) = (0, US / 10);
        }
        if let Err(failure) = machine.try_run(move || test(random)) {
            panic!("{failure}\nTo run it again, set SIM_SEED={seed}");
        }
    }
}

pub fn pick<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}

/// Mostly short, and at most `2^bits` nanoseconds.
pub fn some_time(random: &mut Rng, bits: u32) -> u64 {
    let bits = random.u32(..=bits);
    random.u64(..1 << bits)
}

pub fn sleep(nanoseconds: u64) {
    thread::sleep(Duration::from_nanos(nanoseconds));
}

/// A count that threads can sleep on. One that is never reached ends the run as a deadlock.
#[derive(Default)]
pub struct Counter(Mutex<usize>, Condvar);

impl Counter {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    pub fn add(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
    }

    pub fn wait_for(&self, target: usize) {
        let mut count = self.0.lock().unwrap();
        while *count < target {
            count = self.1.wait(count).unwrap();
        }
    }
}

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.add();
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, wakes) = (pin!(future), Counter::new());
    let waker = Waker::from(Arc::clone(&wakes));
    let mut polls = 0;
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
        polls += 1;
        wakes.wait_for(polls);
    }
}
