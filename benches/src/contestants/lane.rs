//! A lane of this project's pool, and the ways in which pools keep two classes of work apart.

use std::sync::Arc;

use handoff_pool::{Pool, Priority, Submitter};

use super::{BoxedTask, Contestant, Handoff, Offload, Rayon, SpawnBlocking};

const VALID: &str = "the settings are valid";
const ACCEPTED: &str = "the pool accepts the task";

#[derive(Clone)]
pub struct Lane {
    pub submitter: Submitter,
    _pool: Arc<Pool>,
}

impl Lane {
    /// `limit` is the most tasks that run at once.
    pub fn of(pool: &Handoff, priority: Priority, limit: Option<usize>) -> Self {
        let lane = pool.0.lane().priority(priority);
        let lane = match limit {
            Some(limit) => lane.max_running(limit),
            None => lane,
        };
        Self {
            submitter: lane.build().expect(VALID),
            _pool: Arc::clone(&pool.0),
        }
    }
}

impl Contestant for Lane {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.submitter.execute(task).expect(ACCEPTED);
    }
}

/// Pools that take both urgent tasks and long, bulk ones.
#[derive(Clone)]
pub enum Classes {
    OneQueue(Handoff),
    Lanes { urgent: Lane, bulk: Lane },
    Rayon { urgent: Rayon, bulk: Rayon },
    SpawnBlocking(SpawnBlocking),
}

impl Classes {
    pub fn lanes(workers: usize, bulk_limit: Option<usize>) -> Self {
        let pool = Handoff::start(workers);
        Self::Lanes {
            urgent: Lane::of(&pool, Priority::High, None),
            bulk: Lane::of(&pool, Priority::Low, bulk_limit),
        }
    }

    pub fn one_rayon_pool(workers: usize) -> Self {
        let pool = Rayon::start(workers);
        Self::Rayon {
            urgent: pool.clone(),
            bulk: pool,
        }
    }

    /// The bulk pool's threads get the lowest priority, so that the kernel favours the others.
    pub fn two_rayon_pools(workers: usize) -> Self {
        let bulk = Rayon::start(workers);
        // SAFETY: `nice` takes no pointers. On Linux it affects only the calling thread.
        bulk.0.broadcast(|_| unsafe { libc::nice(19) });
        Self::Rayon {
            urgent: Rayon::start(workers),
            bulk,
        }
    }

    pub fn execute_urgent(&mut self, task: impl FnOnce() + Send + 'static) {
        match self {
            Self::OneQueue(pool) => pool.execute(task),
            Self::Lanes { urgent, .. } => urgent.execute(task),
            Self::Rayon { urgent, .. } => urgent.execute(task),
            Self::SpawnBlocking(pool) => pool.execute(task),
        }
    }

    /// `task` is given a checkpoint to call now and then, which does nothing without lanes.
    pub fn execute_bulk(&mut self, task: impl FnOnce(&dyn Fn()) + Send + 'static) {
        let lane = match self {
            Self::Lanes { bulk, .. } => Some(bulk.submitter.clone()),
            _ => None,
        };
        let task: BoxedTask = Box::new(move || {
            task(&|| {
                if let Some(lane) = &lane {
                    lane.run_urgent();
                }
            });
        });
        match self {
            Self::OneQueue(pool) => pool.execute(task),
            Self::Lanes { bulk, .. } => bulk.execute(task),
            Self::Rayon { bulk, .. } => bulk.execute(task),
            Self::SpawnBlocking(pool) => pool.execute(task),
        }
    }
}

impl Offload for Classes {
    async fn offload(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        match self {
            Self::OneQueue(pool) => pool.offload(task).await,
            Self::Lanes { urgent, .. } => {
                let handle = urgent.submitter.submit(task).expect(ACCEPTED);
                handle.await.expect("the task finishes")
            }
            Self::Rayon { urgent, .. } => urgent.offload(task).await,
            Self::SpawnBlocking(pool) => pool.offload(task).await,
        }
    }
}
