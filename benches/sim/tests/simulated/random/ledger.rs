//! What became of every task. It uses std's lock, so keeping it changes nothing in the simulation.

use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    Run,
    /// It was refused, cancelled or taken back.
    NoRun,
    /// The user has asked for something that may drop it.
    Either,
}

#[derive(Debug)]
struct Entry {
    expect: Expect,
    has_run: bool,
    drops: u32,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Vec<Entry>>>);

/// What a task captures.
pub struct Token {
    ledger: Ledger,
    pub id: usize,
}

impl Ledger {
    pub fn issue(&self, expect: Expect) -> Token {
        let mut entries = self.0.lock().unwrap();
        entries.push(Entry {
            expect,
            has_run: false,
            drops: 0,
        });
        Token {
            ledger: self.clone(),
            id: entries.len() - 1,
        }
    }

    pub fn expect(&self, id: usize, expect: Expect) {
        self.0.lock().unwrap()[id].expect = expect;
    }

    pub fn has_run(&self, id: usize) -> bool {
        self.0.lock().unwrap()[id].has_run
    }

    /// Whether no task is left alive.
    pub fn is_settled(&self) -> bool {
        self.0.lock().unwrap().iter().all(|entry| entry.drops > 0)
    }

    pub fn audit(&self) {
        for (id, entry) in self.0.lock().unwrap().iter().enumerate() {
            let forbidden = if entry.has_run {
                Expect::NoRun
            } else {
                Expect::Run
            };
            assert!(
                entry.drops == 1 && entry.expect != forbidden,
                "task {id}: {entry:?}"
            );
        }
    }
}

impl Token {
    pub fn run(&self) {
        let entry = &mut self.ledger.0.lock().unwrap()[self.id];
        assert!(
            !std::mem::replace(&mut entry.has_run, true),
            "task {} ran twice",
            self.id
        );
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.ledger.0.lock().unwrap()[self.id].drops += 1;
    }
}
