//! Parallel loops over chunks: even ones, skewed ones, and a chain of matrix-vector products.

use std::hint::black_box;
use std::time::Duration;
use std::{array, mem, thread};

use crate::contestants::Looper;
use crate::harness::block::{Sample, time_calls};
use crate::harness::clock::MILLISECOND;
use crate::harness::work::churn;

const DURATION: u64 = 12 * MILLISECOND;
/// In words, of which each chunk has whole cache lines' worth.
const CHUNK: usize = 48;

/// A loop whose chunks all take the same time.
#[derive(Clone, Copy)]
pub struct Even {
    pub chunks: usize,
    pub rounds: u64,
}

impl Even {
    pub fn for_each(self, looper: &mut Looper) -> Sample {
        let mut words = vec![0_u64; self.chunks * CHUNK];
        let mut loops = 0;
        let sample = time_calls(DURATION, |_| {
            looper.for_each(&mut words, CHUNK, move |_, chunk| {
                churn(self.rounds);
                chunk[CHUNK / 2] += 1;
            });
            loops += 1;
        });
        assert!(words.chunks(CHUNK).all(|chunk| chunk[CHUNK / 2] == loops));
        sample
    }

    pub fn fold(self, looper: &mut Looper) -> Sample {
        let words: Vec<u64> = (0..).take(self.chunks * CHUNK).collect();
        let expected = words.iter().step_by(CHUNK).sum();
        time_calls(DURATION, |_| {
            let sum = looper.sum(black_box(&words), CHUNK, move |chunk| {
                churn(self.rounds);
                chunk[0]
            });
            assert_eq!(sum, expected);
        })
    }
}

/// Many empty items, and a few slow ones side by side. They sleep, so that more workers than CPUs
/// can share them.
pub fn skewed(looper: &mut Looper) -> Sample {
    let mut visits = vec![0_u64; 19_000];
    let mut loops = 0;
    let sample = time_calls(DURATION, |_| {
        looper.for_each(&mut visits, 1, |index, item| {
            if (7_700..7_731).contains(&index) {
                thread::sleep(Duration::from_micros(1_100));
            }
            item[0] += 1;
        });
        loops += 1;
    });
    assert!(visits.iter().all(|count| *count == loops));
    sample
}

/// Square layers, each of which needs the whole of the last one's output.
pub struct Model {
    width: usize,
    layers: Vec<Vec<f32>>,
}

impl Model {
    const ROWS_IN_A_CHUNK: usize = 16;

    pub fn new(layers: usize, width: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut weight = || (rng.f32() - 0.5) * 4.0 / (width as f32).sqrt();
        let layer = |_| (0..width * width).map(|_| weight()).collect();
        Self {
            width,
            layers: (0..layers).map(layer).collect(),
        }
    }

    /// The time for each pass through all the layers.
    pub fn time(&self, looper: &mut Looper) -> Sample {
        let expected = self.pass(&mut Looper::Serial);
        time_calls(DURATION, |_| assert!(self.pass(looper) == expected))
    }

    fn pass(&self, looper: &mut Looper) -> Vec<f32> {
        let (mut input, mut output) = (vec![0.5; self.width], vec![0.0; self.width]);
        for layer in &self.layers {
            let vector = input.as_slice();
            looper.for_each(&mut output, Self::ROWS_IN_A_CHUNK, move |index, chunk| {
                let rows = &layer[index * Self::ROWS_IN_A_CHUNK * vector.len()..];
                multiply(rows, vector, chunk);
            });
            mem::swap(&mut input, &mut output);
        }
        input
    }
}

/// Not inlined, so that every contestant runs the same instructions.
#[inline(never)]
fn multiply(rows: &[f32], vector: &[f32], output: &mut [f32]) {
    for (output, row) in output.iter_mut().zip(rows.chunks_exact(vector.len())) {
        *output = dot(row, vector).clamp(-1.0, 1.0);
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    const LANES: usize = 16;
    let (left, left_tail) = left.as_chunks::<LANES>();
    let (right, right_tail) = right.as_chunks::<LANES>();
    let tail: f32 = left_tail.iter().zip(right_tail).map(|(a, b)| a * b).sum();
    let add = |sums: [f32; LANES], (a, b): (&[f32; LANES], &[f32; LANES])| {
        array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
    };
    let sums = left.iter().zip(right).fold([0.0; LANES], add);
    sums.iter().sum::<f32>() + tail
}
