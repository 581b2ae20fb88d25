//! Two faults in how Skia passes arguments, and the ways around them.
//!
//! Skia's CPU code stores each argument straight into its parameter, so in `f(a, f(b, c))` the inner
//! call overwrites `a`. The outer call goes through a function of its own, which nothing else uses.
//! And a parameter may share the storage of the variable passed for it, even if that then changes.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::tree::{ExprId, ExprKind, FunctionId, Storage, Tree, VariableId};
use shadelane_front::types::Type;

use crate::porter::Porter;
use crate::text::{Code, binding, list};
use crate::walk;

/// The functions that store to each global.
pub type Writers = FxHashMap<VariableId, FxHashSet<FunctionId>>;

pub fn writers(tree: &Tree) -> Writers {
    let mut writers = Writers::default();
    for &function in &tree.units[0].functions {
        let all = (tree[function].body.iter()).flat_map(|&body| walk::expressions(tree, body));
        for variable in walk::written(tree, all) {
            if matches!(
                tree[variable].qualifiers.storage,
                Storage::Global | Storage::Output
            ) {
                writers.entry(variable).or_default().insert(function);
            }
        }
    }
    writers
}

impl Porter<'_> {
    /// The functions that are called in the arguments after the first.
    pub fn later_calls(&self, arguments: &[ExprId]) -> Vec<FunctionId> {
        let later = walk::within(self.tree, arguments.iter().copied().skip(1));
        let calls = later.filter_map(|id| match self.tree[id].kind {
            ExprKind::Call(function, _) => Some(function),
            _ => None,
        });
        calls.collect()
    }

    /// Some functions and all that they call.
    fn reached(&self, mut pending: Vec<FunctionId>) -> FxHashSet<FunctionId> {
        let mut seen = FxHashSet::default();
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(self.tree[next].calls.iter().map(|&(callee, _)| callee));
            }
        }
        seen
    }

    pub fn is_reentered(&self, function: FunctionId, arguments: &[ExprId]) -> bool {
        self.reached(self.later_calls(arguments))
            .contains(&function)
    }

    /// The first of `arguments`, which goes in by value. It is copied if the others or the function
    /// may change it.
    pub fn by_value(&mut self, function: FunctionId, arguments: &[ExprId]) -> Code {
        let (tree, code) = (self.tree, self.expression(arguments[0]));
        let ty = tree[arguments[0]].ty;
        let Some(variable) = walk::variable(tree, arguments[0]).filter(|_| !self.holds_array(ty))
        else {
            return code;
        };
        let later = walk::within(tree, arguments[1..].iter().copied());
        let is_changed_by_call = |writers: &FxHashSet<FunctionId>| {
            let called = [self.later_calls(arguments), vec![function]].concat();
            !self.reached(called).is_disjoint(writers)
        };
        if !walk::written(tree, later).any(|id| id == variable)
            && !self.writers.get(&variable).is_some_and(is_changed_by_call)
        {
            return code;
        }
        let copy = self.names.fresh("glsl_copy");
        let declaration = self.declaration(ty, &copy);
        (self.relays)
            .verbatim("// Skia lets a parameter follow the variable that was passed for it.");
        self.relays.line(format_args!("{declaration};"));
        self.relays.blank();
        Code::new(binding::ASSIGN, format!("{copy} = {code}"))
    }

    /// Writes a function that only calls `callee`, and gives its name. Each parameter has a
    /// qualifier, such as `out `.
    pub fn relay(&mut self, callee: &str, result: Type, parameters: &[(&str, Type)]) -> String {
        let name = self.names.fresh(&format!("{callee}_outer"));
        let passed = (1..=parameters.len()).map(|number| format!("glsl_{number}"));
        let declared = (parameters.iter().zip(passed.clone()))
            .map(|(&(qualifier, ty), name)| format!("{qualifier}{}", self.declaration(ty, &name)));
        let declared = list(declared);
        let header = format!("{} {name}({declared})", self.type_name(result));
        let (out, returns) = (
            &mut self.relays,
            if result == Type::Void { "" } else { "return " },
        );
        out.origin = self.out.origin;
        out.verbatim("// Skia mixes up the arguments of a function that is called within them.");
        out.open(header);
        out.line(format_args!("{returns}{callee}({});", list(passed)));
        out.close();
        out.blank();
        name
    }
}
