//! What a flood of tiny tasks leaves behind: lingering workers, a lookout, spared sleepers.

use handoff_pool::Submitter;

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
        for strategy in STRATEGIES {
            let (pool, tally) = (
                fixed(WORKERS, 1024).idle(strategy).build().unwrap(),
                Tally::new(),
            );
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
