//! Remembers which model caught each mutant, so that the next run can try that one first.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;

use crate::sites::Mutant;

const ARROW: &str = " => ";

pub struct Catchers {
    file: PathBuf,
    by_mutant: Mutex<BTreeMap<String, String>>,
}

impl Catchers {
    /// Forgets the mutants that are gone.
    pub fn load(file: PathBuf, mutants: &[Mutant]) -> Result<Self> {
        let by_mutant = fs::read_to_string(&file)?
            .lines()
            .filter_map(|line| line.rsplit_once(ARROW))
            .filter(|(name, _)| mutants.iter().any(|mutant| mutant.name == *name))
            .map(|(name, model)| (name.into(), model.into()))
            .collect();
        Ok(Self {
            file,
            by_mutant: Mutex::new(by_mutant),
        })
    }

    /// The model that caught `mutant` last, and then those that caught others in its function.
    pub fn likely(&self, mutant: &Mutant) -> Vec<String> {
        let by_mutant = self.by_mutant.lock().unwrap();
        let neighbours = (by_mutant.iter())
            .filter(|(name, _)| name.split(": ").next() == mutant.name.split(": ").next())
            .map(|(_, model)| model);
        (by_mutant.get(&mutant.name).into_iter())
            .chain(neighbours)
            .cloned()
            .collect()
    }

    /// Saves at once, so that an interrupted run is not wasted.
    pub fn record(&self, mutant: &Mutant, catcher: Option<&str>) -> Result<()> {
        let mut by_mutant = self.by_mutant.lock().unwrap();
        match catcher {
            Some(model) => by_mutant.insert(mutant.name.clone(), model.into()),
            None => by_mutant.remove(&mutant.name),
        };
        let mut text = String::from(
            "A model that fails under each mutant. `cargo run -p weaken` writes this file.\n\n",
        );
        for (name, model) in by_mutant.iter() {
            writeln!(text, "{name}{ARROW}{model}")?;
        }
        Ok(fs::write(&self.file, text)?)
    }
}
