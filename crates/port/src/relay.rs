//! Where Skia runs the parts of an expression otherwise than GLSL does, and the ways around that.
//!
//! Skia's CPU code stores each argument straight into its parameter, so in `f(a, f(b, c))` the
//! inner call overwrites `a`. The outer call goes through a function of its own, which nothing else
//! uses. A parameter may share the storage of the variable passed for it, even if that then
//! changes. And `a += f(a)` reads `a` before `f` has changed it. `a > b` runs `b` first.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::tree::{BinaryOp, ExprId, ExprKind, FunctionId, Storage, Tree, VariableId};
use shadelane_front::types::Type;

use crate::porter::Porter;
use crate::text::{Code, binding, emit, list};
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
        self.calls_in(arguments.get(1..).unwrap_or_default())
    }

    fn calls_in(&self, expressions: &[ExprId]) -> Vec<FunctionId> {
        let all = walk::within(self.tree, expressions.iter().copied());
        let calls = all.filter_map(|id| match self.tree[id].kind {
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
        let Some(variable) = tree
            .variable(arguments[0])
            .filter(|_| !self.holds_array(ty))
        else {
            return code;
        };
        if !self.may_change(variable, &arguments[1..], Some(function)) {
            return code;
        }
        let why = "Skia lets a parameter follow the variable that was passed for it.";
        self.copy(code, ty, why).1
    }

    /// If Skia would get an assignment wrong, runs its right side into a variable of its own, which
    /// stands for that side from then on. Gives the code that must go first.
    pub fn run_ahead(
        &mut self,
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
    ) -> Option<Code> {
        let variable = self.tree.root(target)?;
        let why = match op {
            Some(_) if self.may_change(variable, &[value], None) => {
                "Skia reads the left side of `+=` and its like before it runs the right side."
            }
            None if self.overlaps(variable, target, value) => {
                "Skia overwrites the parts of a variable while it still has to read them."
            }
            _ => return None,
        };
        let code = self.expression(value);
        let (name, assignment) = self.copy(code, self.tree[value].ty, why);
        self.body.copies.insert(value, name);
        Some(assignment)
    }

    /// If Skia would run the sides of a comparison in the wrong order, runs the left into a variable
    /// of its own, as [`Self::run_ahead`] does.
    pub fn run_left_side(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Code> {
        let tree = self.tree;
        let matters = matches!(op, BinaryOp::Greater | BinaryOp::GreaterEqual)
            && [left, right].iter().all(|&id| tree[id].value.is_none())
            && walk::within(tree, [left, right]).any(|id| self.order.has_effect(tree, id));
        let code = matters.then(|| self.expression(left))?;
        let why = "Skia runs the right side of `>` and `>=` before the left.";
        let (name, assignment) = self.copy(code, tree[left].ty, why);
        self.body.copies.insert(left, name);
        Some(assignment)
    }

    /// Whether some expressions, or a call of `function`, may store to a variable.
    fn may_change(
        &self,
        variable: VariableId,
        expressions: &[ExprId],
        function: Option<FunctionId>,
    ) -> bool {
        let all = walk::within(self.tree, expressions.iter().copied());
        let is_changed_by_call = |writers: &FxHashSet<FunctionId>| {
            let mut called = self.calls_in(expressions);
            called.extend(function);
            !self.reached(called).is_disjoint(writers)
        };
        walk::written(self.tree, all).any(|id| id == variable)
            || self.writers.get(&variable).is_some_and(is_changed_by_call)
    }

    /// Declares a global, and gives its name and the code that stores a value there.
    fn copy(&mut self, value: Code, ty: Type, why: &str) -> (String, Code) {
        let name = self.names.fresh("glsl_copy");
        let declaration = self.declaration(ty, &name);
        self.relays.verbatim(&format!("// {why}"));
        emit!(self.relays, "{declaration};");
        self.relays.blank();
        let value = value.within(binding::ASSIGN);
        let assignment = Code::new(binding::ASSIGN, format!("{name} = {value}"));
        (name, assignment)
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
        let returns = if result == Type::Void { "" } else { "return " };
        let out = &mut self.relays;
        out.origin = self.out.origin;
        out.verbatim("// Skia mixes up the arguments of a function that is called within them.");
        out.open(header);
        emit!(out, "{returns}{callee}({});", list(passed));
        out.close();
        out.blank();
        name
    }
}
