//! Checks the rules that every pass and back end relies on.

use std::fmt;

use crate::{
    Call, Callee, Exit, Function, FunctionId, Input, Inst, Label, Module, Node, Op, Region, Space,
    TRUE, Table, Type, Value,
};

/// A broken rule, and the function that breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub place: String,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}: {}", self.place, self.message)
    }
}

impl std::error::Error for VerifyError {}

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

type Checked<T = ()> = Result<T, String>;

/// Checks types, scopes, labels and calls.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let error = |place: String| move |message| VerifyError { place, message };
    check_module(module).map_err(error("the module".to_owned()))?;
    for (id, function) in module.functions.entries() {
        let mut checker = Checker {
            module,
            function,
            state: Table::filled(State::Undefined, function.insts.len()),
            targets: Vec::new(),
        };
        let checked = checker.region(&function.body, &function.params, &function.results);
        checked.map_err(error(format!("{id} {:?}", function.name)))?;
    }
    check_acyclic(module).map_err(error("the module".to_owned()))
}

fn check_module(module: &Module) -> Checked {
    let Some(entry) = module.functions.get(module.entry.index()) else {
        return Err(format!("the entry point {} does not exist", module.entry));
    };
    require!(
        entry.params.len() == module.inputs.len() && entry.results.len() == module.outputs.len(),
        "the entry point does not match the inputs and outputs"
    );
    for (input, param) in module.inputs.iter().zip(&entry.params) {
        let ty = entry.insts.get(param.index()).map(|inst| inst.ty);
        let exists = match *input {
            Input::PointCoord(axis) | Input::SamplePosition(axis) => axis < 2,
            Input::GlobalId(axis) | Input::LocalId(axis) => axis < 3,
            Input::GroupId(axis) | Input::GroupCount(axis) => axis < 3,
            Input::FragCoord(part) | Input::Source(part) | Input::Destination(part) => part < 4,
            _ => true,
        };
        require!(
            exists && ty == Some(Type::Word),
            "no input is a {input:?} of that type"
        );
    }
    for (id, memory) in module.memories.entries() {
        let may_be_bool = memory.is_variable() && memory.len == 1;
        require!(
            memory.ty == Type::Word || (memory.ty == Type::Bool && may_be_bool),
            "{id} cannot hold {:?}",
            memory.ty
        );
        if let Space::Constant(words) = &memory.space {
            require!(
                words.len() == memory.len as usize,
                "{id} has the wrong length"
            );
        }
    }
    Ok(())
}

/// Peels off the functions that nothing left calls. Only a cycle can remain.
fn check_acyclic(module: &Module) -> Checked {
    let mut callers: Table<FunctionId, u32> = Table::filled(0, module.functions.len());
    for function in module.functions.iter() {
        function.walk_callees(|callee| callers[callee] += 1);
    }
    let mut free: Vec<_> = callers.ids().filter(|&id| callers[id] == 0).collect();
    while let Some(id) = free.pop() {
        module.functions[id].walk_callees(|callee| {
            callers[callee] -= 1;
            free.extend((callers[callee] == 0).then_some(callee));
        });
    }
    require!(
        callers.iter().all(|&count| count == 0),
        "a function calls itself"
    );
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    OutOfScope,
}

struct Target {
    label: Label,
    results: Vec<Type>,
    is_broken_to: bool,
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    state: Table<Value, State>,
    targets: Vec<Target>,
}

impl<'a> Checker<'a> {
    fn inst(&self, value: Value) -> Checked<&'a Inst> {
        let inst = self.function.insts.get(value.index());
        inst.ok_or_else(|| format!("{value} does not exist"))
    }

    fn types(&self, values: &[Value]) -> Checked<Vec<Type>> {
        values
            .iter()
            .map(|&value| Ok(self.inst(value)?.ty))
            .collect()
    }

    fn read(&self, values: &[Value], types: &[Type]) -> Checked {
        let (given, needed) = (values.len(), types.len());
        require!(
            given == needed,
            "{given} values stand where {needed} are needed"
        );
        for (&value, &ty) in values.iter().zip(types) {
            let inst = self.inst(value)?;
            let is_constant = inst.op == Op::Const;
            require!(
                is_constant || self.state[value] == State::Visible,
                "{value} is not in scope"
            );
            require!(inst.ty == ty && ty != Type::Void, "{value} is not a {ty:?}");
            require!(
                !(is_constant && ty == Type::Bool) || matches!(inst.imm, 0 | TRUE),
                "{value} is neither true nor false"
            );
        }
        Ok(())
    }

    fn define(&mut self, values: &[Value], are_params: bool) -> Checked {
        for &value in values {
            let op = self.inst(value)?.op;
            require!(
                op != Op::Const && (op == Op::Param) == are_params,
                "{value} cannot be a `{}` here",
                op.name()
            );
            require!(
                self.state[value] == State::Undefined,
                "{value} is defined twice"
            );
            self.state[value] = State::Visible;
        }
        Ok(())
    }

    fn region(&mut self, region: &Region, params: &[Value], yields: &[Type]) -> Checked {
        self.define(params, true)?;
        let mut falls_through = true;
        for node in &region.nodes {
            falls_through = self.node(node)?;
            self.define(node.results(), !matches!(node, Node::Inst(_)))?;
        }
        match &region.exit {
            Exit::Yield(args) => self.read(args, yields)?,
            Exit::Break(label, args) => {
                let Some(at) = self.targets.iter().rposition(|t| t.label == *label) else {
                    return Err(format!("{label} does not enclose a break to it"));
                };
                self.targets[at].is_broken_to = true;
                self.read(args, &self.targets[at].results)?;
            }
            Exit::Unreachable => require!(!falls_through, "control reaches `unreachable`"),
        }
        for &value in region.nodes.iter().flat_map(Node::results).chain(params) {
            self.state[value] = State::OutOfScope;
        }
        Ok(())
    }

    /// Checks a node, and says whether control can get past it.
    fn node(&mut self, node: &Node) -> Checked<bool> {
        let results = self.types(node.results())?;
        match node {
            Node::Inst(value) => {
                let checked = self.check_inst(self.inst(*value)?);
                checked.map_err(|message| format!("at {value}: {message}"))?;
            }
            Node::Call(call) => self.call(call, &results)?,
            Node::If(node) => {
                self.read(&[node.condition], &[Type::Bool])?;
                self.region(&node.then, &[], &results)?;
                self.region(&node.otherwise, &[], &results)?;
                return Ok(node.then.exit.yields() || node.otherwise.exit.yields());
            }
            Node::Block(node) => {
                let yields = results.clone();
                let is_broken_to = self.target(node.label, results, &node.body, &[], &yields)?;
                return Ok(is_broken_to || node.body.exit.yields());
            }
            Node::Loop(node) => {
                let params = self.types(&node.params)?;
                self.read(&node.initial, &params)?;
                return self.target(node.label, results, &node.body, &node.params, &params);
            }
        }
        Ok(true)
    }

    /// Checks the body of a block or loop, and says whether a break leaves it.
    fn target(
        &mut self,
        label: Label,
        results: Vec<Type>,
        body: &Region,
        params: &[Value],
        yields: &[Type],
    ) -> Checked<bool> {
        require!(
            label.0 < self.function.label_count,
            "{label} is out of range"
        );
        require!(
            self.targets.iter().all(|t| t.label != label),
            "{label} is inside itself"
        );
        self.targets.push(Target {
            label,
            results,
            is_broken_to: false,
        });
        self.region(body, params, yields)?;
        Ok(self.targets.pop().is_some_and(|target| target.is_broken_to))
    }

    fn check_inst(&self, inst: &Inst) -> Checked {
        let mut either = match inst.op {
            Op::TraceWrite => self.inst(inst.args()[1])?.ty,
            Op::TraceValue => self.inst(inst.args()[0])?.ty,
            _ => inst.ty,
        };
        if inst.op.names_memory() {
            let Some(memory) = self.module.memories.get(inst.memory().index()) else {
                return Err(format!("{} does not exist", inst.memory()));
            };
            require!(
                !(inst.op.has_effect() && memory.is_read_only()) || inst.op == Op::Prefetch,
                "{} is read-only",
                inst.memory()
            );
            require!(
                !(inst.op == Op::Atomic && memory.is_variable()),
                "a variable cannot be atomic"
            );
            either = memory.ty;
        }
        let result = inst.op.result_type().unwrap_or(either);
        require!(inst.ty == result, "the result must be a {result:?}");
        let types = inst.op.arg_types().iter().map(|ty| ty.unwrap_or(either));
        self.read(inst.args(), &types.collect::<Vec<_>>())
    }

    fn call(&self, call: &Call, results: &[Type]) -> Checked {
        let Callee::Function(id) = call.callee else {
            require!(
                results.iter().all(|&ty| ty == Type::Word),
                "a result is not a word"
            );
            return self.read(&call.args, &vec![Type::Word; call.args.len()]);
        };
        let Some(callee) = self.module.functions.get(id.index()) else {
            return Err(format!("{id} does not exist"));
        };
        require!(
            results == callee.results,
            "a call to {id} has the wrong results"
        );
        let params = callee
            .params
            .iter()
            .filter_map(|p| callee.insts.get(p.index()));
        self.read(&call.args, &params.map(|inst| inst.ty).collect::<Vec<_>>())
    }
}
