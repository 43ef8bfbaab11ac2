//! Rewrites the generated parts of `benchmarks.md`, and its plots.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Report;
use crate::harness::host;

/// Puts `report` between the markers named `case`, under the arguments that reproduce it.
pub fn write(docs: &Path, case: &str, arguments: &str, report: &Report) -> Result<()> {
    let path = docs.join("benchmarks.md");
    let mut page =
        fs::read_to_string(&path).with_context(|| format!("can't read {}", path.display()))?;
    let mut body = format!("`cargo run --release -p handoff-pool-benches -- {arguments}`\n\n");
    for figure in &report.figures {
        fs::create_dir_all(docs.join("plots"))?;
        let file = format!("plots/{}.svg", figure.file_stem);
        figure.draw(&docs.join(&file))?;
        body += &format!("![{}]({file})\n\n", figure.panels[0].title);
    }
    body += &report.markdown();

    replace_section(&mut page, "hardware", &format!("{}\n", host::describe()))?;
    replace_section(&mut page, case, &body)?;
    fs::write(&path, page).with_context(|| format!("can't write {}", path.display()))
}

fn replace_section(page: &mut String, name: &str, body: &str) -> Result<()> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let missing = |marker| format!("benchmarks.md has no {marker}");
    let start = page.find(&open).with_context(|| missing(&open))? + open.len();
    let length = page[start..]
        .find(&close)
        .with_context(|| missing(&close))?;
    page.replace_range(start..start + length, &format!("\n\n{body}\n"));
    Ok(())
}
