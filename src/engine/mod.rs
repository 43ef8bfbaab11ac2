//! Policy: where a task goes, what a worker does next, and when the pool grows, shrinks and ends.
//!
//! [`Engine`] is the state that a pool's threads share. The files below add its behaviour, one
//! concern to a file. `docs/protocol.md` explains how they fit together.

#![forbid(unsafe_code)]

mod backlog;
mod claiming;
pub(crate) mod context;
mod dispatch;
mod idle;
mod idlers;
mod invitation;
pub(crate) mod launch;
mod lifecycle;
mod lookout;
mod overflow;
mod pacer;
mod quiescence;
pub(crate) mod refusal;
pub(crate) mod room;
mod seats;
pub(crate) mod settings;
mod sieve;
pub(crate) mod spin;
mod staffing;
pub(crate) mod stats;
mod worker;

use crate::raw::control::{Control, Snapshot};
use crate::raw::gate::Gate;
use crate::sync::wait_list::WaitList;
use crate::sys::{CachePadded, Mutex};
use crate::task::arena::SharedArena;
use backlog::Backlog;
use context::PoolId;
use idlers::Idlers;
use launch::Roster;
use lookout::Lookout;
use quiescence::Quiescence;
use seats::Seats;
use settings::{Settings, Tuning};
use stats::Totals;

/// A steady stream of hand-offs writes none of the unpadded fields, so they stay in every cache.
pub(crate) struct Engine {
    pub(crate) id: PoolId,
    pub(crate) settings: Settings,
    /// For closures that are too large for a task.
    pub(crate) arena: SharedArena,
    tuning: Tuning,
    control: Control,
    idlers: Idlers,
    backlog: Backlog,
    quiescence: Quiescence,
    /// Submitters that wait for room.
    room: CachePadded<WaitList>,
    gate: CachePadded<Gate>,
    seats: Seats,
    lookout: Lookout,
    totals: CachePadded<Totals>,
    roster: Mutex<Roster>,
    /// Held while joining threads, so that a second waiter doesn't return ahead of the first.
    joining: Mutex<()>,
    termination: WaitList,
}

impl Engine {
    pub(crate) fn new(settings: Settings, tuning: Tuning, core: usize, max: usize) -> Self {
        Self {
            id: PoolId::unique(),
            control: Control::new(core, max),
            idlers: Idlers::new(),
            backlog: Backlog::new(&settings),
            seats: Seats::new(&settings),
            settings,
            arena: SharedArena::default(),
            tuning,
            quiescence: Quiescence::default(),
            room: CachePadded::default(),
            gate: CachePadded::default(),
            lookout: Lookout::default(),
            totals: CachePadded::default(),
            roster: Mutex::default(),
            joining: Mutex::default(),
            termination: WaitList::default(),
        }
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.control.load()
    }
}
