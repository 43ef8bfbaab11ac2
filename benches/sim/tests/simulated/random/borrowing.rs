//! A client's scopes, loops and forks.

use super::client::Client;
use super::ledger::Expect;
use crate::support::pick;
use simulated_pool::Submitter;

impl Client {
    /// Borrowing tasks always run, whatever the policy or the pool's state.
    fn borrowing_tasks(&mut self) -> (Vec<usize>, Vec<impl FnOnce() -> usize + Send + use<>>) {
        let count = pick(&mut self.random, [1, 2, 5, 30]) >> self.depth;
        (0..count).map(|_| self.task(Expect::Run)).unzip()
    }

    pub fn scope(&mut self) {
        let (ids, tasks) = self.borrowing_tasks();
        self.lane.submitter.scope(|scope| {
            for (task, &id) in tasks.into_iter().zip(&ids) {
                let handle = scope.spawn(task);
                if self.random.u32(..4) == 0 {
                    assert_eq!(handle.join().unwrap(), id);
                }
            }
        });
        assert!(ids.iter().all(|&id| self.ledger.has_run(id)));
    }

    pub fn map(&mut self) {
        let (ids, tasks) = self.borrowing_tasks();
        assert_eq!(self.lane.submitter.map(tasks, |task| task()), ids);
    }

    pub fn fold(&mut self) {
        let (ids, tasks) = self.borrowing_tasks();
        // The filter hides the length.
        let tasks = tasks.into_iter().filter(|_| true);
        let sum = self
            .lane
            .submitter
            .fold(tasks, || 0, |sum, task| sum + task(), |a, b| a + b);
        assert_eq!(sum, ids.iter().sum());
    }

    pub fn map_iter(&mut self) {
        let (ids, tasks) = self.borrowing_tasks();
        let window = self.random.usize(1..10);
        let results: Vec<_> = self.lane.submitter.scope(|scope| {
            scope
                .map_iter(tasks, |task| task())
                .window(window)
                .collect()
        });
        assert_eq!(results, ids);
    }

    pub fn join(&mut self) {
        let (ids, tasks) = self.fork().borrowing_tasks();
        assert_eq!(join_all(&self.lane.submitter, tasks), ids.iter().sum());
    }
}

fn join_all(pool: &Submitter, mut tasks: Vec<impl FnOnce() -> usize + Send>) -> usize {
    if tasks.len() < 2 {
        return tasks.pop().map_or(0, |task| task());
    }
    let second = tasks.split_off(tasks.len() / 2);
    let (a, b) = pool.join(|| join_all(pool, tasks), || join_all(pool, second));
    a + b
}
