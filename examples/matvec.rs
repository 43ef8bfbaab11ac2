//! Token-by-token inference in miniature: a chain of small matrix-vector products, each of which
//! takes microseconds and needs the one before. Run it with `--release` for times that mean anything.

use std::iter::zip;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_pool::Pool;

const WIDTH: usize = 256;
const LAYERS: usize = 6;
const TOKENS: usize = if cfg!(debug_assertions) { 10 } else { 2000 };
/// Enough work that handing an item out costs little beside it, and several items for each thread.
const ROWS_IN_A_CHUNK: usize = 16;

/// Computes a few neighbouring outputs from their rows of a matrix.
fn multiply(outputs: &mut [f32], rows: &[f32], input: &[f32]) {
    for (output, row) in outputs.iter_mut().zip(rows.chunks(WIDTH)) {
        // Eight sums, which the compiler keeps in vector registers.
        let mut sums = [0.0; 8];
        for (weights, inputs) in zip(row.as_chunks::<8>().0, input.as_chunks::<8>().0) {
            for lane in 0..8 {
                sums[lane] += weights[lane] * inputs[lane];
            }
        }
        *output = sums.iter().sum::<f32>().clamp(-1.0, 1.0);
    }
}

/// Feeds the model its own output, and returns the last one with the time for each product.
fn generate(
    model: &[Vec<f32>],
    product: impl Fn(&mut [f32], &[f32], &[f32]),
) -> (Vec<f32>, Duration) {
    let (mut input, mut output) = (vec![0.5; WIDTH], vec![0.0; WIDTH]);
    let start = Instant::now();
    for matrix in model.iter().cycle().take(TOKENS * LAYERS) {
        product(&mut output, matrix, &input);
        std::mem::swap(&mut input, &mut output);
    }
    (input, start.elapsed() / (TOKENS * LAYERS) as u32)
}

fn main() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut matrix = || Vec::from_iter((0..WIDTH * WIDTH).map(|_| (rng.f32() - 0.5) * 0.4));
    let model = Vec::from_iter((0..LAYERS).map(|_| matrix()));
    let (expected, serial) = generate(&model, multiply);

    let pool = Pool::builder().build()?;
    let (output, parallel) = generate(&model, |output, matrix, input| {
        let chunks = output
            .chunks_mut(ROWS_IN_A_CHUNK)
            .zip(matrix.chunks(ROWS_IN_A_CHUNK * WIDTH));
        pool.for_each(chunks, |(outputs, rows)| multiply(outputs, rows, input));
    });

    ensure!(output == expected, "the outputs differ");
    ensure!(
        output.iter().any(|&value| value != 0.0),
        "the signal died out"
    );
    println!(
        "Each {WIDTH} x {WIDTH} product took {serial:.1?} alone, and {parallel:.1?} on the pool"
    );
    Ok(())
}
