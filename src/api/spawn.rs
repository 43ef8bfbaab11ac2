//! Running futures.

use super::error::Rejected;
use super::handle::JoinHandle;
use super::submitter::Submitter;

impl Submitter {
    /// Runs `future` on the pool, at the cost of one allocation. It never blocks, and takes no room in
    /// the queue.
    ///
    /// Each wake hands the future to a worker as a closure is handed, and never polls it on the
    /// waking thread. [`wait_idle`](Self::wait_idle) does not wait for a future that is suspended.
    /// [`shutdown`](crate::Pool::shutdown) lets it finish. Dropping the pool, and
    /// [`shutdown_now`](crate::Pool::shutdown_now), cancel it if it is suspended, or else when it next
    /// returns `Pending`.
    ///
    /// # Errors
    ///
    /// Hands `future` back if the pool is shut down, or has no worker and can start none.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let (sender, receiver) = futures::channel::oneshot::channel();
    /// let doubled = pool.spawn(async { receiver.await.map(|number: u32| 2 * number) })?;
    /// sender.send(21).unwrap();
    /// assert_eq!(doubled.join()?, Ok(42));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn spawn<F, T>(&self, future: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: Future<Output = T> + Send + 'static,
        T: Send + 'static,
    {
        self.resumable_handle(self.drivers.futures.spawn(future))
    }
}

#[cfg(feature = "futures")]
mod futures_task_impls {
    use super::Submitter;
    use futures_task::{FutureObj, Spawn, SpawnError};

    impl Spawn for Submitter {
        fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
            match self.spawn(future) {
                Ok(_detached) => Ok(()),
                Err(_) => Err(SpawnError::shutdown()),
            }
        }

        fn status(&self) -> Result<(), SpawnError> {
            if self.executor.accepts_caller() {
                Ok(())
            } else {
                Err(SpawnError::shutdown())
            }
        }
    }
}
