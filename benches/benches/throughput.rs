//! Floods under criterion, to follow one contestant from change to change.
//!
//! criterion does not pair its samples by floor: to compare contestants, use the `flood` case.

use std::cell::RefCell;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{
    BenchmarkGroup, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use handoff_pool_benches::contestants::{Contestant, Entrant, Trial};
use handoff_pool_benches::harness::clock::MICROSECOND;
use handoff_pool_benches::harness::threads;
use handoff_pool_benches::loads::flood::Flood;

struct Bench<'a, 'b, const WORDS: usize> {
    group: RefCell<&'a mut BenchmarkGroup<'b, WallTime>>,
    name: &'static str,
    flood: Flood<WORDS>,
}

impl<const WORDS: usize> Trial for Bench<'_, '_, WORDS> {
    type Output = ();

    fn run<C: Contestant>(&self, start: impl Fn() -> C) {
        // Started on first use, so that a contestant that is filtered out never runs.
        let mut pool = None;
        self.group
            .borrow_mut()
            .bench_function(self.name, |bencher| {
                let pool = pool.get_or_insert_with(&start);
                bencher.iter_custom(|floods| {
                    Duration::from_nanos((0..floods).map(|_| self.flood.time(pool)).sum())
                });
            });
    }
}

fn bench<const WORDS: usize>(criterion: &mut Criterion, name: &str, flood: Flood<WORDS>) {
    let mut group = criterion.benchmark_group(name);
    group
        .throughput(Throughput::Elements(flood.tasks))
        .sampling_mode(SamplingMode::Flat);
    for entrant in Entrant::ALL {
        let trial = Bench {
            group: RefCell::new(&mut group),
            name: entrant.name(),
            flood,
        };
        threads::isolated(|| entrant.enter(flood.producers as usize, &trial));
    }
    group.finish();
}

fn floods(criterion: &mut Criterion) {
    bench(criterion, "tiny", Flood::TINY);
    bench(criterion, "four-producers", Flood::TINY.with_producers(4));
    bench(
        criterion,
        "200-byte-captures",
        Flood::TINY.capturing::<25>(),
    );
    bench(criterion, "1us-tasks", Flood::lasting(MICROSECOND));
    bench(criterion, "10us-tasks", Flood::lasting(10 * MICROSECOND));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = floods
}
criterion_main!(benches);
