//! Shows that the loom models bite: `cargo run -p weaken [TEXT...]`.
//!
//! It weakens each ordering, fence and re-check in the library, one at a time, and expects a model
//! to fail. A mutant that survives must be explained in `survivors.txt`, and no other may be listed
//! there. With arguments, only the mutants whose names contain one of them are tried.

mod models;
mod sites;

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use models::Models;

const SURVIVORS: &str = include_str!("../survivors.txt");

fn main() -> Result<()> {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (copy, mutants) = models::copy_with_switches(&root)?;
    let explained: Vec<_> = SURVIVORS
        .lines()
        .filter_map(|line| line.strip_prefix("- "))
        .collect();
    for name in &explained {
        let exists = mutants.iter().any(|mutant| mutant.name == *name);
        ensure!(exists, "survivors.txt names a mutant that is gone: {name}");
    }

    let models = Models::build(&copy)?;
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|text| name.contains(text));
    let chosen = mutants
        .iter()
        .enumerate()
        .filter(|(_, mutant)| is_chosen(&mutant.name));
    let judge = |(number, mutant): (usize, &sites::Mutant)| {
        let (catcher, is_explained) = (models.catch(number)?, explained.contains(&&*mutant.name));
        let verdict = match (catcher, is_explained) {
            (Some(model), false) => format!("caught by {model}"),
            (Some(model), true) => format!("LISTED AS A SURVIVOR, but caught by {model}"),
            (None, true) => "survived, as explained".into(),
            (None, false) => "SURVIVED".into(),
        };
        println!("{} [line {}]: {verdict}", mutant.name, mutant.line);
        Ok((catcher.is_some(), is_explained))
    };
    let verdicts = chosen.par_bridge().map(judge).collect::<Result<Vec<_>>>()?;

    let caught = verdicts.iter().filter(|(caught, _)| *caught).count();
    println!("{caught} of {} mutants caught", verdicts.len());
    let surprises = verdicts
        .iter()
        .filter(|(caught, explained)| caught == explained)
        .count();
    ensure!(
        surprises == 0,
        "{surprises} verdicts disagree with survivors.txt"
    );
    Ok(())
}
