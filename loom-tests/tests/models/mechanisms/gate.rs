use super::{duel, publishes};
use crate::queue::gate::Gate;
use crate::support::{Data, Search, race};
use loom::thread;
use std::sync::Arc;

/// A gate with one turnstile, and what is pushed through it.
fn shared<T: Default>() -> Arc<(Gate, T)> {
    Arc::new((Gate::new(1), T::default()))
}

fn push(gate: &Gate, pushed: &Data) -> usize {
    gate.enter().map_or(0, |_pass| pushed.bump() + 1)
}

#[test]
fn a_push_is_refused_or_waited_for() {
    Search::EXHAUSTIVE.expect([(0, 0), (1, 1)], || {
        let close = |(gate, pushed): &(Gate, Data)| {
            gate.close();
            pushed.get()
        };
        duel(&shared(), |(gate, pushed)| push(gate, pushed), close)
    });
}

#[test]
fn two_pushes_are_each_refused_or_waited_for() {
    Search::preempting(3).expect([0, 1, 2], || {
        let shared = shared::<[Data; 2]>();
        race(|| {
            let pushers = [0, 1].map(|index| {
                let shared = Arc::clone(&shared);
                thread::spawn(move || push(&shared.0, &shared.1[index]))
            });
            shared.0.close();
            let seen = shared.1.each_ref().map(Data::get);
            assert_eq!(pushers.map(|pusher| pusher.join().unwrap()), seen);
            seen[0] + seen[1]
        })
    });
}

#[test]
fn a_refused_submitter_sees_why() {
    publishes(|| Gate::new(1), Gate::close, |gate| gate.enter().is_none());
}

#[test]
fn a_second_closer_sees_the_last_push_too() {
    Search::EXHAUSTIVE.expect([0, 1], || {
        let shared = shared();
        let close = |(gate, pushed): &(Gate, Data)| {
            gate.close();
            pushed.get()
        };
        let push_first = |(gate, pushed): &(Gate, Data)| {
            push(gate, pushed);
            gate.close();
        };
        duel(&shared, push_first, close).1
    });
}

#[test]
fn a_push_that_was_awaited_is_visible() {
    for is_counted in [false, true] {
        Search::EXHAUSTIVE.expect([1], move || {
            let shared = shared::<Data>();
            // The second pass finds the turnstile in use.
            let ahead = is_counted.then(|| shared.0.enter());
            let pass = shared.0.enter();
            drop(ahead);
            let push = |(_, pushed): &(Gate, Data)| {
                pushed.bump();
                drop(pass);
            };
            let look = |(gate, pushed): &(Gate, Data)| {
                assert!(gate.await_pushes(|| false));
                pushed.get()
            };
            duel(&shared, push, look).1
        });
    }
}
