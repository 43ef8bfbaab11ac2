//! Percentiles for the examples that measure something.

use std::time::Duration;

use hdrhistogram::Histogram;

pub fn print_percentiles(title: &str, samples: impl IntoIterator<Item = Duration>) {
    let mut nanos = Histogram::<u64>::new(3).expect("three digits is a valid precision");
    for sample in samples {
        nanos
            .record(sample.as_nanos() as u64)
            .expect("the histogram grows to fit");
    }
    println!("{title}, {} samples:", nanos.len());
    for (label, quantile) in [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)] {
        let latency = Duration::from_nanos(nanos.value_at_quantile(quantile));
        println!("  {label} {latency:>10.1?}");
    }
}
