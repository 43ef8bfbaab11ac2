//! Compresses a file of any size in parallel, in order and in bounded memory.
//!
//! `cargo run --release --example compress -- INPUT OUTPUT.gz` writes one gzip member for each block,
//! which `gunzip` reads as one file. With no arguments it compresses some text, and checks the result.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use handoff_pool::Pool;

const BLOCK_BYTES: u64 = 128 << 10;

/// The input's blocks. An empty input has one, since an empty file is not valid gzip.
fn blocks(mut input: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    (0_u64..).map_while(move |index| {
        let mut block = Vec::with_capacity(BLOCK_BYTES as usize);
        match input.by_ref().take(BLOCK_BYTES).read_to_end(&mut block) {
            Ok(0) if index > 0 => None,
            read => Some(read.map(|_| block)),
        }
    })
}

fn gzip(block: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&block)?;
    encoder.finish()
}

/// This thread reads and writes, and compresses too whenever it would have to wait. Only a window
/// of blocks is in memory, and an error drops the iterator, which starts no more of them.
fn compress(pool: &Pool, input: impl Read, mut output: impl Write) -> Result<()> {
    pool.scope(|scope| {
        for member in scope.map_iter(blocks(input), |block| gzip(block?)) {
            let member = member.context("can't read the input")?;
            output
                .write_all(&member)
                .context("can't write the output")?;
        }
        Ok(())
    })
}

fn compress_file(pool: &Pool, from: &Path, to: &Path) -> Result<()> {
    let input = File::open(from).with_context(|| format!("can't open {}", from.display()))?;
    let output = File::create_new(to).with_context(|| format!("can't create {}", to.display()))?;
    compress(pool, input, output)
        .with_context(|| format!("can't compress {}", from.display()))
        // Half of the members would pass for a whole file.
        .inspect_err(|_| drop(fs::remove_file(to)))
}

fn check(pool: &Pool) -> Result<()> {
    let text = String::from_iter((0..40_000).map(|line| format!("This is line {line}.\n")));
    for text in ["", &text] {
        let (mut packed, mut unpacked) = (Vec::new(), String::new());
        compress(pool, text.as_bytes(), &mut packed)?;
        MultiGzDecoder::new(&packed[..]).read_to_string(&mut unpacked)?;
        ensure!(unpacked == text, "the round trip changed the text");
        println!(
            "{} bytes became {}, and came back",
            text.len(),
            packed.len()
        );
    }

    // This reader fails part of the way, at the first byte that is not gzip.
    let damaged = text.as_bytes().chain(MultiGzDecoder::new(text.as_bytes()));
    let Err(error) = compress(pool, damaged, io::sink()) else {
        bail!("an unreadable input went unnoticed");
    };
    println!("An unreadable input gives: {error:#}");
    Ok(())
}

fn main() -> Result<()> {
    let pool = Pool::builder().build()?;
    match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
        [] => check(&pool),
        [from, to] => compress_file(&pool, from, to),
        _ => bail!("usage: compress [INPUT OUTPUT.gz]"),
    }
}
