//! A frame loop that lends slices of its state to the pool: no `Arc`, no copies.

mod latency;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_pool::Pool;

const FRAMES: usize = 240;
const FRAME_TIME: Duration = Duration::from_micros(4167);
const PARTICLES: usize = 20_000;
const CHUNK: usize = 1000;

#[derive(Clone, PartialEq)]
struct Particle {
    height: f32,
    speed: f32,
}

fn advance(particles: &mut [Particle]) {
    let step = FRAME_TIME.as_secs_f32();
    for particle in particles {
        particle.speed -= 9.81 * step;
        particle.height += particle.speed * step;
        if particle.height < 0.0 {
            particle.height = -particle.height;
            particle.speed *= -0.8;
        }
    }
}

fn rising(particles: &[Particle]) -> usize {
    particles
        .iter()
        .filter(|particle| particle.speed > 0.0)
        .count()
}

fn highest(particles: &[Particle]) -> f32 {
    particles
        .iter()
        .map(|particle| particle.height)
        .fold(0.0, f32::max)
}

/// Advances the world by one frame, and returns its summary.
fn frame(pool: &Pool, world: &mut [Particle]) -> Result<(usize, f32)> {
    pool.for_each(world.chunks_mut(CHUNK), advance);

    // A scope runs unlike jobs side by side, and they can fan out in turn.
    pool.scope(|scope| {
        let top = scope.spawn(|| highest(world));
        let counts = pool.map(world.chunks(CHUNK), rising);
        Ok((counts.iter().sum(), top.join()?))
    })
}

fn main() -> Result<()> {
    let pool = Pool::builder().thread_name("frame").build()?;
    let dropped_from = |index| Particle {
        height: index as f32 / 4000.0,
        speed: 0.0,
    };
    let mut world: Vec<_> = (0..PARTICLES).map(dropped_from).collect();
    let mut serial = world.clone();

    let (mut summaries, mut work_times) = (Vec::new(), Vec::new());
    for _ in 0..FRAMES {
        // The workers slept between frames. Keep them awake across this one's phases.
        pool.keep_hot(FRAME_TIME / 8);
        let start = Instant::now();
        summaries.push(frame(&pool, &mut world)?);
        work_times.push(start.elapsed());
        thread::sleep(FRAME_TIME.saturating_sub(start.elapsed()));
    }

    for summary in summaries {
        advance(&mut serial);
        ensure!(
            summary == (rising(&serial), highest(&serial)),
            "a frame differs from the serial run"
        );
    }
    ensure!(world == serial, "the world differs from the serial run");
    println!("{FRAMES} frames of {PARTICLES} particles match a serial run");
    latency::print_percentiles("Work per frame", work_times);
    Ok(())
}
