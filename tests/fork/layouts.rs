//! Closures and results of awkward sizes and alignments, on their way to another thread and back.

use std::fmt::Debug;

use handoff_pool::Pool;

use crate::support::*;
use crate::{Meeting, alone};

#[derive(Clone, Debug, PartialEq)]
#[repr(align(256))]
struct Empty;

/// Small enough to share a chunk with its neighbours.
#[derive(Clone, Debug, PartialEq)]
#[repr(align(256))]
struct Packed(Box<u8>);

#[derive(Clone, Debug, PartialEq)]
#[repr(align(4096))]
struct Paged(Box<u8>);

fn assert_travels<T: Clone + Debug + PartialEq + Send>(pool: &Pool, value: T) {
    let (sent, meeting) = (value.clone(), &Meeting::of(2));
    let stolen = move || {
        meeting.attend();
        sent
    };
    assert_eq!(pool.join(|| meeting.attend(), stolen).1, value);

    let values = vec![value; scaled(100)];
    pool.scope(|scope| {
        let spawn = |sent| scope.spawn(move || sent);
        let handles = Vec::from_iter(values.iter().cloned().map(spawn));
        let joined = handles.into_iter().map(|handle| handle.join().unwrap());
        assert_eq!(Vec::from_iter(joined), values);

        let mapped = scope.map_iter(values.clone(), |sent| sent);
        assert_eq!(Vec::from_iter(mapped), values);
    });
}

#[test]
fn joins_and_scopes_carry_empty_and_over_aligned_values() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        assert_travels(&pool, Empty);
        assert_travels(&pool, Packed(Box::new(7)));
        assert_travels(&pool, Paged(Box::new(7)));
    });
}
