//! Closures that run at a deadline, once or on a beat. Each is a future to its cell.

use super::clock::{Clock, Phase, Timer, wait_out};
use super::queue::Key;
use crate::resumable::{Driver, Suspended};
use crate::sys::{Instant, MODELLED, thread};
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

pub(super) struct Once<F>(Option<F>);

impl<F> Once<F> {
    pub(super) fn new(closure: F) -> Self {
        Self(Some(closure))
    }

    pub(super) fn into_closure(mut self) -> F {
        self.take()
    }

    fn take(&mut self) -> F {
        self.0.take().expect("the first poll is the last")
    }
}

impl<F> Unpin for Once<F> {}

impl<F: FnOnce() -> T, T> Future for Once<F> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        Poll::Ready(self.take()())
    }
}

/// Each poll is a tick. The clock sets the next when it is `Pending`.
pub(super) struct Ticks<F>(pub(super) F);

impl<F> Unpin for Ticks<F> {}

impl<F: FnMut() -> ControlFlow<T>, T> Future for Ticks<F> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        match (self.0)() {
            Break(output) => Poll::Ready(output),
            Continue(()) => Poll::Pending,
        }
    }
}

pub(super) struct Place {
    key: Key,
    period: Option<Duration>,
    may_be_listed: bool,
}

impl Place {
    pub(super) fn new(key: Key, period: Option<Duration>) -> Self {
        Self {
            key,
            period,
            may_be_listed: true,
        }
    }
}

impl Driver for Clock {
    type Place = Place;

    /// The timer may have waited for a worker since it fired, and been cancelled meanwhile.
    fn begin_poll(&self, place: &mut Place) -> bool {
        place.may_be_listed = false;
        let last_phase = match place.period {
            Some(_) => Phase::Running,
            None => Phase::Draining,
        };
        if self.phase() > last_phase {
            return false;
        }
        wait_out(place.key.deadline);
        true
    }

    fn suspend(&self, place: &mut Place, cell: impl FnOnce() -> Arc<dyn Suspended>) -> bool {
        let period = place.period.expect("only a periodic timer is polled twice");
        if MODELLED {
            // Ticks take no time there, and the other threads must get a turn.
            thread::yield_now();
        }
        let next = Instant::timer(|| next_beat(place.key.deadline, period, Instant::now()));
        *place = Place::new(self.key(next), place.period);
        self.add(place.key, Timer::Periodic(cell()))
    }

    fn forget(&self, place: &mut Place) {
        if place.may_be_listed {
            self.remove(place.key);
        }
    }
}

/// The first time after `now` that is a whole number of periods after `last`.
fn next_beat(last: Instant, period: Duration, now: Instant) -> Instant {
    let period = Instant::nanos(period).max(1);
    let since_beat = Instant::nanos(now.since(last)) % period;
    now + Duration::from_nanos(period - since_beat)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_beat_skips_those_that_were_missed() {
        let next =
            |period, now| next_beat(Instant(100), Duration::from_nanos(period), Instant(now)).0;
        assert_eq!(
            [100, 109, 110, 137].map(|now| next(10, now)),
            [110, 110, 120, 140]
        );
        assert_eq!((next(0, 105), next(u64::MAX, 105)), (106, u64::MAX));
    }
}
