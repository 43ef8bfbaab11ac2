//! The results of a `map`, which threads make in any order and the caller gets in the items'.

use crate::task::hooks::PanicSink;
use std::{mem, ptr};

/// What one thread has made.
pub(super) struct Results<'a, T, E> {
    values: Vec<T>,
    /// Where each run of neighbouring items begins.
    runs: Vec<Run>,
    /// The position that would continue the last run.
    expected: Option<usize>,
    error: Option<(usize, E)>,
    panics: &'a PanicSink,
}

struct Run {
    position: usize,
    index: usize,
}

impl<T, E> Drop for Results<'_, T, E> {
    fn drop(&mut self) {
        // One by one: the thread may be unwinding, when a destructor's panic would abort.
        self.panics.drop_each(mem::take(&mut self.values));
    }
}

impl<'a, T, E> Results<'a, T, E> {
    pub(super) fn new(panics: &'a PanicSink) -> Self {
        Self {
            values: Vec::new(),
            runs: Vec::new(),
            expected: None,
            error: None,
            panics,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, position: usize, value: T) {
        // Values of no size have no order, and a loop that makes them may be endless.
        if self.expected != Some(position) && (size_of::<T>() > 0 || self.runs.is_empty()) {
            let index = self.values.len();
            self.runs.push(Run { position, index });
        }
        self.expected = position.checked_add(1);
        self.values.push(value);
    }

    #[cold]
    pub(super) fn failed(mut self, position: usize, error: E) -> Self {
        self.error = Some((position, error));
        self
    }

    /// All the values in order, or the earliest error.
    pub(super) fn merge(mut parts: Vec<Self>) -> Result<Vec<T>, E> {
        let errors = parts.iter_mut().filter_map(|part| part.error.take());
        if let Some((_, error)) = errors.min_by_key(|&(position, _)| position) {
            return Err(error);
        }
        if let [only] = &mut parts[..]
            && only.runs.is_sorted_by_key(|run| run.position)
        {
            return Ok(mem::take(&mut only.values));
        }
        let mut pieces = Vec::with_capacity(parts.iter().map(|part| part.runs.len()).sum());
        for Self { values, runs, .. } in &parts {
            let mut rest = &values[..];
            for run in runs.iter().rev() {
                let (before, piece) = rest.split_at(run.index);
                pieces.push((run.position, piece));
                rest = before;
            }
        }
        pieces.sort_unstable_by_key(|&(position, _)| position);
        let total = pieces.iter().map(|(_, piece)| piece.len()).sum();
        let mut merged = Vec::<T>::with_capacity(total);
        for (_, piece) in pieces {
            // SAFETY: there is room for every piece. No two overlap, so each value is copied once,
            // and its original is forgotten below with nothing that can panic in between.
            unsafe {
                let end = merged.as_mut_ptr().add(merged.len());
                ptr::copy_nonoverlapping(piece.as_ptr(), end, piece.len());
                merged.set_len(merged.len() + piece.len());
            }
        }
        for part in &mut parts {
            // SAFETY: an empty vector is always valid.
            unsafe { part.values.set_len(0) };
        }
        Ok(merged)
    }
}
