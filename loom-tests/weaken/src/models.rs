//! Builds the models on the copy that has switches in it, and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};
use rayon::prelude::*;
use wait_timeout::ChildExt;

struct Model {
    name: String,
    /// With nothing weakened.
    passes: bool,
    /// How long it takes to pass.
    time: Duration,
    reaches: Vec<usize>,
}

pub struct Models {
    program: PathBuf,
    /// The quickest first.
    models: Vec<Model>,
    /// Those that fail with nothing weakened, and so can show nothing.
    pub failing: Vec<String>,
}

impl Models {
    /// Builds them, and runs each with nothing weakened.
    pub fn build(copy: &Path, target: &Path) -> Result<Self> {
        let build = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["test", "--no-run", "--test=models"])
            .arg("--message-format=json-render-diagnostics")
            .env("CARGO_TARGET_DIR", target)
            .current_dir(copy)
            .output()?;
        let executable = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        };
        let errors = String::from_utf8_lossy(&build.stderr);
        let program = (String::from_utf8(build.stdout)?
            .lines()
            .find_map(executable))
        .with_context(|| format!("{errors}\nthe models did not build"))?;

        let (mut models, failing): (Vec<_>, Vec<_>) =
            (survey_all(&program)?.into_iter()).partition(|model| model.passes);
        let failing = failing.into_iter().map(|model| model.name).collect();
        models.sort_by_key(|model| model.time);
        Ok(Self {
            program,
            models,
            failing,
        })
    }

    /// A model that fails under `mutant`. The `likely` ones are tried first, and then the quickest
    /// of those that reach it, as far as the `budget` goes.
    pub fn catch(
        &self,
        mutant: usize,
        likely: &[String],
        budget: Option<Duration>,
    ) -> Result<Option<&str>> {
        let rank = |model: &Model| likely.iter().position(|name| *name == model.name);
        let mut candidates = Vec::from_iter(
            self.models
                .iter()
                .filter(|model| model.reaches.contains(&mutant)),
        );
        candidates.sort_by_key(|model| rank(model).unwrap_or(usize::MAX));

        let mut spent = Duration::ZERO;
        for model in candidates {
            if self.fails(model, mutant)? {
                return Ok(Some(&model.name));
            }
            spent += model.time;
            if budget.is_some_and(|budget| spent > budget) {
                break;
            }
        }
        Ok(None)
    }

    fn fails(&self, model: &Model, mutant: usize) -> Result<bool> {
        let mut run = Command::new(&self.program)
            .args(["--exact", &model.name])
            .env("MUTANT", mutant.to_string())
            .env("RUST_BACKTRACE", "0")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        if let Some(status) = run.wait_timeout(5 * model.time + Duration::from_secs(30))? {
            return Ok(!status.success());
        }
        // A search that has grown this much has shown nothing, and gets no credit.
        run.kill()?;
        run.wait()?;
        Ok(false)
    }
}

/// The results are kept beside the program, until that is built again.
fn survey_all(program: &Path) -> Result<Vec<Model>> {
    let file = program.with_extension("survey");
    let age = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if age(&file) > age(program) {
        let saved: Vec<_> = serde_json::from_slice(&fs::read(&file)?)?;
        let model = |(name, passes, time, reaches)| Model {
            name,
            passes,
            time,
            reaches,
        };
        return Ok(saved.into_iter().map(model).collect());
    }
    let listing = String::from_utf8(Command::new(program).arg("--list").output()?.stdout)?;
    let names = listing
        .lines()
        .filter_map(|line| line.strip_suffix(": test"));
    let checks = names.filter(|name| !name.starts_with("canaries"));
    let models: Vec<_> =
        (checks.par_bridge().map(|name| survey(program, name))).collect::<Result<_>>()?;
    let fields = Vec::from_iter(
        models
            .iter()
            .map(|model| (&model.name, model.passes, model.time, &model.reaches)),
    );
    fs::write(file, serde_json::to_vec(&fields)?)?;
    Ok(models)
}

fn survey(program: &Path, name: &str) -> Result<Model> {
    let started = Instant::now();
    let run = Command::new(program)
        .args(["--exact", "--nocapture", name])
        .output()?;
    let reached = |line: &str| line.strip_prefix("reached ")?.parse().ok();
    Ok(Model {
        name: name.into(),
        passes: run.status.success(),
        time: started.elapsed(),
        reaches: String::from_utf8(run.stderr)?
            .lines()
            .filter_map(reached)
            .collect(),
    })
}
