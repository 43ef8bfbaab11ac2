//! Runs the benchmark cases and prints their tables.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use handoff_pool_benches::cases::Case;
use handoff_pool_benches::harness::allocations::CountingAllocator;
use handoff_pool_benches::harness::host;
use handoff_pool_benches::harness::runner::Runner;
use handoff_pool_benches::report::check;
use handoff_pool_benches::report::document::Filing;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Measures handoff-pool beside the hardware's floor and its peers.
#[derive(Parser)]
struct Arguments {
    /// The cases to run [default: all]
    #[arg(value_name = "CASE")]
    cases: Vec<Case>,

    #[command(flatten)]
    runner: Runner,

    /// Rewrite the results, plots and summary rows of the cases that ran
    #[arg(long, conflicts_with_all = ["only", "load", "seed"])]
    write: bool,

    /// The repository that --write writes to [default: the one that this was built in]
    #[arg(long, value_name = "PATH", hide_default_value = true)]
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."))]
    root: PathBuf,
}

fn main() -> Result<()> {
    let Arguments {
        cases,
        runner,
        write,
        root,
    } = Arguments::parse();
    ensure!(
        !cfg!(debug_assertions),
        "a debug build measures nothing useful: add --release"
    );
    ensure!(host::cpus() >= 2, "the floor needs two CPUs");
    let cases = if cases.is_empty() {
        Case::value_variants()
    } else {
        &cases
    };
    println!("{}\n", host::describe());

    let order: Vec<_> = Case::value_variants()
        .iter()
        .map(|case| case.name())
        .collect();
    let started = Instant::now();
    let mut checks = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let name = case.name();
        eprintln!(
            "[{}/{}, {} s] {name}",
            index + 1,
            cases.len(),
            started.elapsed().as_secs()
        );
        let report = case.run(&runner)?;
        match report.markdown().as_str() {
            "" => eprintln!("  nothing here matches --only and --load"),
            tables => println!("## {name}\n\n{tables}"),
        }
        if write {
            let arguments = format!("{name}{}", if runner.quick { " --quick" } else { "" });
            let filing = Filing {
                root: &root,
                case: &name,
                description: &case.description(),
                arguments: &arguments,
                order: &order,
            };
            filing.write(&report)?;
        }
        checks.extend(report.checks);
    }

    let missed = check::table("Missed", checks.iter().filter(|check| !check.met()));
    if cases.len() > 1 && !missed.is_empty() {
        println!("{missed}");
    }
    let met = checks.iter().filter(|check| check.met()).count();
    let out_of_reach = checks
        .iter()
        .filter(|check| check.is_out_of_reach())
        .count();
    println!(
        "{met} of {} targets met, in {} s. {out_of_reach} of the rest are missed with no pool too.",
        checks.len(),
        started.elapsed().as_secs()
    );
    Ok(())
}
