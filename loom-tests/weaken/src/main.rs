//! Shows that the loom models bite: `cargo run -p weaken [--seconds=N] [--survivors] [TEXT...]`.
//!
//! It breaks each ordering, fence, re-check, step and guard in the library, one at a time, and
//! expects a model to fail. A mutant that survives must be explained in `survivors.txt`.
//!
//! - `TEXT` chooses the mutants whose names contain it.
//! - `--seconds=N` tries only as many models on each mutant as take `N` seconds to pass.
//! - `--survivors` tries the explained ones too. That is slow, since each must pass every model.

mod catchers;
mod copy;
mod markers;
mod models;
mod sites;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use catchers::Catchers;
use models::Models;
use sites::Mutant;

#[derive(Default)]
struct Options {
    texts: Vec<String>,
    budget: Option<Duration>,
    tries_survivors: bool,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut options = Self::default();
        for argument in std::env::args().skip(1) {
            if let Some(seconds) = argument.strip_prefix("--seconds=") {
                options.budget = Some(Duration::from_secs(seconds.parse()?));
            } else if argument == "--survivors" {
                options.tries_survivors = true;
            } else {
                ensure!(!argument.starts_with("--"), "unknown option {argument}");
                options.texts.push(argument);
            }
        }
        Ok(options)
    }

    fn chooses(&self, mutant: &Mutant) -> bool {
        self.texts.is_empty() || self.texts.iter().any(|text| mutant.name.contains(text))
    }
}

fn main() -> Result<()> {
    let options = Options::parse()?;
    let home = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = home.join("../..");
    let (copy, mutants) = copy::with_switches(&root)?;
    markers::check(
        &fs::read_to_string(root.join("docs/protocol.md"))?,
        &mutants,
    )?;

    let survivors = fs::read_to_string(home.join("survivors.txt"))?;
    let explained = Vec::from_iter(survivors.lines().filter_map(|line| line.strip_prefix("- ")));
    let is_gone = |name: &&&str| mutants.iter().all(|mutant| mutant.name != **name);
    let gone = Vec::from_iter(explained.iter().filter(is_gone));
    ensure!(
        gone.is_empty(),
        "survivors.txt names mutants that are gone: {gone:#?}"
    );

    let is_explained = |mutant: &Mutant| explained.contains(&&*mutant.name);
    let (tried, untried): (Vec<_>, Vec<_>) = (mutants.iter())
        .filter(|mutant| options.chooses(mutant))
        .partition(|mutant| options.tries_survivors || !is_explained(mutant));

    // In a shared directory, cargo would take the copy's models for the real ones from then on.
    let models = Models::build(&copy, &root.join("target/weakened-build"))?;
    let catchers = Catchers::load(home.join("catchers.txt"), &mutants)?;
    let judge = |mutant: &&Mutant| {
        let catcher = models.catch(mutant.number, &catchers.likely(mutant), options.budget)?;
        catchers.record(mutant, catcher)?;
        let verdict = match (catcher, is_explained(mutant)) {
            (Some(model), false) => format!("caught by {model}"),
            (Some(model), true) => format!("LISTED AS A SURVIVOR, but caught by {model}"),
            (None, true) => "survived, as explained".into(),
            (None, false) => "SURVIVED".into(),
        };
        println!("{} [line {}]: {verdict}", mutant.name, mutant.line);
        Ok((catcher.is_some(), is_explained(mutant)))
    };
    let verdicts = (tried.iter().par_bridge().map(judge)).collect::<Result<Vec<_>>>()?;

    let caught = verdicts.iter().filter(|(caught, _)| *caught).count();
    println!("{caught} of {} mutants caught", tried.len());
    println!("{} explained survivors not tried", untried.len());
    let failing = &models.failing;
    ensure!(
        failing.is_empty(),
        "these fail with nothing weakened: {failing:#?}"
    );
    let surprises = (verdicts.iter())
        .filter(|(caught, explained)| caught == explained)
        .count();
    ensure!(
        surprises == 0,
        "{surprises} verdicts disagree with survivors.txt"
    );
    Ok(())
}
