//! Threads with no pool around them.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

/// Threads that sleep from their start until they are dropped.
pub struct BareThreads(Vec<(mpsc::Sender<()>, JoinHandle<()>)>);

impl BareThreads {
    pub fn start(count: usize) -> Self {
        let (started, all_started) = mpsc::channel::<()>();
        let spawn = |_| {
            let (started, (stop, stopped)) = (started.clone(), mpsc::channel());
            let sleep = move || {
                drop(started);
                stopped.iter().for_each(drop);
            };
            (stop, thread::spawn(sleep))
        };
        let threads = (0..count).map(spawn).collect();
        drop(started);
        all_started.iter().for_each(drop);
        Self(threads)
    }
}

impl Drop for BareThreads {
    fn drop(&mut self) {
        let (stops, threads): (Vec<_>, Vec<_>) = self.0.drain(..).unzip();
        drop(stops);
        for thread in threads {
            thread.join().expect("the thread ends");
        }
    }
}
