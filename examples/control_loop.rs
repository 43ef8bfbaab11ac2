//! A 1 kHz control loop, timed by the pool and then by `thread::sleep`. It steers a simulated motor
//! to a set speed, and prints how late each tick was.

mod latency;

use std::ops::ControlFlow::{self, Break, Continue};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_pool::Pool;

const PERIOD: Duration = Duration::from_millis(1);
const TICKS: usize = 500;
const SET_SPEED: f64 = 100.0;

/// A proportional-integral controller, and the motor that it drives.
struct Controller {
    start: Instant,
    speed: f64,
    integral: f64,
    lateness: Vec<Duration>,
}

/// The motor's last speed, and how late each tick was.
type Run = (f64, Vec<Duration>);

impl Controller {
    fn starting_now() -> Self {
        Self {
            lateness: Vec::with_capacity(TICKS),
            speed: 0.0,
            integral: 0.0,
            start: Instant::now(),
        }
    }

    fn since_last_beat(&self) -> Duration {
        Duration::from_nanos((self.start.elapsed().as_nanos() % PERIOD.as_nanos()) as u64)
    }

    fn tick(&mut self) -> ControlFlow<Run> {
        self.lateness.push(self.since_last_beat());
        let error = SET_SPEED - self.speed;
        self.integral += error;
        let drive = 2.0 * error + 0.1 * self.integral;
        self.speed += 0.05 * (drive - self.speed);
        if self.lateness.len() < TICKS {
            Continue(())
        } else {
            Break((self.speed, std::mem::take(&mut self.lateness)))
        }
    }
}

fn on_the_pool() -> Result<Run> {
    let pool = Pool::new(1)?;
    let mut controller = Controller::starting_now();
    Ok(pool
        .submit_every(PERIOD, move || controller.tick())?
        .join()?)
}

fn with_thread_sleep() -> Run {
    let mut controller = Controller::starting_now();
    loop {
        thread::sleep(PERIOD - controller.since_last_beat());
        if let Break(run) = controller.tick() {
            return run;
        }
    }
}

fn main() -> Result<()> {
    for (title, (speed, lateness)) in [
        ("Lateness with submit_every", on_the_pool()?),
        ("Lateness with thread::sleep", with_thread_sleep()),
    ] {
        ensure!((speed - SET_SPEED).abs() < 0.01, "the motor ran at {speed}");
        latency::print_percentiles(title, lateness);
    }
    Ok(())
}
