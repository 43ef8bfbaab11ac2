//! A simulation that fans out several times in each frame, and sleeps between frames.

use crate::harness::block::Sample;
use crate::harness::clock::{SECOND, now, sleep_until};
use crate::harness::comparison::Metric;
use crate::harness::runner::Runner;
use crate::harness::schedule::Schedule;
use crate::harness::threads::CpuMeter;
use crate::loads::batch::Batches;
use crate::report::Report;
use crate::report::check::Check;
use crate::report::table::Column;

const FRAME: u64 = SECOND / 240;
const STEPS_IN_A_FRAME: usize = 4;
const CHUNKS: usize = 32;
const PARTICLES_IN_A_CHUNK: usize = 512;

#[derive(Clone, PartialEq)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
}

struct Simulation;

impl Batches for Simulation {
    type Item = Vec<Particle>;

    /// Moves each particle under the gravity of a mass at the origin.
    fn step(chunk: &mut Vec<Particle>) -> u64 {
        const TIME_STEP: f32 = 1e-3;
        for Particle { position, velocity } in chunk.iter_mut() {
            let distance_squared = position.iter().map(|x| x * x).sum::<f32>() + 0.01;
            let pull = TIME_STEP / (distance_squared * distance_squared.sqrt());
            for (position, velocity) in position.iter_mut().zip(velocity) {
                *velocity -= *position * pull;
                *position += *velocity * TIME_STEP;
            }
        }
        chunk.len() as u64
    }

    fn measure(&self, fan_out: impl Fn(&mut Vec<Vec<Particle>>)) -> Sample {
        let particle = |index| Particle {
            position: [1.0, index as f32 / 100.0, 0.5],
            velocity: [0.0, 0.3, 0.1],
        };
        let mut serial: Vec<_> = (0..PARTICLES_IN_A_CHUNK).map(particle).collect();
        let mut chunks = vec![serial.clone(); CHUNKS];
        let Schedule { due, lead_in, .. } = Schedule::steady(FRAME, 40);

        let (meter, origin) = (CpuMeter::start(), now());
        let frame = |due: &u64| {
            sleep_until(origin + due);
            let started = now();
            (0..STEPS_IN_A_FRAME).for_each(|_| fan_out(&mut chunks));
            now() - started
        };
        let times: Vec<_> = due.iter().map(frame).collect();
        let cpu = meter.stop();

        for _ in 0..due.len() * STEPS_IN_A_FRAME {
            Self::step(&mut serial);
        }
        assert!(
            chunks == vec![serial; CHUNKS],
            "the result differs from a serial run"
        );
        Sample::of_latencies(times.into_iter().skip(lead_in).collect(), cpu)
    }
}

pub fn run(runner: &Runner) -> Report {
    let title = format!(
        "A frame of {STEPS_IN_A_FRAME} steps over {CHUNKS} chunks of {PARTICLES_IN_A_CHUNK} particles"
    );
    let comparison = runner.compare(title, 3, Simulation.entries());
    let mut report = Report::default();
    report.check([Check::ahead(&comparison, Metric::P50, 2.0)]);
    report.headline(&comparison, Metric::P50);
    report.table(&comparison, Column::DURATION);
    report
}
