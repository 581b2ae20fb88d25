//! Finds the calls that go round in a cycle, or too deep.

use rustc_hash::FxHashMap;

use crate::Diagnostics;
use crate::tree::{FunctionId, Tree};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Open,
    Done,
}

/// Reports the first cycle from `roots`, or the first chain of more than `longest` functions that
/// have not been met before. `definition` says which function a call runs.
pub(crate) fn check(
    tree: &Tree,
    roots: impl Iterator<Item = FunctionId>,
    definition: impl Fn(FunctionId) -> FunctionId,
    longest: Option<usize>,
    diagnostics: &mut Diagnostics,
) {
    let mut visits = FxHashMap::default();
    // Each function in the chain, and the calls that it has left.
    let mut chain = Vec::new();
    for root in roots {
        if *visits.entry(root).or_insert(Visit::Open) == Visit::Open {
            chain.push((root, tree[root].calls.iter()));
        }
        while let Some((caller, calls)) = chain.last_mut() {
            let Some(&(callee, call)) = calls.next() else {
                visits.insert(*caller, Visit::Done);
                chain.pop();
                continue;
            };
            let callee = definition(callee);
            let problem = match visits.get(&callee) {
                Some(Visit::Done) => continue,
                Some(Visit::Open) => "calls itself, and a shader cannot recurse".to_owned(),
                None if Some(chain.len()) == longest => {
                    format!("is more than {} calls deep", chain.len())
                }
                None => {
                    visits.insert(callee, Visit::Open);
                    chain.push((callee, tree[callee].calls.iter()));
                    continue;
                }
            };
            let function = &tree[callee];
            let span = function.body.map_or(function.span, |body| tree[body].span);
            let message = format!("`{}` {problem}", &tree[function.name]);
            diagnostics.error(span, message).note(call, "by this call");
            return;
        }
    }
}
