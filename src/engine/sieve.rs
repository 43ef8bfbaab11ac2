//! An unbounded queue that can be cleared of tasks which have nothing left to do.
//!
//! A child that its parent ran in place leaves a spent ticket behind, and a scope that has ended
//! leaves its invitations. While every worker is busy nobody pops those, so they are sifted out.

use crate::sys::{AtomicUsize, MODELLED, Mutex, Relaxed, SeqCst, UnboundedQueue, fence, lock};
use crate::task::hooks::PanicSink;
use crate::task::inline::Task;
use std::collections::VecDeque;
use std::iter;

/// Pushes go to `back`. Only a sifting fills `front`, so without one nobody takes the lock.
pub(super) struct Sieve {
    front: Mutex<VecDeque<Task>>,
    /// The length of `front`. During a sifting it includes the tasks that are being moved, so that
    /// the queue never seems shorter than it is.
    front_len: AtomicUsize,
    back: UnboundedQueue<Task>,
}

impl Sieve {
    /// How many tasks may gather before a sifting is worth its lock.
    const FEW: usize = if MODELLED { 1 } else { 64 };

    pub(super) fn new() -> Self {
        Self {
            front: Mutex::default(),
            front_len: AtomicUsize::new(0),
            back: UnboundedQueue::new(),
        }
    }

    pub(super) fn push(&self, task: Task) {
        self.back.push(task);
    }

    pub(super) fn pop(&self) -> Option<Task> {
        let task = self
            .pop_front()
            .or_else(|| self.back.pop())
            .or_else(|| self.pop_front())?;
        // Unlike the bounded queue's, this pop may end in a plain store, which `announce_pop` does
        // not order. Pairs with the fence in `Place::enlist`.
        fence(SeqCst);
        Some(task)
    }

    fn pop_front(&self) -> Option<Task> {
        (self.front_len() > 0).then(|| self.edit_front(VecDeque::pop_front))?
    }

    /// Empties the queue, oldest first.
    pub(super) fn take_all(&self) -> Vec<Task> {
        self.edit_front(|front| {
            front
                .drain(..)
                .chain(iter::from_fn(|| self.back.pop()))
                .collect()
        })
    }

    /// Drops the spent tasks, if the queue has doubled since that was last done. Says whether it
    /// had, in which case it may have seemed to hold tasks that it did not.
    pub(super) fn sift(&self, panics: &PanicSink) -> bool {
        let fresh = self.back.len();
        if fresh <= Self::FEW.max(self.front_len()) {
            return false;
        }
        let spent: VecDeque<Task> = self.edit_front(|front| {
            // Relaxed: the pops below release it to whoever sees `back` shrink.
            self.front_len.store(front.len() + fresh, Relaxed);
            let tasks = front
                .drain(..)
                .chain(iter::from_fn(|| self.back.pop()).take(fresh));
            let (mut live, mut spent) = (VecDeque::new(), VecDeque::new());
            for mut task in tasks {
                if task.is_spent() {
                    &mut spent
                } else {
                    &mut live
                }
                .push_back(task);
            }
            *front = live;
            spent
        });
        // A ticket may own a result that nobody took, whose destructor is user code.
        spent
            .into_iter()
            .for_each(|task| panics.contain(|| drop(task)));
        true
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.back.is_empty() && self.front_len() == 0
    }

    pub(super) fn len(&self) -> usize {
        self.back.len() + self.front_len()
    }

    #[inline]
    fn front_len(&self) -> usize {
        self.front_len.load(Relaxed)
    }

    fn edit_front<T>(&self, change: impl FnOnce(&mut VecDeque<Task>) -> T) -> T {
        let mut front = lock(&self.front);
        let changed = change(&mut front);
        self.front_len.store(front.len(), Relaxed);
        changed
    }
}
