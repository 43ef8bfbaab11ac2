//! Futures whose polls and wakes a test controls.

use std::future::{pending, poll_fn};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use crate::support::{BRIEF, eventually};

/// Catches the waker of the future that awaits it.
#[derive(Clone, Default)]
pub struct Trap(Arc<Mutex<Option<Waker>>>);

impl Trap {
    /// `Pending` at its first poll, and ready at the next.
    pub fn once(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut trap = Some(self.clone());
        poll_fn(move |cx| {
            let Some(trap) = trap.take() else {
                return Poll::Ready(());
            };
            *trap.0.lock().unwrap() = Some(cx.waker().clone());
            Poll::Pending
        })
    }

    #[track_caller]
    pub fn waker(&self) -> Waker {
        eventually("the future is polled", || self.0.lock().unwrap().is_some());
        self.0.lock().unwrap().take().unwrap()
    }
}

pub async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

pub async fn yield_now() {
    let trap = Trap::default();
    own_waker().await.wake();
    trap.once().await;
}

/// Owns `capture`, and never ends.
pub async fn stuck_with<T>(capture: T) {
    let _capture = capture;
    pending::<()>().await;
}

/// Owns `capture`, and wakes itself for ever.
pub async fn restless_with<T>(capture: T) {
    let _capture = capture;
    loop {
        yield_now().await;
    }
}

pub fn soon() -> Instant {
    Instant::now() + BRIEF
}

pub fn distant() -> Instant {
    Instant::now() + Duration::from_secs(86_400)
}
