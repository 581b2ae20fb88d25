//! The rules about who calls whom in one unit.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::limits;
use crate::source::Span;
use crate::tree::{FunctionId, Item};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Open,
    Done,
}

impl Checker<'_> {
    /// SkSL has one unit, so whatever it calls must be defined there.
    pub(super) fn check_definitions(&mut self) {
        for &caller in &self.unit.functions {
            for &(callee, span) in &self.tree[caller].calls {
                let callee = &self.tree[callee];
                if callee.body.is_none() {
                    let message =
                        format!("`{}` is called, but has no body", &self.tree[callee.name]);
                    self.diagnostics
                        .error(span, message)
                        .note(callee.header, "declared here");
                }
            }
        }
    }

    /// Reports the first cycle of calls, or in SkSL the first chain that is too long.
    pub(super) fn check_recursion(&mut self) {
        let mut visits = FxHashMap::default();
        // Each function in the chain, and how many of its calls have been followed.
        let mut chain: Vec<(FunctionId, usize)> = Vec::new();
        for index in 0..self.unit.items.len() {
            let Item::Function(root) = self.unit.items[index] else {
                continue;
            };
            if *visits.entry(root).or_insert(Visit::Open) == Visit::Open {
                chain.push((root, 0));
            }
            while let Some((caller, followed)) = chain.last_mut() {
                let Some(&(callee, call)) = self.tree[*caller].calls.get(*followed) else {
                    visits.insert(*caller, Visit::Done);
                    chain.pop();
                    continue;
                };
                *followed += 1;
                match visits.get(&callee) {
                    Some(Visit::Done) => {}
                    Some(Visit::Open) => {
                        let message = "calls itself, and a shader cannot recurse".to_owned();
                        return self.bad_call(callee, call, message);
                    }
                    None if self.is_sksl() && chain.len() >= limits::sksl::CALL_DEPTH => {
                        let message = format!("is more than {} calls deep", chain.len());
                        return self.bad_call(callee, call, message);
                    }
                    None => {
                        visits.insert(callee, Visit::Open);
                        chain.push((callee, 0));
                    }
                }
            }
        }
    }

    fn bad_call(&mut self, callee: FunctionId, call: Span, problem: String) {
        let function = &self.tree[callee];
        let span = function
            .body
            .map_or(function.span, |body| self.tree[body].span);
        let message = format!("`{}` {problem}", &self.tree[function.name]);
        self.error(span, message).note(call, "by this call");
    }
}
