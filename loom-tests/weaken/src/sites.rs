//! Finds what can be weakened in a source file, and puts a switch on each place.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprMethodCall, ImplItemFn, ItemFn, Stmt};

/// One way to weaken the protocol. Its number is its position in the list of all of them.
pub struct Mutant {
    /// The file, the function and the change. It has no line number, so that it outlasts edits.
    pub name: String,
    pub line: usize,
}

/// Returns `source` with a switch for each mutant, and adds those to `mutants`.
pub fn instrument(file: &str, source: &str, mutants: &mut Vec<Mutant>) -> Result<String> {
    let mut finder = Finder {
        file,
        source,
        function: String::new(),
        mutants,
        insertions: Vec::new(),
    };
    finder.visit_file(&syn::parse_file(source)?);
    let mut insertions = finder.insertions;
    insertions.sort_by_key(|(position, _)| *position);
    let mut switched = source.to_owned();
    for (position, text) in insertions.iter().rev() {
        switched.insert_str(*position, text);
    }
    Ok(switched)
}

struct Finder<'a> {
    file: &'a str,
    source: &'a str,
    function: String,
    mutants: &'a mut Vec<Mutant>,
    insertions: Vec<(usize, String)>,
}

impl Finder<'_> {
    fn text(&self, range: Range<usize>) -> String {
        self.source[range]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Makes `node` give way to `weaker` when its mutant is chosen.
    fn switch(&mut self, node: &impl Spanned, weaker: &str, change: String) {
        let (number, range) = (self.mutants.len(), node.span().byte_range());
        let name = format!("{} {}: {change}", self.file, self.function);
        let namesakes = self
            .mutants
            .iter()
            .filter(|other| other.name.starts_with(&name))
            .count();
        let name = if namesakes == 0 {
            name
        } else {
            format!("{name} ({})", namesakes + 1)
        };
        self.mutants.push(Mutant {
            name,
            line: node.span().start().line,
        });
        let opening = format!("(if crate::sys::is_weakened({number}) {{ {weaker} }} else {{ ");
        self.insertions
            .extend([(range.start, opening), (range.end, " })".into())]);
    }

    /// Makes each alternative of a condition false, one at a time.
    fn falsify(&mut self, condition: &Expr) {
        match condition {
            Expr::Binary(either) if matches!(either.op, BinOp::Or(_)) => {
                self.falsify(&either.left);
                self.falsify(&either.right);
            }
            Expr::Let(binding) => {
                let text = self.text(binding.expr.span().byte_range());
                self.switch(&binding.expr, "None", format!("`{text}` finds nothing"));
            }
            _ => {
                let text = self.text(condition.span().byte_range());
                self.switch(condition, "false", format!("`{text}` is false"));
            }
        }
    }

    fn skip(&mut self, call: &Expr) {
        let (text, range) = (
            self.text(call.span().byte_range()),
            call.span().byte_range(),
        );
        // The call's value, if it has one, is unused.
        self.insertions.push((range.end, ";".into()));
        self.switch(call, "", format!("`{text}` is left out"));
    }
}

fn is_fence(call: &Expr) -> bool {
    let Expr::Call(call) = call else { return false };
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
            let order = self.text(argument.span().byte_range());
            let weaker: &[&str] = match order.as_str() {
                "Acquire" | "Release" => &["Relaxed"],
                "AcqRel" => &["Acquire", "Release"],
                "SeqCst" => &["Relaxed"],
                _ => &[],
            };
            for weaker in weaker {
                let change = format!("`{}` is {weaker}, not {order}", call.method);
                self.switch(argument, &format!("crate::sys::{weaker}"), change);
            }
        }
    }

    /// A re-check is a condition or a call that follows a fence in its block, or that has a comment
    /// starting with "Re-check".
    fn visit_block(&mut self, block: &Block) {
        let (mut after_fence, mut end) = (false, block.span().byte_range().start);
        for statement in &block.stmts {
            let range = statement.span().byte_range();
            let is_re_check = after_fence || self.source[end..range.start].contains("// Re-check");
            end = range.end;
            match statement {
                Stmt::Expr(call, Some(_)) if is_fence(call) => {
                    after_fence = true;
                    self.skip(call);
                }
                Stmt::Expr(Expr::If(test), _) if is_re_check => self.falsify(&test.cond),
                Stmt::Expr(call @ Expr::MethodCall(_), Some(_)) if is_re_check => self.skip(call),
                _ => {}
            }
            self.visit_stmt(statement);
        }
    }
}
