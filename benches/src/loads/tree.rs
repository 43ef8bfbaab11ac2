//! The sum of a binary tree, with a fork at every branch.

use std::collections::HashMap;
use std::sync::Arc;

use handoff_pool::Submitter;

use crate::harness::block::{Sample, time_calls};
use crate::harness::clock::MILLISECOND;
use crate::harness::work::churn;

pub enum Node {
    /// Rounds of [`churn`].
    Leaf(u64),
    Branch(Arc<Node>, Arc<Node>),
}

impl Node {
    /// Subtrees of one size are shared, so that even a large tree stays in the cache. Otherwise
    /// its layout in memory would decide the time.
    fn grow(leaves: u64, left_share: u64, by_size: &mut HashMap<u64, Arc<Self>>) -> Arc<Self> {
        if let Some(node) = by_size.get(&leaves) {
            return Arc::clone(node);
        }
        let on_the_left = (leaves * left_share / 100).max(1);
        let left = Self::grow(on_the_left, left_share, by_size);
        let right = Self::grow(leaves - on_the_left, left_share, by_size);
        let node = Arc::new(Self::Branch(left, right));
        by_size.insert(leaves, Arc::clone(&node));
        node
    }

    #[inline]
    fn visit(rounds: u64) -> u64 {
        if rounds > 0 {
            churn(rounds);
        }
        1
    }

    pub fn serial(&self) -> u64 {
        match self {
            Self::Leaf(rounds) => Self::visit(*rounds),
            Self::Branch(left, right) => left.serial() + right.serial(),
        }
    }

    pub fn handoff(&self, pool: &Submitter) -> u64 {
        match self {
            Self::Leaf(rounds) => Self::visit(*rounds),
            Self::Branch(left, right) => {
                let (left, right) = pool.join(|| left.handoff(pool), || right.handoff(pool));
                left + right
            }
        }
    }

    pub fn rayon(&self) -> u64 {
        match self {
            Self::Leaf(rounds) => Self::visit(*rounds),
            Self::Branch(left, right) => {
                let (left, right) = rayon::join(|| left.rayon(), || right.rayon());
                left + right
            }
        }
    }

    pub fn forte(&self, worker: &forte::Worker) -> u64 {
        match self {
            Self::Leaf(rounds) => Self::visit(*rounds),
            Self::Branch(left, right) => {
                let (left, right) =
                    worker.join(|worker| left.forte(worker), |worker| right.forte(worker));
                left + right
            }
        }
    }

    pub fn chili(&self, scope: &mut chili::Scope<'_>) -> u64 {
        match self {
            Self::Leaf(rounds) => Self::visit(*rounds),
            Self::Branch(left, right) => {
                // chili runs its second closure first, and so goes left first as the others do.
                let (right, left) =
                    scope.join(|scope| right.chili(scope), |scope| left.chili(scope));
                left + right
            }
        }
    }
}

pub struct Tree {
    root: Arc<Node>,
    leaves: u64,
}

impl Tree {
    /// Each branch has `left_share` percent of its leaves on the left.
    pub fn new(leaves: u64, rounds: u64, left_share: u64) -> Self {
        let mut by_size = HashMap::from([(1, Arc::new(Node::Leaf(rounds)))]);
        Self {
            root: Node::grow(leaves, left_share, &mut by_size),
            leaves,
        }
    }

    pub fn time(&self, mut count_leaves: impl FnMut(&Node) -> u64) -> Sample {
        time_calls(15 * MILLISECOND, |_| {
            assert_eq!(count_leaves(std::hint::black_box(&self.root)), self.leaves);
        })
    }
}
