//! Other loads, run where the pool can't have a CPU to itself.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::Load;
use crate::contestants::{Contestant, Trial};
use crate::harness::block::{Block, warm_up};
use crate::harness::work::churn;
use crate::harness::{host, threads};

#[derive(Clone, Copy)]
pub enum Crowd {
    OneCpu,
    /// A computing thread for each CPU.
    BusyThreads,
    /// Another pool of the same kind, whose own caller makes round trips without a pause.
    SecondPool,
}

pub struct Crowded<L>(pub Crowd, pub L);

impl<L: Load> Trial for Crowded<L> {
    type Output = Block;

    fn run<C: Contestant>(&self, start: impl Fn() -> C) -> Block {
        let Self(crowd, load) = self;
        let block = || Block::measure(start(), None, |pool| load.apply(pool));
        match crowd {
            Crowd::OneCpu => host::on_one_cpu(block),
            Crowd::BusyThreads => beside(vec![|| churn(1000); host::cpus()], block),
            Crowd::SecondPool => {
                let mut neighbour = start();
                warm_up(&mut neighbour);
                beside(vec![move || neighbour.call(|| 0)], block)
            }
        }
    }
}

/// Runs `block` while a thread for each of `chores` repeats it.
fn beside(chores: Vec<impl FnMut() -> u64 + Send>, block: impl FnOnce() -> Block) -> Block {
    /// Also stops the chores if the block panics, which would otherwise hang the scope.
    struct Stop<'a>(&'a AtomicBool);

    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let (stopped, all_running) = (&AtomicBool::new(false), &Barrier::new(chores.len() + 1));
    thread::scope(|scope| {
        let _stop = Stop(stopped);
        for mut chore in chores {
            scope.spawn(move || {
                all_running.wait();
                while !stopped.load(Relaxed) {
                    chore();
                }
            });
        }
        all_running.wait();
        threads::ignore_existing();
        block()
    })
}
