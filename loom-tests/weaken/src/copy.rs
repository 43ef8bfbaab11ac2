//! A copy of the library and its models, with a switch for each mutant, so that one build serves all.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::sites::{Mutant, instrument};

const PARTS: [&str; 6] = [
    "Cargo.toml",
    "Cargo.lock",
    "src",
    "loom-tests/Cargo.toml",
    "loom-tests/build.rs",
    "loom-tests/tests",
];

/// Added to the copy's `sys`. With no mutant chosen, it reports those that a model reaches.
const SWITCH: &str = r#"
#[inline(never)]
pub(crate) fn is_weakened(mutant: usize) -> bool {
    use std::sync::{LazyLock, Once};
    static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    static REACHED: [Once; 4096] = [const { Once::new() }; 4096];
    REACHED[mutant].call_once(|| eprintln!("reached {mutant}"));
    *CHOSEN == Some(mutant)
}
"#;

/// A path from the root, and the text for it.
type File = (PathBuf, String);

/// Writes the copy under `target`, and returns its place and its mutants.
pub fn with_switches(root: &Path) -> Result<(PathBuf, Vec<Mutant>)> {
    let copy = root.join("target/weakened");
    let (files, mutants) = instrumented_files(root)?;
    for (relative, text) in files {
        let path = copy.join(relative);
        // Cargo rebuilds whatever has been written.
        if !fs::read_to_string(&path).is_ok_and(|old| old == text) {
            fs::create_dir_all(path.parent().expect("a file is in a directory"))?;
            fs::write(path, text)?;
        }
    }
    Ok((copy, mutants))
}

pub fn instrumented_files(root: &Path) -> Result<(Vec<File>, Vec<Mutant>)> {
    let (mut files, mut mutants) = (Vec::new(), Vec::new());
    for entry in PARTS
        .iter()
        .flat_map(|part| WalkDir::new(root.join(part)).sort_by_file_name())
    {
        let path = entry?.into_path();
        if !path.is_file() {
            continue;
        }
        let (relative, mut text) = (path.strip_prefix(root)?, fs::read_to_string(&path)?);
        match relative.strip_prefix("src") {
            Ok(file) if file == Path::new("sys/mod.rs") => text += SWITCH,
            Ok(file) if !file.starts_with("sys") && file.extension() == Some("rs".as_ref()) => {
                text = instrument(&file.to_string_lossy(), &text, &mut mutants)?;
            }
            _ if relative == Path::new("Cargo.toml") => text = with_only_the_models(&text),
            _ => {}
        }
        files.push((relative.into(), text));
    }
    Ok((files, mutants))
}

/// Keeps a manifest's workspace settings and profiles, and drops its package and other members.
fn with_only_the_models(manifest: &str) -> String {
    let (mut kept, mut is_kept) = (
        String::from("[workspace]\nmembers = [\"loom-tests\"]\nresolver = \"3\"\n"),
        false,
    );
    for line in manifest.split_inclusive('\n') {
        if line.starts_with('[') {
            is_kept = line.starts_with("[workspace.") || line.starts_with("[profile.");
        }
        if is_kept {
            kept += line;
        }
    }
    kept
}
