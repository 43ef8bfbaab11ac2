//! What a flood of tiny tasks leaves behind: searching workers, and sleepers that were left asleep.

use handoff_pool::{IdleStrategy, Pool, Submitter};

use crate::support::*;

const WORKERS: usize = 8;

fn flood(pool: &Submitter, tally: &Tally) -> usize {
    let count = scaled(5_000);
    (0..count).for_each(|_| pool.execute(tally.task()).unwrap());
    count
}

#[test]
fn tasks_that_wait_for_each_other_all_start_in_the_middle_of_a_flood() {
    watched(|| {
        let growing = [
            fixed(WORKERS, 1024).prestart(false),
            elastic(1, WORKERS, 1024).grow_first(true),
        ];
        for builder in STRATEGIES
            .map(|idle| fixed(WORKERS, 1024).idle(idle))
            .into_iter()
            .chain(growing)
        {
            let (pool, tally) = (builder.build().unwrap(), Tally::new());
            let mut sent = 0;
            for _ in 0..scaled(5) {
                sent += flood(&pool, &tally);
                let gate = Gate::new();
                (0..WORKERS).for_each(|_| pool.execute(gate.task()).unwrap());
                gate.await_arrivals(WORKERS);
                gate.open();
            }
            pool.wait_idle();
            assert_eq!(tally.runs_and_drops(), (sent, sent));
        }
    });
}

#[test]
fn admission_is_exact_after_a_flood() {
    watched(|| {
        let pool = fixed(WORKERS, 256).build().unwrap();
        for _ in 0..scaled(10) {
            flood(&pool, &Tally::new());
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn children_run_in_place_hold_up_no_other_task() {
    watched(|| {
        let (pool, tally) = (Pool::new(2).unwrap(), Tally::new());
        let (inside, seen) = (pool.submitter(), tally.clone());
        let parent = pool.submit(move || {
            while seen.runs() == 0 {
                inside.submit(|| ()).unwrap().join().unwrap();
            }
        });
        eventually("children have run", || {
            pool.stats().completed >= scaled(10_000) as u64
        });
        pool.execute(tally.task()).unwrap();
        parent.unwrap().join().unwrap();
        assert_eq!(tally.runs(), 1);
    });
}

#[test]
fn a_lone_caller_finds_its_worker_after_a_flood() {
    watched(|| {
        let pool = Pool::builder()
            .threads(2)
            .idle(IdleStrategy::Park)
            .build()
            .unwrap();
        flood(&pool, &Tally::new());
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        for _ in 0..scaled(2_000) {
            pool.submit(|| ()).unwrap().join().unwrap();
            pool.try_handoff(|| ()).unwrap();
        }
        gate.open();
    });
}
