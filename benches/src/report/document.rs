//! Writes a case's page of results, its plots, and its rows in the summary tables.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Report, check};
use crate::harness::host;

const SUMMARY: &str = "docs/benchmarks.md";
/// The most rows that one case adds to the summary's losses.
const LOSSES_SHOWN: usize = 3;

/// What is needed to file a case's report, besides the report.
pub struct Filing<'a> {
    /// The repository.
    pub root: &'a Path,
    pub case: &'a str,
    pub description: &'a str,
    /// What reproduces the report.
    pub arguments: &'a str,
    /// Every case, in the order of the summary's rows.
    pub order: &'a [String],
}

impl Filing<'_> {
    pub fn write(&self, report: &Report) -> Result<()> {
        self.write_results(report)?;
        self.update_summary(report)
    }

    fn write_results(&self, report: &Report) -> Result<()> {
        let mut page = format!(
            "# {}\n\n{}.\n\n{} See [the method and the loads](../../{SUMMARY}#method).\n\n\
             `cargo run --release -p handoff-pool-benches -- {}`\n\n",
            self.case,
            self.description,
            host::describe(),
            self.arguments,
        );
        for figure in &report.figures {
            let file = format!("docs/plots/{}.svg", figure.file_stem);
            fs::create_dir_all(self.root.join("docs/plots"))?;
            figure.draw(&self.root.join(&file))?;
            page += &format!("![{}](../../{file})\n\n", figure.panels[0].title);
        }
        page += &report.markdown();
        let results = self.root.join("benches/results");
        fs::create_dir_all(&results)?;
        save(&results.join(format!("{}.md", self.case)), &page)
    }

    fn update_summary(&self, report: &Report) -> Result<()> {
        let path = self.root.join(SUMMARY);
        let mut page =
            fs::read_to_string(&path).with_context(|| format!("can't read {}", path.display()))?;
        edit_section(&mut page, "hardware", |_| host::describe())?;
        let headlines = report.headlines.iter().map(|headline| headline.cells());
        let tables = [
            ("headlines", headlines.collect()),
            ("losses", losses(report)),
            ("cases", vec![self.score(report)]),
        ];
        for (name, rows) in tables {
            edit_section(&mut page, name, |table| self.replace_rows(table, &rows))?;
        }
        save(&path, &page)
    }

    fn score(&self, report: &Report) -> Vec<String> {
        let met = report.checks.iter().filter(|check| check.met()).count();
        let score = match report.checks.len() {
            0 => "-".into(),
            all => format!("{met} of {all}"),
        };
        vec![self.description.into(), score]
    }

    /// Keeps the table's header, and the rows of other cases.
    fn replace_rows(&self, table: &str, rows: &[Vec<String>]) -> String {
        let label = |case: &str| format!("| [{case}](../benches/results/{case}.md) |");
        let mut lines: Vec<String> = table.lines().take(2).map(Into::into).collect();
        for case in self.order {
            let label = label(case);
            if case == self.case {
                let line = |cells: &Vec<String>| format!("{label} {} |", cells.join(" | "));
                lines.extend(rows.iter().map(line));
            } else {
                let kept = table.lines().filter(|line| line.starts_with(&label));
                lines.extend(kept.map(Into::into));
            }
        }
        lines.join("\n")
    }
}

/// The worst first.
fn losses(report: &Report) -> Vec<Vec<String>> {
    let mut losses: Vec<_> = report.checks.iter().filter(|it| it.is_loss()).collect();
    losses.sort_by(|a, b| b.shortfall().total_cmp(&a.shortfall()));
    let shown = losses.into_iter().take(LOSSES_SHOWN);
    shown.map(check::Check::cells).collect()
}

fn edit_section(page: &mut String, name: &str, edit: impl Fn(&str) -> String) -> Result<()> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let missing = |marker| format!("{SUMMARY} has no {marker}");
    let start = page.find(&open).with_context(|| missing(&open))? + open.len();
    let length = page[start..].find(&close);
    let section = start..start + length.with_context(|| missing(&close))?;
    let body = edit(page[section.clone()].trim());
    page.replace_range(section, &format!("\n\n{body}\n\n"));
    Ok(())
}

fn save(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("can't write {}", path.display()))
}
