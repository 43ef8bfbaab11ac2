//! The errors that users see.

use crate::lanes::settings::LaneSettings;
use crate::lifecycle::control::MAX_THREADS;
use crate::sched::refusal::RejectReason;
use crate::sched::settings::OnFull;
use crate::sys::Payload;
use std::any::Any;
use std::error::Error;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

/// The largest queue that `build` allows: a gibibyte of slots.
const MAX_QUEUE_CAPACITY: usize = 1 << 24;

/// A pool or a lane could not be built, or a pool resized. The message names the setting, or the failure of the OS.
///
/// ```
/// let error = handoff_pool::Pool::new(0).unwrap_err();
/// assert_eq!(error.to_string(), "`threads` is 0, but must be from 1 to 10000");
/// ```
pub struct ConfigError(Fault);

pub(super) enum Fault {
    OutOfRange {
        setting: &'static str,
        value: usize,
        least: usize,
        most: usize,
    },
    CoreAboveMax {
        core: usize,
        max: usize,
    },
    NothingToDrop,
    NothingMayRun,
    NulInName,
    NoCpus,
    Pin {
        cpu: usize,
        source: io::Error,
    },
    Start(io::Error),
}

impl ConfigError {
    /// The name of the setting that is at fault, or `None` if the settings were fine and a thread
    /// could not be started. The [`source`](Error::source) then says why.
    ///
    /// ```
    /// assert_eq!(handoff_pool::Pool::new(0).unwrap_err().setting(), Some("threads"));
    /// ```
    #[must_use]
    pub fn setting(&self) -> Option<&'static str> {
        Some(match self.0 {
            Fault::OutOfRange { setting, .. } => setting,
            Fault::CoreAboveMax { .. } => "core_threads",
            Fault::NothingToDrop => "on_full",
            Fault::NothingMayRun => "max_running",
            Fault::NulInName => "thread_name",
            Fault::NoCpus | Fault::Pin { .. } => "pin_to",
            Fault::Start(_) => return None,
        })
    }

    pub(super) fn check_range(
        setting: &'static str,
        value: usize,
        least: usize,
        most: usize,
    ) -> Result<(), Self> {
        let in_range = (least..=most).contains(&value);
        if in_range {
            Ok(())
        } else {
            Err(Self(Fault::OutOfRange {
                setting,
                value,
                least,
                most,
            }))
        }
    }

    pub(super) fn check_lane(lane: &LaneSettings) -> Result<(), Self> {
        Self::check_range("queue_capacity", lane.queue_capacity, 0, MAX_QUEUE_CAPACITY)?;
        Self::refuse_if(lane.max_running == 0, Fault::NothingMayRun)?;
        let drops_oldest = matches!(lane.on_full, OnFull::DropOldest);
        Self::refuse_if(
            drops_oldest && lane.queue_capacity == 0,
            Fault::NothingToDrop,
        )
    }

    pub(super) fn check_sizes(core: usize, max: usize) -> Result<(), Self> {
        Self::check_range("core_threads", core, 0, MAX_THREADS)?;
        Self::check_range("max_threads", max, 1, MAX_THREADS)?;
        Self::refuse_if(core > max, Fault::CoreAboveMax { core, max })
    }

    pub(super) fn refuse_if(broken: bool, fault: Fault) -> Result<(), Self> {
        if broken { Err(Self(fault)) } else { Ok(()) }
    }

    pub(super) fn new(fault: Fault) -> Self {
        Self(fault)
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Fault::OutOfRange { setting, value, least, most } => {
                write!(f, "`{setting}` is {value}, but must be from {least} to {most}")
            }
            Fault::CoreAboveMax { core, max } => {
                write!(f, "`core_threads` is {core}, but must not be above `max_threads`, which is {max}")
            }
            Fault::NothingToDrop => {
                f.write_str("`on_full` is `DropOldest`, which needs a `queue_capacity` of at least 1")
            }
            Fault::NothingMayRun => f.write_str("`max_running` is 0, but must be at least 1"),
            Fault::NulInName => f.write_str("`thread_name` must not contain a NUL byte"),
            Fault::NoCpus => f.write_str("`pin_to` needs at least one CPU"),
            Fault::Pin { cpu, .. } => {
                write!(f, "`pin_to` can't use CPU {cpu}; on Linux, name only CPUs that this process may run on")
            }
            Fault::Start(_) => f.write_str(
                "a worker thread could not be started; check `stack_size`, `spawner` and the limit on threads",
            ),
        }
    }
}

/// Shows the message, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_tuple("ConfigError");
        fields.field(&format_args!("{self}"));
        if let Some(source) = self.source() {
            fields.field(&source);
        }
        fields.finish()
    }
}

impl From<ConfigError> for io::Error {
    fn from(error: ConfigError) -> Self {
        Self::other(error)
    }
}

impl Error for ConfigError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            Fault::Pin { source, .. } | Fault::Start(source) => Some(source),
            _ => None,
        }
    }
}

/// A closure that the pool handed back, unrun.
///
/// Its [`source`](Error::source) is its [`reason`](Self::reason). `?` turns it into a `Box<dyn Error + Send + Sync>`, an [`io::Error`] or a [`RejectReason`].
///
/// ```
/// use handoff_pool::{Pool, RejectReason};
///
/// let pool = Pool::new(1)?;
/// pool.shutdown();
/// let rejected = pool.submit(|| 6 * 7).unwrap_err();
/// assert_eq!(rejected.reason(), RejectReason::ShutDown);
/// assert_eq!(rejected.into_inner()(), 42);
/// # Ok::<(), handoff_pool::ConfigError>(())
/// ```
pub struct Rejected<F> {
    reason: RejectReason,
    /// Never locked. It makes the error `Sync` for any `F: Send`.
    closure: Mutex<F>,
}

impl<F> Rejected<F> {
    pub(super) fn new(reason: RejectReason, closure: F) -> Self {
        Self {
            reason,
            closure: Mutex::new(closure),
        }
    }

    /// Why the closure came back.
    #[must_use]
    pub fn reason(&self) -> RejectReason {
        self.reason
    }

    /// The closure, to run here or to submit again.
    pub fn into_inner(self) -> F {
        self.closure
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The reason is the `source`, so a chain of errors names it once.
        f.write_str("task rejected")
    }
}

impl<F> Error for Rejected<F> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.reason)
    }
}

impl<F> From<Rejected<F>> for RejectReason {
    fn from(rejected: Rejected<F>) -> Self {
        rejected.reason
    }
}

impl<F> From<Rejected<F>> for io::Error {
    fn from(rejected: Rejected<F>) -> Self {
        let kind = match rejected.reason {
            RejectReason::Full => io::ErrorKind::WouldBlock,
            RejectReason::ShutDown => io::ErrorKind::BrokenPipe,
            RejectReason::TimedOut => io::ErrorKind::TimedOut,
            RejectReason::SpawnFailed => io::ErrorKind::Other,
        };
        Self::new(kind, rejected.reason)
    }
}

/// A task gave no result: it panicked, was cancelled, or was dropped before it started.
///
/// ```
/// let pool = handoff_pool::Pool::new(1)?;
/// let error = pool.submit(|| panic!("out of range"))?.join().unwrap_err();
/// assert!(error.is_panic());
/// assert_eq!(error.to_string(), "the task panicked: out of range");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct JoinError(Cause);

enum Cause {
    Cancelled,
    Expired,
    /// The mutex makes the error `Sync`.
    Panicked(Mutex<Payload>),
}

impl JoinError {
    pub(super) const fn cancelled() -> Self {
        Self(Cause::Cancelled)
    }

    pub(super) const fn expired() -> Self {
        Self(Cause::Expired)
    }

    pub(super) fn panicked(payload: Payload) -> Self {
        Self(Cause::Panicked(Mutex::new(payload)))
    }

    /// Whether the task panicked.
    #[must_use]
    pub fn is_panic(&self) -> bool {
        matches!(self.0, Cause::Panicked(_))
    }

    /// Whether the task was cancelled, evicted, or handed back and dropped.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        matches!(self.0, Cause::Cancelled)
    }

    /// Whether the task was dropped unrun because it had waited longer than its `max_wait`.
    #[must_use]
    pub fn is_expired(&self) -> bool {
        matches!(self.0, Cause::Expired)
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[must_use]
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        let payload = self.try_into_panic().ok();
        payload.expect("`into_panic` on a cancelled or expired task; check `is_panic` first")
    }

    /// The panic's payload.
    ///
    /// # Errors
    ///
    /// Returns `self` if the task did not panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.0 {
            Cause::Panicked(payload) => {
                Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            Cause::Cancelled | Cause::Expired => Err(self),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let payload = match &self.0 {
            Cause::Cancelled => {
                return f.write_str("the task was cancelled, or dropped before it started");
            }
            Cause::Expired => {
                return f.write_str("the task waited longer than `max_wait`, and was dropped");
            }
            Cause::Panicked(payload) => payload.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        match formatted.or_else(|| payload.downcast_ref::<&str>().copied()) {
            Some(message) => write!(f, "the task panicked: {message}"),
            None => f.write_str("the task panicked"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinError")
            .field(&format_args!("{self}"))
            .finish()
    }
}

impl Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
