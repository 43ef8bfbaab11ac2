//! The names that tie `docs/protocol.md` to the source.
//!
//! Item 3 under a heading that ends in "(S)" is step S3, and a table row that starts with G3 is guard
//! G3. In the source, `// Step S3.` and `// Guard G3.` stand before the code that they mean.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::sites::Mutant;

/// The name in a marker of this `kind` among `comments`.
pub fn find<'a>(kind: &str, comments: &'a str) -> Option<&'a str> {
    let (_, rest) = comments.split_once(&format!("// {kind} "))?;
    rest.split(['.', ':']).next().filter(|name| is_name(name))
}

/// The code that a line such as "// Guard G3: `this`, `that`." quotes.
pub fn quotes(line: &str) -> impl Iterator<Item = &str> {
    let (_, quoted) = line.split_once(": `").unwrap_or_default();
    quoted.split_terminator('`').step_by(2)
}

fn is_name(text: &str) -> bool {
    (text.strip_prefix(char::is_uppercase)).is_some_and(|number| number.parse::<u8>().is_ok())
}

fn documented(page: &str) -> BTreeSet<String> {
    let (mut names, mut letter) = (BTreeSet::new(), "");
    for line in page.lines() {
        if line.starts_with('#') {
            let in_brackets = line
                .strip_suffix(')')
                .and_then(|line| line.rsplit_once('('));
            letter = in_brackets.map_or("", |(_, letter)| letter);
        } else if let Some(row) = line.strip_prefix("| ") {
            names.extend(row.split(" |").next().map(String::from));
        } else if let Some((number, _)) = line.split_once(". ") {
            names.insert(format!("{letter}{number}"));
        }
    }
    names.retain(|name| is_name(name));
    names
}

/// Fails unless every step and guard on `page` has a mutant, and every marker is on the page.
pub fn check(page: &str, mutants: &[Mutant]) -> Result<()> {
    let documented = documented(page);
    let marked = BTreeSet::from_iter(mutants.iter().flat_map(|mutant| mutant.markers.clone()));
    let (unmarked, undocumented) = (&documented - &marked, &marked - &documented);
    ensure!(
        unmarked.is_empty(),
        "in docs/protocol.md, but with no mutant: {unmarked:?}"
    );
    ensure!(
        undocumented.is_empty(),
        "marked in the source, but not in docs/protocol.md: {undocumented:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_names_its_steps_and_guards() {
        let page =
            "## Steps (S)\n1. One. 2. Not two.\n\n## Others\n1. No.\n| G7 | Yes |\n| Go | No |";
        assert_eq!(Vec::from_iter(documented(page)), ["G7", "S1"]);
        assert!(check(page, &[]).is_err());
    }

    #[test]
    fn the_page_and_the_source_agree() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let (_, mutants) = crate::copy::instrumented_files(&root).unwrap();
        check(
            &std::fs::read_to_string(root.join("docs/protocol.md")).unwrap(),
            &mutants,
        )
        .unwrap();
    }
}
