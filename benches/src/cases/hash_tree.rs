//! Reading and checksumming every file of a source tree, one task for each file.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::harness::block::Sample;
use crate::harness::clock::now;
use crate::harness::comparison::Metric;
use crate::harness::runner::Runner;
use crate::harness::threads::CpuMeter;
use crate::loads::batch::Batches;
use crate::report::Report;
use crate::report::check::Check;
use crate::report::table::Column;

/// Keeps a block short enough for its floors to mean something.
const MOST_FILES: usize = 10_000;

#[derive(Clone, PartialEq)]
struct File {
    path: PathBuf,
    checksum: Option<u32>,
}

/// The files as a serial pass found them, which also leaves them in the page cache.
struct Tree {
    files: Vec<File>,
    bytes: u64,
}

impl Tree {
    fn read(root: &Path) -> Result<Self> {
        let mut tree = Self {
            files: Vec::new(),
            bytes: 0,
        };
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.with_context(|| format!("can't list {}", root.display()))?;
            if entry.file_type().is_file() {
                let mut file = File {
                    path: entry.into_path(),
                    checksum: None,
                };
                tree.bytes += Self::step(&mut file);
                ensure!(
                    file.checksum.is_some(),
                    "can't read {}",
                    file.path.display()
                );
                tree.files.push(file);
            }
            if tree.files.len() == MOST_FILES {
                break;
            }
        }
        ensure!(!tree.files.is_empty(), "{} holds no files", root.display());
        Ok(tree)
    }
}

impl Batches for Tree {
    type Item = File;

    fn step(file: &mut File) -> u64 {
        let contents = fs::read(&file.path).ok();
        file.checksum = contents.as_deref().map(crc32fast::hash);
        contents.map_or(0, |contents| contents.len() as u64)
    }

    fn measure(&self, fan_out: impl Fn(&mut Vec<File>)) -> Sample {
        let mut files = self.files.clone();
        files.iter_mut().for_each(|file| file.checksum = None);
        let (meter, started) = (CpuMeter::start(), now());
        fan_out(&mut files);
        let batch = Sample::of_batch(now() - started, files.len() as u64);
        let cpu = meter.stop();
        assert!(
            files == self.files,
            "the checksums differ from a serial pass"
        );
        Sample { cpu, ..batch }
    }
}

fn registry_sources() -> Option<PathBuf> {
    let in_home = || Some(Path::new(&env::var_os("HOME")?).join(".cargo"));
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(in_home)?;
    Some(cargo_home.join("registry/src"))
}

pub fn run(runner: &Runner) -> Result<Report> {
    let root = runner.tree.clone().or_else(registry_sources);
    let tree = Tree::read(&root.context("name a source tree with --tree")?)?;
    let title = format!(
        "Hashing {} files, {} MB",
        tree.files.len(),
        tree.bytes / 1_000_000
    );
    let comparison = runner.compare(title, 5, tree.entries());
    let mut report = Report::default();
    report.check([Check::ahead(&comparison, Metric::Cost, 1.0)]);
    report.headline(&comparison, Metric::Cost);
    report.table(&comparison, &[&[Column::Cpu], Column::THROUGHPUT].concat());
    Ok(report)
}
