//! Finds what can be broken in a source file, and puts a switch on each place.
//!
//! | Place | Mutants |
//! |---|---|
//! | An ordering | The next weaker ones |
//! | A fence | Left out |
//! | A statement after a fence, or under `// Re-check`, `// Step` or `// Guard` | Left out. Of an `if` or `while`, each alternative is made false. |
//! | Two steps in one block | The first goes after the second, unless one of them has a value |
//! | Code that a `// Guard` comment quotes | Left out of its condition, or of its chain of calls |

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprBinary, ExprMethodCall, ImplItemFn, ItemFn, Local, Stmt};

use crate::markers;

/// One way to break the protocol.
pub struct Mutant {
    /// Its position in the list of all of them.
    pub number: usize,
    /// The file, the function and the change. It has no line number, so that it outlasts edits.
    pub name: String,
    pub line: usize,
    /// The steps or the guard that it breaks.
    pub markers: Vec<String>,
}

/// Returns `source` with a switch for each mutant, and adds those to `mutants`.
pub fn instrument(file: &str, source: &str, mutants: &mut Vec<Mutant>) -> Result<String> {
    let mut finder = Finder {
        file,
        source,
        function: String::new(),
        mutants,
        switches: Vec::new(),
    };
    finder.visit_file(&syn::parse_file(source)?);

    // Switches nest, and the outer ones were found first.
    let closings = (finder.switches.iter().rev()).map(|switch| (switch.range.end, switch.closing));
    let openings = (finder.switches.iter()).map(|switch| (switch.range.start, &*switch.opening));
    let mut insertions = Vec::from_iter(closings.chain(openings));
    insertions.sort_by_key(|(position, _)| *position);
    let mut switched = source.to_owned();
    for (position, text) in insertions.iter().rev() {
        switched.insert_str(*position, text);
    }
    Ok(switched)
}

/// Text to put around a range of the source.
struct Switch {
    range: Range<usize>,
    opening: String,
    closing: &'static str,
}

struct Finder<'a> {
    file: &'a str,
    source: &'a str,
    function: String,
    mutants: &'a mut Vec<Mutant>,
    switches: Vec<Switch>,
}

fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

impl<'a> Finder<'a> {
    /// The code of `node`, on one line and without comments.
    fn text(&self, node: &impl Spanned) -> String {
        let lines = self.source[range(node)].lines();
        let code = lines.filter(|line| !line.trim_start().starts_with("//"));
        Vec::from_iter(code.flat_map(str::split_whitespace)).join(" ")
    }

    /// Adds a mutant, and returns the test of whether it is chosen.
    fn add(&mut self, position: usize, markers: &[&str], change: &str) -> String {
        let number = self.mutants.len();
        let mut name = format!("{} {}: {change}", self.file, self.function);
        let namesakes = (self.mutants.iter())
            .filter(|other| other.name.starts_with(&name))
            .count();
        if namesakes > 0 {
            name += &format!(" ({})", namesakes + 1);
        }
        self.mutants.push(Mutant {
            number,
            name,
            line: self.source[..=position].lines().count(),
            markers: markers.iter().map(|&marker| marker.into()).collect(),
        });
        format!("crate::sys::is_weakened({number})")
    }

    /// Makes the code in `range` give way to `broken` when `is_chosen`.
    fn switch(&mut self, range: Range<usize>, is_chosen: &str, broken: &str) {
        let opening = format!("(if {is_chosen} {{ {broken} }} else {{ ");
        self.switches.push(Switch {
            range,
            opening,
            closing: " })",
        });
    }

    fn replace(&mut self, code: &Expr, marker: Option<&str>, broken: &str, change: &str) {
        let label = marker.map_or(String::new(), |marker| format!("{marker} "));
        let change = format!("{label}`{}` {change}", self.text(code));
        let is_chosen = self.add(range(code).start, marker.as_slice(), &change);
        self.switch(range(code), &is_chosen, broken);
    }

    /// Makes each alternative of a condition false, one at a time.
    fn falsify(&mut self, condition: &Expr, marker: Option<&str>) {
        match condition {
            Expr::Binary(either) if matches!(either.op, BinOp::Or(_)) => {
                self.falsify(&either.left, marker);
                self.falsify(&either.right, marker);
            }
            // A chain with a `let` is no expression, so only its last link can be switched.
            Expr::Binary(chain) if has_let(condition) => self.falsify(&chain.right, marker),
            Expr::Let(binding) if self.text(&binding.pat).starts_with("Err") => {
                self.replace(&binding.expr, marker, "Ok(())", "does nothing");
            }
            Expr::Let(binding) => self.replace(&binding.expr, marker, "None", "finds nothing"),
            _ => self.replace(condition, marker, "false", "is false"),
        }
    }

    fn leave_out(&mut self, statement: &Stmt, marker: Option<&str>) {
        match statement {
            Stmt::Expr(Expr::If(test), _) => self.falsify(&test.cond, marker),
            Stmt::Expr(Expr::While(test), _) => self.falsify(&test.cond, marker),
            Stmt::Expr(Expr::ForLoop(each), _) => {
                let change = format!("{} the loop is left out", marker.unwrap_or("re-check"));
                let is_chosen = self.add(range(each).start, marker.as_slice(), &change);
                let opening = format!("if !{is_chosen} {{ ");
                self.switches.push(Switch {
                    range: range(each),
                    opening,
                    closing: " }",
                });
            }
            Stmt::Expr(call @ (Expr::Call(_) | Expr::MethodCall(_)), Some(_))
                if !self.text(call).starts_with("drop(") =>
            {
                self.replace(call, marker, "", "is left out");
                // The call's value, if it has one, is unused.
                self.switches.last_mut().expect("just added").closing = "; })";
            }
            Stmt::Expr(value, None) => self.leave_out_fallback(value, marker),
            Stmt::Local(Local {
                init: Some(value), ..
            }) => self.leave_out_fallback(&value.expr, marker),
            _ => {}
        }
    }

    /// Code whose value is needed can't be left out, unless it is `or_if_full(admission, fallback)`.
    fn leave_out_fallback(&mut self, value: &Expr, marker: Option<&str>) {
        match value {
            Expr::Call(call) if self.text(&call.func) == "or_if_full" => {
                let admission = self.text(&call.args[0]);
                self.replace(value, marker, &admission, "has no fallback");
            }
            _ => {}
        }
    }

    /// Moves statement `first` of `block` to after statement `second`. The rest of the block is
    /// copied too, because it may use what they bind.
    fn swap(&mut self, block: &Block, first: Step<'_>, second: Step<'_>) {
        let (moved, passed) = (&block.stmts[first.index], &block.stmts[second.index]);
        let is_blocks_value = matches!(passed, Stmt::Expr(Expr::Call(_), None));
        if is_blocks_value || matches!(moved, Stmt::Local(_)) || first.name == second.name {
            return;
        }
        let (moved, passed) = (range(moved), range(passed));
        let end = range(&block.stmts[block.stmts.len() - 1]).end;
        let parts = [moved.end..passed.end, moved.clone(), passed.end..end];
        let swapped = parts.map(|part| &self.source[part]).join("\n");
        let change = format!("{} comes after {}", first.name, second.name);
        let is_chosen = self.add(moved.start, &[first.name, second.name], &change);
        self.switch(moved.start..end, &is_chosen, &swapped);
    }

    /// Leaves `quote` out of `statement`.
    fn leave_out_quoted(&mut self, statement: &Stmt, guard: &str, quote: &str) {
        let mut parts = Parts::default();
        parts.visit_stmt(statement);
        for (code, is_alternative) in parts.0 {
            match code {
                Expr::MethodCall(call) if call.method == quote => {
                    let receiver = self.text(&call.receiver);
                    return self.replace(code, Some(guard), &receiver, "lacks its last call");
                }
                _ if self.text(code) != quote => {}
                _ if is_alternative => return self.replace(code, Some(guard), "false", "is false"),
                _ => return self.replace(code, Some(guard), "true", "is true"),
            }
        }
        panic!(
            "{} {}: guard {guard} quotes `{quote}`, which is gone",
            self.file, self.function
        );
    }

    /// The comments before each statement.
    fn comments(&self, block: &Block) -> Vec<&'a str> {
        let ends = std::iter::once(range(block).start)
            .chain(block.stmts.iter().map(|statement| range(statement).end));
        (ends.zip(&block.stmts))
            .map(|(end, next)| &self.source[end..range(next).start])
            .collect()
    }
}

#[derive(Clone, Copy)]
struct Step<'a> {
    name: &'a str,
    /// Its place in its block.
    index: usize,
}

/// Every expression in a statement, and whether it is an operand of `||`.
#[derive(Default)]
struct Parts<'a>(Vec<(&'a Expr, bool)>);

impl<'a> Visit<'a> for Parts<'a> {
    fn visit_expr(&mut self, code: &'a Expr) {
        self.0.push((code, false));
        if let Expr::Binary(ExprBinary {
            left,
            op: BinOp::Or(_),
            right,
            ..
        }) = code
        {
            self.0.extend([(&**left, true), (&**right, true)]);
        }
        visit::visit_expr(self, code);
    }
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => has_let(&chain.left) || has_let(&chain.right),
        _ => matches!(condition, Expr::Let(_)),
    }
}

fn is_fence(statement: &Stmt) -> bool {
    let Stmt::Expr(Expr::Call(call), _) = statement else {
        return false;
    };
    matches!(&*call.func, Expr::Path(name) if ["fence", "fence_after_rmw"].iter().any(|fence| name.path.is_ident(fence)))
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, function: &ItemFn) {
        self.function = function.sig.ident.to_string();
        visit::visit_item_fn(self, function);
    }

    fn visit_impl_item_fn(&mut self, function: &ImplItemFn) {
        self.function = function.sig.ident.to_string();
        visit::visit_impl_item_fn(self, function);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        for argument in &call.args {
            let order = self.text(argument);
            let weaker: &[&str] = match order.as_str() {
                "Acquire" | "Release" | "SeqCst" => &["Relaxed"],
                "AcqRel" => &["Acquire", "Release"],
                _ => &[],
            };
            for weaker in weaker {
                let change = format!("`{}` is {weaker}, not {order}", call.method);
                let is_chosen = self.add(range(argument).start, &[], &change);
                self.switch(
                    range(argument),
                    &is_chosen,
                    &format!("crate::sys::{weaker}"),
                );
            }
        }
    }

    fn visit_block(&mut self, block: &Block) {
        let comments = self.comments(block);
        let step = |(index, comments): (usize, _)| {
            Some(Step {
                name: markers::find("Step", comments)?,
                index,
            })
        };
        let steps = Vec::from_iter(comments.iter().copied().enumerate().filter_map(step));
        for pair in steps.windows(2) {
            self.swap(block, pair[0], pair[1]);
        }
        let mut is_after_fence = false;
        for (statement, comments) in block.stmts.iter().zip(&comments) {
            let mut marker = markers::find("Step", comments);
            let mut quoted = Vec::new();
            for line in comments.lines() {
                let Some(guard) = markers::find("Guard", line) else {
                    continue;
                };
                let quotes = Vec::from_iter(markers::quotes(line));
                marker = marker.or(quotes.is_empty().then_some(guard));
                quoted.extend(quotes.into_iter().map(|quote| (guard, quote)));
            }
            is_after_fence |= is_fence(statement);
            if marker.is_some() || is_after_fence || comments.contains("// Re-check") {
                self.leave_out(statement, marker);
            }
            for (guard, quote) in quoted {
                self.leave_out_quoted(statement, guard, quote);
            }
            self.visit_stmt(statement);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_place_gets_its_mutants() {
        let source = "fn f() {
            // Step S1.
            let seen = word.load(Acquire);
            // Step S2.
            if seen || other { return; }
            fence(SeqCst);
            // Step S3.
            // Guard G1: `second`.
            act(first && second);
        }";
        let mut mutants = Vec::new();
        syn::parse_file(&instrument("a.rs", source, &mut mutants).unwrap()).unwrap();
        let changes = mutants
            .iter()
            .map(|mutant| &mutant.name["a.rs f: ".len()..]);
        let expected = [
            "S2 comes after S3",
            "`load` is Relaxed, not Acquire",
            "S2 `seen` is false",
            "S2 `other` is false",
            "`fence(SeqCst)` is left out",
            "S3 `act(first && second)` is left out",
            "G1 `second` is true",
        ];
        assert_eq!(Vec::from_iter(changes), expected);
    }
}
