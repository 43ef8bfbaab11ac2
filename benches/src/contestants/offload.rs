//! How an async task hands work to each pool.

use super::{Handoff, Rayon, SpawnBlocking};

pub trait Offload: Clone + Send + Sync + 'static {
    fn offload(
        &self,
        task: impl FnOnce() -> u64 + Send + 'static,
    ) -> impl Future<Output = u64> + Send;
}

/// Does the work in the caller's own task.
#[derive(Clone)]
pub struct Inline;

impl Offload for Inline {
    async fn offload(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        task()
    }
}

impl Offload for Handoff {
    async fn offload(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        let handle = self.0.submit(task).expect("the pool accepts the task");
        handle.await.expect("the task finishes")
    }
}

impl Offload for SpawnBlocking {
    async fn offload(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.0
            .spawn_blocking(task)
            .await
            .expect("the task finishes")
    }
}

impl Offload for Rayon {
    async fn offload(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        let (reply, result) = tokio::sync::oneshot::channel();
        self.0
            .spawn(move || reply.send(task()).expect("the caller waits"));
        result.await.expect("the task replies")
    }
}
