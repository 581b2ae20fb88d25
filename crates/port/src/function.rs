//! Functions and calls. SkSL cannot pass a child shader, so a function that takes samplers has an
//! instance for each set of them that it is called with. So it has for the bounds of its loops.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::source::Span;
use shadelane_front::tree::{ExprId, ExprKind, FunctionId, StmtId, StmtKind, Storage, VariableId};
use shadelane_front::types::{Scalar, Type};

use crate::array::Stored;
use crate::porter::Porter;
use crate::statement::always_leaves;
use crate::text::{Code, Lines, emit, list};
use crate::walk;

/// The most copies of one function for different samplers.
const MOST_INSTANCES: usize = 64;

struct Instance {
    function: FunctionId,
    samplers: Vec<VariableId>,
    constants: Vec<(VariableId, ExprId)>,
    name: String,
    header: String,
    lines: Lines,
    relays: Lines,
    /// The instance that each call goes to, and the most passes of the loops around the call.
    calls: Vec<(usize, u64)>,
}

#[derive(Default)]
pub struct Functions {
    /// The first is where the shader starts.
    instances: Vec<Instance>,
    by_function: FxHashMap<FunctionId, Vec<usize>>,
    ported: usize,
    /// The name of each, with the shapes of its parameters.
    signatures: FxHashSet<(String, Vec<Type>)>,
}

/// What is known of the function in hand.
#[derive(Default)]
pub struct Body {
    pub instance: Option<usize>,
    pub result: Option<Type>,
    /// The offset at which it starts in the original.
    pub start: u32,
    /// The uniform for each sampler parameter.
    pub samplers: FxHashMap<VariableId, VariableId>,
    /// The argument for each parameter that is a constant in this instance.
    pub constants: Vec<(VariableId, ExprId)>,
    /// The index, if it kept its own, and the most passes of each loop around the code in hand.
    pub loops: Vec<(Option<VariableId>, u64)>,
    /// The loop index that stands in for a computed one.
    pub slots: FxHashMap<ExprId, String>,
    /// The variable that holds the value of an expression which has run ahead of its turn.
    pub copies: FxHashMap<ExprId, String>,
    /// The variable that `continue` sets to leave the `switch` in hand.
    pub continue_flag: Option<String>,
    /// The parameter that takes the result, if that holds an array.
    pub result_parameter: Option<String>,
    /// The outermost expression in hand.
    pub root: Option<ExprId>,
    /// The last expression that stood as a statement, so that its value is not used.
    pub statement: Option<ExprId>,
}

impl Body {
    pub fn is_loop_index(&self, variable: VariableId) -> bool {
        self.loops.iter().any(|&(index, _)| index == Some(variable))
    }

    pub fn repeats(&self) -> u64 {
        let passes = self.loops.iter().map(|&(_, passes)| passes);
        passes.fold(1, u64::saturating_mul)
    }
}

impl Functions {
    /// Writes none after the definition, where an older Skia refuses it.
    pub fn write_prototypes(&self, function: FunctionId, out: &mut Lines) {
        for &at in self.by_function.get(&function).into_iter().flatten() {
            if !self.instances[at].lines.is_empty() {
                emit!(out, "{};", self.instances[at].header);
            }
        }
    }

    /// The most times that each instance can run for one pixel.
    pub fn most_runs(&self) -> Vec<u64> {
        let count = self.instances.len();
        let (mut runs, mut callers) = (vec![0u64; count], vec![0; count]);
        let calls = self.instances.iter().flat_map(|instance| &instance.calls);
        calls.for_each(|&(callee, _)| callers[callee] += 1);
        let mut ready: Vec<_> = (0..count).filter(|&at| callers[at] == 0).collect();
        runs[0] = 1;
        while let Some(caller) = ready.pop() {
            for &(callee, repeats) in &self.instances[caller].calls {
                runs[callee] = runs[callee].saturating_add(runs[caller].saturating_mul(repeats));
                callers[callee] -= 1;
                ready.extend((callers[callee] == 0).then_some(callee));
            }
        }
        runs
    }
}

impl Porter<'_> {
    /// `result` is the place for a result that holds an array.
    pub fn call(
        &mut self,
        id: ExprId,
        function: FunctionId,
        arguments: &[ExprId],
        result: Option<Code>,
    ) -> Code {
        let tree = self.tree;
        let (mut samplers, mut passed) = (Vec::new(), Vec::new());
        for (at, &parameter) in tree[tree[function].parameters].iter().enumerate() {
            let argument = arguments[at];
            match (tree[parameter].ty, tree[parameter].qualifiers.storage) {
                (Type::Texture(_), _) => samplers.extend(self.sampler(argument)),
                (_, Storage::InParameter) => passed.push(self.by_value(function, &arguments[at..])),
                _ => passed.push(self.place(argument)),
            }
        }
        passed.extend(result);
        let copies = self.functions.by_function.get(&function);
        if copies.is_some_and(|copies| copies.len() > MOST_INSTANCES) {
            let what = format!("a function with over {MOST_INSTANCES} sets of samplers");
            return self.refuse(tree[id].span, what, "pass it colours");
        }
        let given = tree[tree[function].parameters].iter().zip(arguments);
        let has_room = copies.is_none_or(|copies| copies.len() < MOST_INSTANCES / 2);
        let is_bound = |&(id, value): &(VariableId, ExprId)| {
            has_room && self.bound_parameters.contains(&id) && tree[value].value.is_some()
        };
        let constants = given
            .map(|(&id, &value)| (id, value))
            .filter(is_bound)
            .collect();
        let callee = self.instance(function, samplers, constants);
        let (caller, repeats) = (self.body.instance.unwrap_or(0), self.body.repeats());
        self.functions.instances[caller]
            .calls
            .push((callee, repeats));
        let mut name = self.functions.instances[callee].name.clone();
        if self.is_reentered(function, arguments) {
            let (mut parameters, mut result) = (Vec::new(), tree[function].result);
            let passed = tree[tree[function].parameters].iter().map(|&id| &tree[id]);
            for parameter in passed.filter(|parameter| !parameter.ty.is_opaque()) {
                parameters.push((
                    parameter.qualifiers.storage.parameter_prefix(),
                    parameter.ty,
                ));
            }
            if self.holds_array(result) {
                parameters.push(("out ", std::mem::replace(&mut result, Type::Void)));
            }
            name = self.relay(&name, result, &parameters);
        }
        Code::call(&name, passed)
    }

    /// Asks for a function that takes no sampler, and gives its name.
    pub fn function_name(&mut self, function: FunctionId) -> String {
        let at = self.instance(function, Vec::new(), Vec::new());
        self.functions.instances[at].name.clone()
    }

    pub fn keep_function(&mut self, id: FunctionId) {
        let (tree, function) = (self.tree, &self.tree[id]);
        let takes_sampler = (tree[function.parameters].iter()).any(|&id| tree[id].ty.is_opaque());
        let is_ported = self.functions.by_function.contains_key(&id);
        if self.sources.is_users(function.span) && !takes_sampler && !is_ported {
            self.function_name(id);
        }
    }

    fn instance(
        &mut self,
        function: FunctionId,
        samplers: Vec<VariableId>,
        constants: Vec<(VariableId, ExprId)>,
    ) -> usize {
        let (tree, functions) = (self.tree, &mut self.functions);
        let known = functions.by_function.entry(function).or_default();
        let values = |of: &[(VariableId, ExprId)]| {
            Vec::from_iter(of.iter().map(|&(id, value)| (id, tree.constant(value))))
        };
        let is_same = |own: &Instance| {
            own.samplers == samplers && values(&own.constants) == values(&constants)
        };
        if let Some(&at) = known.iter().find(|&&at| is_same(&functions.instances[at])) {
            return at;
        }
        known.push(functions.instances.len());
        let mut name = self.names.keep_unless_builtin(tree[function].name);
        for &sampler in &samplers {
            name = format!("{name}_{}", &tree[tree[sampler].name]);
        }
        // An integer literal would fit overloads that differ only in their kind of scalar.
        let shape = |&id: &VariableId| match tree[id].ty.basic() {
            Some(basic) => basic.of(Scalar::Float),
            None => tree[id].ty,
        };
        let shapes = tree[tree[function].parameters].iter().map(shape).collect();
        if !samplers.is_empty() || !functions.signatures.insert((name.clone(), shapes)) {
            name = self.names.fresh(&name);
        }
        functions.instances.push(Instance {
            function,
            samplers,
            constants,
            name,
            header: String::new(),
            lines: Lines::default(),
            relays: Lines::default(),
            calls: Vec::new(),
        });
        functions.instances.len() - 1
    }

    /// Ports one of the instances that have been asked for, if any is left.
    pub fn port_next_function(&mut self) -> bool {
        let (tree, at) = (self.tree, self.functions.ported);
        let Some(instance) = self.functions.instances.get(at) else {
            return false;
        };
        self.functions.ported += 1;
        let (function, name) = (&tree[instance.function], instance.name.clone());
        let is_sampler = |id: &VariableId| matches!(tree[*id].ty, Type::Texture(_));
        let (samplers, parameters): (Vec<_>, Vec<_>) = tree[function.parameters]
            .iter()
            .copied()
            .partition(is_sampler);
        self.body = Body {
            instance: Some(at),
            result: Some(function.result),
            start: function.header.start,
            samplers: samplers
                .into_iter()
                .zip(instance.samplers.clone())
                .collect(),
            constants: instance.constants.clone(),
            ..Body::default()
        };
        let Some(body) = function.body else {
            let message = format!("`{}` is called but has no body", &tree[function.name]);
            self.diagnostics.error(function.span, message);
            return true;
        };
        let (mut header, outer_relays) = (String::new(), std::mem::take(&mut self.relays));
        let lines = self.capture(function.header, |this| {
            let mut declared: Vec<_> = parameters.iter().map(|&id| this.parameter(id)).collect();
            let mut result = function.result;
            if this.holds_array(result) {
                let name = this.names.fresh("returned");
                declared.push(format!("out {}", this.declaration(result, &name)));
                (this.body.result_parameter, result) = (Some(name), Type::Void);
            }
            header = format!("{} {name}({})", this.type_name(result), list(declared));
            this.out.open(&header);
            this.function_body(function.result, &parameters, body);
            this.out.close();
        });
        let instance = &mut self.functions.instances[at];
        (instance.header, instance.lines) = (header, lines);
        instance.relays = std::mem::replace(&mut self.relays, outer_relays);
        true
    }

    fn parameter(&mut self, id: VariableId) -> String {
        if self.tree[self.tree[id].name].is_empty() {
            self.rename(id);
        }
        let name = self.variable_name(id);
        let declaration = self.declaration(self.tree[id].ty, &name);
        let prefix = self.tree[id].qualifiers.storage.parameter_prefix();
        format!("{prefix}{declaration}")
    }

    fn function_body(&mut self, result: Type, parameters: &[VariableId], body: StmtId) {
        let tree = self.tree;
        // In Skia an `out` parameter starts with whatever an earlier pixel left there.
        for &id in parameters {
            if tree[id].qualifiers.storage == Storage::OutParameter && !self.sets_first(body, id) {
                let place = Code::atom(self.variable_name(id));
                self.store(place, tree[id].ty, Stored::Zero);
            }
        }
        self.warn_of_hashes(body);
        self.contents(body);
        if result != Type::Void && !always_leaves(tree, &[body]) {
            self.return_zero();
        }
    }

    /// Whether a body plainly assigns all of a variable before it reads it or returns.
    fn sets_first(&self, body: StmtId, variable: VariableId) -> bool {
        let tree = self.tree;
        let is_it = |id| tree.variable(id) == Some(variable);
        let returns = |id: StmtId| matches!(tree[id].kind, StmtKind::Return(_) | StmtKind::Discard);
        let first = walk::body(tree, &body).iter().find(|&&id| {
            walk::expressions(tree, id).any(is_it) || walk::statements(tree, id).any(returns)
        });
        let Some(StmtKind::Expr(first)) = first.map(|&id| tree[id].kind) else {
            return false;
        };
        matches!(tree[first].kind, ExprKind::Assign(None, target, value)
            if is_it(target) && !walk::within(tree, [value]).any(is_it))
    }

    pub fn write_function(&mut self, id: FunctionId, out: &mut Lines) {
        let function = &self.tree[id];
        let end = function.body.map_or(0, |body| self.tree[body].span.end);
        if let Some(instances) = self.functions.by_function.get(&id) {
            out.blank();
            for &at in instances {
                out.append(std::mem::take(&mut self.functions.instances[at].relays));
            }
            self.comments.lead(0, function.header, out);
            for &at in instances {
                out.append(std::mem::take(&mut self.functions.instances[at].lines));
                out.blank();
            }
        }
        self.comments.take(0, Span { start: end, end });
    }
}
