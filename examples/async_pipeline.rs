//! A pipeline of async stages, joined by bounded channels: a paced source, a parser, a checksum and
//! a sink. It prints how long a record takes from end to end.

mod latency;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::channel::mpsc::{Receiver, channel};
use futures::{SinkExt, StreamExt};
use handoff_pool::{Pool, Submitter};

const RECORDS: u32 = 5_000;
const GAP: Duration = Duration::from_micros(100);
/// How many records a stage may get ahead of the next.
const BUFFER: usize = 16;

struct Record<T> {
    sent: Instant,
    body: T,
}

/// Spawns a future that sends a line of text every `GAP`.
fn source(pool: &Submitter) -> Result<Receiver<Record<String>>> {
    let (mut output, records) = channel(BUFFER);
    let (timers, start) = (pool.clone(), Instant::now());
    drop(pool.spawn(async move {
        for number in 0..RECORDS {
            timers.sleep_until(start + number * GAP).await;
            let (sent, body) = (Instant::now(), number.to_string());
            if output.send(Record { sent, body }).await.is_err() {
                break;
            }
        }
    })?);
    Ok(records)
}

/// Spawns a future that applies `step` to each record. It ends when either neighbour does.
fn stage<T: Send + 'static, U: Send + 'static>(
    pool: &Submitter,
    input: Receiver<Record<T>>,
    step: fn(T) -> U,
) -> Result<Receiver<Record<U>>> {
    let (output, records) = channel(BUFFER);
    let stepped = input.map(move |Record { sent, body }| {
        let body = step(body);
        Ok(Record { sent, body })
    });
    drop(pool.spawn(stepped.forward(output))?);
    Ok(records)
}

fn checksum(number: u32) -> u32 {
    crc32fast::hash(&number.to_le_bytes())
}

fn main() -> Result<()> {
    let pool = Pool::builder().build()?;
    let lines = source(&pool)?;
    let numbers = stage(&pool, lines, |line| line.parse().expect("a number"))?;
    let checksums = stage(&pool, numbers, checksum)?;
    let sink = checksums.map(|record| (record.body, record.sent.elapsed()));
    let (checksums, delays): (Vec<_>, Vec<_>) = pool.spawn(sink.unzip())?.join()?;

    ensure!(checksums.into_iter().eq((0..RECORDS).map(checksum)));
    latency::print_percentiles("From source to sink", delays);
    Ok(())
}
