//! Items from an iterator of unknown length, mapped in order or visited in any.

use std::hint::black_box;
use std::io::Write;
use std::{iter, thread};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use pariter::IteratorExt;
use rayon::prelude::*;

use crate::contestants::{Handoff, Rayon};
use crate::harness::block::Sample;
use crate::harness::clock::now;
use crate::harness::host;
use crate::harness::work::{churn, tallied, tally, text};

/// The numbers below `count`, from an iterator that does not say how many there are.
fn numbers(count: u64) -> impl Iterator<Item = u64> + Send {
    let mut all = 0..count;
    iter::from_fn(move || black_box(all.next()))
}

fn time(items: u64, run: impl Fn(u64)) -> Sample {
    run(items / 4);
    let started = now();
    run(items);
    Sample::of_batch(now() - started, items)
}

/// A way to map items and to consume the results in order, in bounded memory.
#[derive(Clone, Copy)]
pub enum Ordered {
    Serial,
    Handoff,
    /// With this many items in flight for each thread.
    Pariter(usize),
    /// Collects this many items for each thread, maps them in parallel, and repeats.
    RayonBatches(usize),
}

impl Ordered {
    /// Times `map` over the numbers below `items`. `check` gets each result with its number.
    pub fn time<T: Send>(
        self,
        items: u64,
        map: impl Fn(u64) -> T + Send + Sync + Copy,
        check: impl Fn(u64, T),
    ) -> Sample {
        let threads = host::cpus();
        let consume = |count, results: &mut dyn Iterator<Item = T>| {
            let checked = (0..)
                .zip(results)
                .map(|(number, result)| check(number, result));
            assert_eq!(checked.fold(0, |seen, ()| seen + 1), count);
        };
        match self {
            Self::Serial => time(items, |count| consume(count, &mut numbers(count).map(map))),
            Self::Handoff => {
                let pool = Handoff::start(threads).0;
                time(items, |count| {
                    pool.scope(|scope| consume(count, &mut scope.map_iter(numbers(count), map)));
                })
            }
            Self::Pariter(window) => time(items, |count| {
                thread::scope(|scope| {
                    let mut results = numbers(count).parallel_map_scoped_custom(
                        scope,
                        |options| options.buffer_size(window * threads),
                        map,
                    );
                    consume(count, &mut results);
                });
            }),
            Self::RayonBatches(window) => {
                let pool = Rayon::start(threads).0;
                time(items, |count| {
                    let mut rest = numbers(count);
                    let batches = iter::from_fn(|| {
                        let batch: Vec<_> = rest.by_ref().take(window * threads).collect();
                        if batch.is_empty() {
                            return None;
                        }
                        Some(pool.install(|| batch.into_par_iter().map(map).collect::<Vec<_>>()))
                    });
                    consume(count, &mut batches.flatten());
                })
            }
        }
    }
}

/// Items that each compute for a while.
#[derive(Clone, Copy)]
pub struct Stream {
    pub items: u64,
    pub rounds: u64,
}

impl Stream {
    pub fn in_order(self, style: Ordered) -> Sample {
        let map = move |number| {
            churn(self.rounds);
            number
        };
        style.time(self.items, map, |number, result| assert_eq!(number, result))
    }

    pub fn for_each(self) -> Sample {
        let pool = Handoff::start(host::cpus()).0;
        self.visit(|count| pool.for_each(numbers(count), |number| self.step(number)))
    }

    pub fn par_bridge(self) -> Sample {
        let pool = Rayon::start(host::cpus()).0;
        self.visit(|count| {
            pool.install(|| {
                numbers(count)
                    .par_bridge()
                    .for_each(|number| self.step(number))
            });
        })
    }

    pub fn serial(self) -> Sample {
        self.visit(|count| numbers(count).for_each(|number| self.step(number)))
    }

    #[inline]
    fn step(self, number: u64) {
        churn(self.rounds);
        tally(number + 1);
    }

    fn visit(self, run: impl Fn(u64)) -> Sample {
        time(self.items, |count| {
            let before = tallied();
            run(count);
            assert_eq!(tallied() - before, count * (count + 1) / 2);
        })
    }
}

/// Text that is compressed block by block, as a parallel `gzip` does.
pub struct Archive {
    text: Vec<u8>,
    /// Of each block, compressed.
    checksums: Vec<u32>,
}

impl Archive {
    pub const BLOCK: usize = 47_000;

    pub fn new(blocks: usize) -> Self {
        let text = text(blocks * Self::BLOCK);
        let checksum = |block| crc32fast::hash(&compress(block));
        let checksums = text.chunks(Self::BLOCK).map(checksum).collect();
        Self { text, checksums }
    }

    pub fn time(&self, style: Ordered) -> Sample {
        let block = |number| &self.text[number as usize * Self::BLOCK..][..Self::BLOCK];
        style.time(
            self.checksums.len() as u64,
            move |number| compress(block(number)),
            |number, packed| assert_eq!(crc32fast::hash(&packed), self.checksums[number as usize]),
        )
    }
}

fn compress(block: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(block).expect("a Vec takes any write");
    encoder.finish().expect("a Vec takes any write")
}
