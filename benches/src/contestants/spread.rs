//! How each pool runs one step on every item of a batch and waits for them all.

use std::hint::black_box;

use rayon::prelude::*;

use super::{Handoff, Rayon, SpawnBlocking};

/// What is done to an item. It is `'static` only for the sake of `spawn_blocking`.
pub trait Step<T>: Fn(&mut T) -> u64 + Copy + Send + Sync + 'static {}

impl<T, F: Fn(&mut T) -> u64 + Copy + Send + Sync + 'static> Step<T> for F {}

/// A style of fanning out on the pool `P`.
pub trait Spread<P>: Copy {
    fn spread<T: Send + 'static>(self, pool: &P, items: &mut Vec<T>, step: impl Step<T>);
}

/// One scoped task for each item.
#[derive(Clone, Copy)]
pub struct Scope;

/// As [`Scope`], with the spawning done by the caller rather than by one of rayon's workers.
#[derive(Clone, Copy)]
pub struct InPlaceScope;

/// A parallel map that collects its results.
#[derive(Clone, Copy)]
pub struct Map;

/// A parallel loop.
#[derive(Clone, Copy)]
pub struct ForEach;

/// One owning task for each item, which moves there and back.
#[derive(Clone, Copy)]
pub struct Spawns;

impl Spread<Handoff> for Scope {
    fn spread<T: Send + 'static>(self, pool: &Handoff, items: &mut Vec<T>, step: impl Step<T>) {
        pool.0.scope(|scope| {
            for item in items {
                let _ = scope.spawn(move || {
                    step(item);
                });
            }
        });
    }
}

impl Spread<Handoff> for Map {
    fn spread<T: Send + 'static>(self, pool: &Handoff, items: &mut Vec<T>, step: impl Step<T>) {
        black_box(pool.0.map(items.iter_mut(), step));
    }
}

impl Spread<Handoff> for ForEach {
    fn spread<T: Send + 'static>(self, pool: &Handoff, items: &mut Vec<T>, step: impl Step<T>) {
        pool.0.for_each(items.iter_mut(), |item| {
            step(item);
        });
    }
}

fn spawn_each<'scope, T: Send>(
    scope: &rayon::Scope<'scope>,
    items: &'scope mut [T],
    step: impl Step<T>,
) {
    for item in items {
        scope.spawn(move |_| {
            step(item);
        });
    }
}

impl Spread<Rayon> for Scope {
    fn spread<T: Send + 'static>(self, pool: &Rayon, items: &mut Vec<T>, step: impl Step<T>) {
        pool.0.scope(|scope| spawn_each(scope, items, step));
    }
}

impl Spread<Rayon> for InPlaceScope {
    fn spread<T: Send + 'static>(self, pool: &Rayon, items: &mut Vec<T>, step: impl Step<T>) {
        pool.0
            .in_place_scope(|scope| spawn_each(scope, items, step));
    }
}

impl Spread<Rayon> for Map {
    fn spread<T: Send + 'static>(self, pool: &Rayon, items: &mut Vec<T>, step: impl Step<T>) {
        black_box(
            pool.0
                .install(|| items.par_iter_mut().map(step).collect::<Vec<_>>()),
        );
    }
}

impl Spread<SpawnBlocking> for Spawns {
    fn spread<T: Send + 'static>(
        self,
        pool: &SpawnBlocking,
        items: &mut Vec<T>,
        step: impl Step<T>,
    ) {
        let spawn = |mut item| {
            pool.0.spawn_blocking(move || {
                step(&mut item);
                item
            })
        };
        let handles: Vec<_> = items.drain(..).map(spawn).collect();
        pool.0.block_on(async {
            for handle in handles {
                items.push(handle.await.expect("the task finishes"));
            }
        });
    }
}
