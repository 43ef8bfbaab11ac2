//! Checksums files block by block through a default pool, checks the results
//! against a serial pass, and prints how long the blocks waited to start.
//!
//! ```text
//! cargo run --release --example quickstart [PATH]
//! ```

mod latency;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use handoff_pool::Pool;
use walkdir::WalkDir;

const BLOCK_BYTES: usize = 4096;
/// One block is submitted this often, as if it came off a network.
const PACE: Duration = Duration::from_micros(20);
/// A small input is repeated up to this many tasks, for steady percentiles.
const FEWEST_TASKS: usize = 50_000;
/// A large input is cut off here, to bound the time and the memory.
const MOST_BLOCKS: usize = 65_536;

type Block = Arc<[u8]>;

fn main() -> ExitCode {
    let own_sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = std::env::args_os()
        .nth(1)
        .map_or(own_sources, PathBuf::from);
    match run(&root) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("quickstart: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(root: &Path) -> Result<()> {
    let blocks = read_blocks(root)?;
    ensure!(!blocks.is_empty(), "no data under {}", root.display());
    let tasks = blocks.len().max(FEWEST_TASKS);

    let pool = Pool::builder().build()?;
    let mut handles = Vec::with_capacity(tasks);
    for block in blocks.iter().cycle().take(tasks) {
        let block = Arc::clone(block);
        let submitted = Instant::now();
        handles.push(pool.submit(move || (submitted.elapsed(), crc32fast::hash(&block)))?);
        // A sleep can't keep so short a pace.
        while submitted.elapsed() < PACE {
            std::hint::spin_loop();
        }
    }

    let serial: Vec<_> = blocks.iter().map(|block| crc32fast::hash(block)).collect();
    let mut waits = Vec::with_capacity(tasks);
    for (handle, &expected) in handles.into_iter().zip(serial.iter().cycle()) {
        let (wait, checksum) = handle.join()?;
        ensure!(
            checksum == expected,
            "a checksum differs from the serial pass"
        );
        waits.push(wait);
    }

    println!("{} blocks under {}", blocks.len(), root.display());
    println!(
        "{tasks} checksums on {} workers, one every {PACE:?}: all match a serial pass",
        pool.max_threads()
    );
    latency::print_percentiles("Submit to start", waits);
    Ok(())
}

fn read_blocks(root: &Path) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry.map_err(|error| match error.io_error() {
            Some(cause) => unreadable(error.path().unwrap_or(root), cause),
            None => unreadable(root, &error),
        })?;
        if !entry.path().is_file() {
            continue;
        }
        let room = (MOST_BLOCKS - blocks.len()) * BLOCK_BYTES;
        let mut bytes = Vec::new();
        File::open(entry.path())
            .and_then(|file| file.take(room as u64).read_to_end(&mut bytes))
            .map_err(|error| unreadable(entry.path(), error))?;
        blocks.extend(bytes.chunks(BLOCK_BYTES).map(Block::from));
        if blocks.len() == MOST_BLOCKS {
            println!("Using only the first {MOST_BLOCKS} blocks");
            break;
        }
    }
    Ok(blocks)
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("can't read {}: {cause}", path.display())
}
