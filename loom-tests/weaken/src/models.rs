//! Builds the models on a copy of the source that has switches in it, and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use wait_timeout::ChildExt;
use walkdir::WalkDir;

use crate::sites::{Mutant, instrument};

/// Added to the copy's `sys`. With no mutant chosen, it reports those that a model reaches.
const SWITCH: &str = r#"
pub(crate) fn is_weakened(mutant: usize) -> bool {
    use std::sync::{LazyLock, Once};
    static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    static REACHED: [Once; 1024] = [const { Once::new() }; 1024];
    REACHED[mutant].call_once(|| eprintln!("reached {mutant}"));
    *CHOSEN == Some(mutant)
}
"#;

struct Model {
    name: String,
    time: Duration,
    reaches: Vec<usize>,
}

pub struct Models {
    program: PathBuf,
    /// The quickest first.
    models: Vec<Model>,
}

/// Copies the workspace into `target`, and returns the copy and its mutants.
pub fn copy_with_switches(root: &Path) -> Result<(PathBuf, Vec<Mutant>)> {
    let (copy, mut mutants) = (root.join("target/weakened"), Vec::new());
    for part in ["Cargo.toml", "Cargo.lock", "src", "loom-tests", "benches"] {
        for entry in WalkDir::new(root.join(part)).sort_by_file_name() {
            let path = entry?.into_path();
            let relative = path.strip_prefix(root)?;
            if !path.is_file() {
                continue;
            }
            let mut text = fs::read_to_string(&path)?;
            match relative.strip_prefix("src") {
                Ok(file) if file == Path::new("sys/mod.rs") => text += SWITCH,
                Ok(file) if !file.starts_with("sys") && file.extension() == Some("rs".as_ref()) => {
                    text = instrument(&file.to_string_lossy(), &text, &mut mutants)?;
                }
                _ => {}
            }
            let target = copy.join(relative);
            fs::create_dir_all(target.parent().expect("a file is in a directory"))?;
            fs::write(target, text)?;
        }
    }
    Ok((copy, mutants))
}

impl Models {
    /// Builds them, and checks that they all pass with nothing weakened.
    pub fn build(copy: &Path) -> Result<Self> {
        let build = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args([
                "test",
                "--release",
                "--no-run",
                "--message-format=json-render-diagnostics",
            ])
            .args(["-p", "handoff-pool-loom-tests", "--test", "models"])
            .env("RUSTFLAGS", "-Awarnings -Cdebug-assertions")
            .current_dir(copy)
            .stderr(Stdio::inherit())
            .output()?;
        let executable = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        };
        let program = String::from_utf8(build.stdout)?
            .lines()
            .find_map(executable);
        let program = program.context("the models did not build")?;

        let listing = String::from_utf8(Command::new(&program).arg("--list").output()?.stdout)?;
        let names: Vec<_> = listing
            .lines()
            .filter_map(|line| line.strip_suffix(": test"))
            .collect();
        let survey = |name: &str| {
            let started = Instant::now();
            let run = Command::new(&program)
                .args(["--exact", "--nocapture", name])
                .output()?;
            ensure!(run.status.success(), "{name} fails with nothing weakened");
            let reached = |line: &str| line.strip_prefix("reached ")?.parse().ok();
            let reaches = String::from_utf8(run.stderr)?
                .lines()
                .filter_map(reached)
                .collect();
            Ok(Model {
                name: name.into(),
                time: started.elapsed(),
                reaches,
            })
        };
        let checks = names
            .into_par_iter()
            .filter(|name| !name.starts_with("canaries"));
        let mut models = checks.map(survey).collect::<Result<Vec<_>>>()?;
        models.sort_by_key(|model| model.time);
        Ok(Self { program, models })
    }

    /// The quickest model that fails under `mutant`.
    pub fn catch(&self, mutant: usize) -> Result<Option<&str>> {
        for model in self
            .models
            .iter()
            .filter(|model| model.reaches.contains(&mutant))
        {
            let mut run = Command::new(&self.program)
                .args(["--exact", &model.name])
                .env("MUTANT", mutant.to_string())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            match run.wait_timeout(5 * model.time + Duration::from_secs(5))? {
                Some(status) if !status.success() => return Ok(Some(&model.name)),
                Some(_) => {}
                // A search that has grown this much has shown nothing, and gets no credit.
                None => run.kill().and_then(|()| run.wait().map(drop))?,
            }
        }
        Ok(None)
    }
}
