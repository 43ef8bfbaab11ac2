//! When each task of an open-loop load is due.

use super::clock::MILLISECOND;

#[derive(Clone)]
pub struct Schedule {
    /// Nanoseconds from the start, in order.
    pub due: Vec<u64>,
    /// How many tasks at the front are sent but not measured, so that a pool can find the rhythm.
    pub lead_in: usize,
    /// The usual time from one task, or burst of tasks, to the next.
    pub gap: u64,
}

impl Schedule {
    /// Measures `ticks` evenly spaced tasks, or as many as fill 20 ms if that is more.
    pub fn steady(gap: u64, ticks: u64) -> Self {
        let measured = ticks.max(20 * MILLISECOND / gap);
        let lead_in = (measured / 4).max(24);
        let due = (1..=lead_in + measured).map(|tick| tick * gap).collect();
        Self {
            due,
            lead_in: lead_in as usize,
            gap,
        }
    }

    /// Exponential gaps, scaled so that their mean is exactly `gap`.
    pub fn random(gap: u64, tasks: u64, seed: u64) -> Self {
        let mut schedule = Self::steady(gap, tasks);
        let mut rng = fastrand::Rng::with_seed(seed);
        let gaps: Vec<f64> = schedule
            .due
            .iter()
            .map(|_| -(1.0 - rng.f64()).ln())
            .collect();
        let scale = gap as f64 * gaps.len() as f64 / gaps.iter().sum::<f64>();
        let mut time = 0;
        for (due, gap) in schedule.due.iter_mut().zip(gaps) {
            time += (gap * scale) as u64;
            *due = time;
        }
        schedule
    }

    /// Moves each task by up to `jitter` either way.
    pub fn jittered(mut self, jitter: u64, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        for due in &mut self.due {
            *due += rng.u64(..=2 * jitter);
        }
        self
    }

    /// Lengthens the period steadily, by `fraction` over the whole schedule.
    pub fn drifting(mut self, fraction: f64) -> Self {
        let ticks = self.due.len() as f64;
        for (tick, due) in self.due.iter_mut().enumerate() {
            *due += (self.gap as f64 * fraction * (tick * tick) as f64 / (2.0 * ticks)) as u64;
        }
        self
    }

    /// Leaves out about one measured tick in `one_in`.
    pub fn missing(mut self, one_in: u32, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let measured = self.due.split_off(self.lead_in);
        self.due
            .extend(measured.into_iter().filter(|_| rng.u32(..one_in) != 0));
        self
    }

    /// Makes `tasks` tasks due on each tick.
    pub fn in_bursts(self, tasks: usize) -> Self {
        let due = self
            .due
            .iter()
            .flat_map(|&due| std::iter::repeat_n(due, tasks))
            .collect();
        Self {
            due,
            lead_in: self.lead_in * tasks,
            ..self
        }
    }
}
