//! Tasks sent on a schedule, each timed from send to start.

use super::Load;
use crate::contestants::Contestant;
use crate::harness::block::Sample;
use crate::harness::floor::Floor;
use crate::harness::schedule::Schedule;
use crate::harness::stamps::{Pacing, Target, stamp, time_starts};

pub struct Paced {
    pub schedule: Schedule,
    pub pacing: Pacing,
}

impl From<Schedule> for Paced {
    fn from(schedule: Schedule) -> Self {
        Self {
            schedule,
            pacing: Pacing::Spin,
        }
    }
}

impl Load for Paced {
    fn floor(&self) -> Floor {
        Floor::OneWay {
            gap: self.schedule.gap,
        }
    }

    fn apply(&self, pool: &mut impl Contestant) -> Sample {
        let mut target = PoolTarget {
            discarded_before: pool.discarded(),
            pool,
        };
        time_starts(&self.schedule, self.pacing, &mut target)
    }
}

struct PoolTarget<'a, C> {
    pool: &'a mut C,
    discarded_before: u64,
}

impl<C: Contestant> Target for PoolTarget<'_, C> {
    #[inline]
    fn send(&mut self, index: usize) {
        self.pool.execute(move || stamp(index));
    }

    fn lost(&self) -> usize {
        (self.pool.discarded() - self.discarded_before) as usize
    }
}
