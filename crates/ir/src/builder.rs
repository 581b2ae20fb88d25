//! Builds a function in program order, exactly as told.
//!
//! Nothing is shared or simplified here, because how often a product is used decides whether it
//! is fused. Code that follows a break is accepted and dropped.

use rustc_hash::FxHashMap;

use crate::{
    AtomicOp, Block, Call, Callee, Exit, Function, If, Inst, Label, Loop, MemoryId, Node, Op,
    Precision, Region, Span, TRUE, Type, Value, math,
};

/// A region that is still being filled.
struct Open {
    nodes: Vec<Node>,
    /// Set once control has left.
    exit: Option<Exit>,
    /// Whether control had left before the region began.
    dead: bool,
    owner: Owner,
}

enum Owner {
    Function,
    Then(Value),
    Else(Value, Region),
    Block(Label),
    Loop(Label, Vec<Value>, Vec<Value>),
}

/// Builds one [`Function`]. Every `begin_` call needs its `end_` call.
pub struct Builder {
    /// Given to each new instruction.
    pub span: Span,
    /// Given to each new instruction.
    pub precision: Precision,
    function: Function,
    open: Vec<Open>,
    constants: FxHashMap<(Type, u32), Value>,
    /// For each label, whether a reachable break names it.
    broken_to: Vec<bool>,
}

impl Builder {
    pub fn new(name: impl Into<String>) -> Self {
        let mut builder = Self {
            span: Span::default(),
            precision: Precision::Full,
            function: Function {
                name: name.into(),
                ..Function::default()
            },
            open: Vec::new(),
            constants: FxHashMap::default(),
            broken_to: Vec::new(),
        };
        builder.begin(Owner::Function);
        // Unused operands are `Value(0)`, so that must exist.
        builder.word(0);
        builder
    }

    /// Ends the function, which gives `results`.
    pub fn finish(mut self, results: &[Value]) -> Function {
        self.function.results = self.types(results);
        self.function.body = self.end(results).0;
        debug_assert!(self.open.is_empty(), "a construct was left open");
        self.function.label_count = self.broken_to.len() as u32;
        self.function
    }

    /// The instructions so far. The body is still empty.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Makes room for `count` more instructions.
    pub fn reserve(&mut self, count: usize) {
        self.function.insts.reserve(count);
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.insts[value].ty
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// Whether control can get to the next node.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        let open = &self.open[self.depth()];
        open.exit.is_none() && !open.dead
    }

    /// How many constructs are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Adds a parameter to the function. It may be added at any time.
    pub fn param(&mut self, ty: Type) -> Value {
        let value = self.placeholder(ty);
        self.function.params.push(value);
        value
    }

    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        let insts = &mut self.function.insts;
        let entry = self.constants.entry((ty, bits));
        *entry.or_insert_with(|| insts.push(Inst::new(Op::Const, ty, bits, &[])))
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::Word, bits)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.word(value.to_bits())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, if value { TRUE } else { 0 })
    }

    /// An instruction with this builder's span and precision, not yet in the function.
    #[inline]
    pub fn inst(&self, op: Op, imm: u32, args: &[Value]) -> Inst {
        debug_assert_eq!(args.len(), op.arity(), "operands of {op:?}");
        let ty = match op {
            Op::Select => self.ty(args[1]),
            _ => op.result_type().unwrap_or(Type::Word),
        };
        Inst {
            span: self.span,
            precision: self.precision,
            ..Inst::new(op, ty, imm, args)
        }
    }

    #[inline]
    pub fn push(&mut self, inst: Inst) -> Value {
        self.push_at(self.depth(), inst)
    }

    /// Puts an instruction in the open region at `depth`, ahead of the constructs open in it.
    #[inline]
    pub fn push_at(&mut self, depth: usize, inst: Inst) -> Value {
        let value = self.function.insts.push(inst);
        let open = &mut self.open[depth];
        if open.exit.is_none() {
            open.nodes.push(Node::Inst(value));
        }
        value
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.op_with(op, 0, args)
    }

    /// An op that reads `Inst::imm`.
    pub fn op_with(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        self.push(self.inst(op, imm, args))
    }

    /// `ty` must be the memory's type.
    pub fn load(&mut self, ty: Type, memory: MemoryId, index: Value) -> Value {
        let inst = self.inst(Op::Load, memory.0, &[index]);
        self.push(Inst { ty, ..inst })
    }

    pub fn store(&mut self, memory: MemoryId, index: Value, value: Value) {
        self.op_with(Op::Store, memory.0, &[index, value]);
    }

    /// `args` are the index, the value and the expected value.
    pub fn atomic(&mut self, atomic: AtomicOp, memory: MemoryId, args: [Value; 3]) -> Value {
        let inst = self.inst(Op::Atomic, memory.0, &args);
        self.push(Inst { atomic, ..inst })
    }

    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Type]) -> Vec<Value> {
        let results = self.placeholders(results);
        self.append(Node::Call(Box::new(Call {
            callee,
            args: args.to_vec(),
            results: results.clone(),
            span: self.span,
        })));
        results
    }

    pub fn begin_if(&mut self, condition: Value) {
        self.begin(Owner::Then(condition));
    }

    /// Ends the first arm, which yields `yielded`, and starts the second.
    pub fn begin_else(&mut self, yielded: &[Value]) {
        let (then, Owner::Then(condition)) = self.end(yielded) else {
            unreachable!("`begin_else` needs an open `if`");
        };
        self.begin(Owner::Else(condition, then));
    }

    /// Ends an `if`. One with no results needs no `begin_else`.
    pub fn end_if(&mut self, yielded: &[Value]) -> Vec<Value> {
        let (condition, then, otherwise) = match self.end(yielded) {
            (then, Owner::Then(condition)) => (condition, then, Region::default()),
            (otherwise, Owner::Else(condition, then)) => (condition, then, otherwise),
            _ => unreachable!("`end_if` needs an open `if`"),
        };
        let falls_through = then.exit.yields() || otherwise.exit.yields();
        let results = self.placeholders(&self.types(match &then.exit {
            Exit::Yield(args) => args,
            _ => yielded,
        }));
        let node = If {
            condition,
            then,
            otherwise,
            results: results.clone(),
        };
        self.append_construct(Node::If(Box::new(node)), falls_through);
        results
    }

    pub fn begin_block(&mut self) -> Label {
        let label = self.label();
        self.begin(Owner::Block(label));
        label
    }

    /// Ends a block. `yielded` gives the results' types even where the end is unreachable.
    pub fn end_block(&mut self, yielded: &[Value]) -> Vec<Value> {
        let (body, Owner::Block(label)) = self.end(yielded) else {
            unreachable!("`end_block` needs an open block");
        };
        let falls_through = body.exit.yields() || self.broken_to[label.index()];
        let results = self.placeholders(&self.types(yielded));
        let node = Block {
            label,
            body,
            results: results.clone(),
        };
        self.append_construct(Node::Block(Box::new(node)), falls_through);
        results
    }

    /// Starts a loop, and gives its label and parameters.
    pub fn begin_loop(&mut self, initial: &[Value]) -> (Label, Vec<Value>) {
        let label = self.label();
        let params = self.placeholders(&self.types(initial));
        self.begin(Owner::Loop(label, initial.to_vec(), params.clone()));
        (label, params)
    }

    /// Ends a loop whose body yields `next`, and whose breaks give values of the types `results`.
    pub fn end_loop(&mut self, next: &[Value], results: &[Type]) -> Vec<Value> {
        let (body, Owner::Loop(label, initial, params)) = self.end(next) else {
            unreachable!("`end_loop` needs an open loop");
        };
        let results = self.placeholders(results);
        let node = Loop {
            label,
            initial,
            params,
            body,
            results: results.clone(),
        };
        self.append_construct(Node::Loop(Box::new(node)), self.broken_to[label.index()]);
        results
    }

    /// Leaves the open block or loop `label`, which gives `results`.
    pub fn break_to(&mut self, label: Label, results: &[Value]) {
        self.broken_to[label.index()] |= self.is_reachable();
        self.leave(Exit::Break(label, results.to_vec()));
    }

    /// `if condition { break label }`.
    pub fn break_if(&mut self, condition: Value, label: Label, results: &[Value]) {
        self.begin_if(condition);
        self.break_to(label, results);
        self.end_if(&[]);
    }

    /// Records that control cannot get here.
    pub fn unreachable(&mut self) {
        self.leave(Exit::Unreachable);
    }

    fn leave(&mut self, exit: Exit) {
        let depth = self.depth();
        self.open[depth].exit.get_or_insert(exit);
    }

    fn label(&mut self) -> Label {
        self.broken_to.push(false);
        Label::from(self.broken_to.len() - 1)
    }

    fn placeholder(&mut self, ty: Type) -> Value {
        let inst = self.inst(Op::Param, 0, &[]);
        self.function.insts.push(Inst { ty, ..inst })
    }

    fn placeholders(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.placeholder(ty)).collect()
    }

    fn begin(&mut self, owner: Owner) {
        self.open.push(Open {
            nodes: Vec::new(),
            exit: None,
            dead: !self.open.is_empty() && !self.is_reachable(),
            owner,
        });
    }

    fn end(&mut self, yielded: &[Value]) -> (Region, Owner) {
        let open = self.open.pop().expect("a region is open");
        let region = Region {
            nodes: open.nodes,
            exit: open.exit.unwrap_or_else(|| Exit::Yield(yielded.to_vec())),
        };
        (region, open.owner)
    }

    fn append(&mut self, node: Node) {
        let depth = self.depth();
        if self.open[depth].exit.is_none() {
            self.open[depth].nodes.push(node);
        }
    }

    fn append_construct(&mut self, node: Node, falls_through: bool) {
        self.append(node);
        if !falls_through {
            self.unreachable();
        }
    }
}

impl math::Arithmetic for Builder {
    type Value = Value;

    fn word(&mut self, bits: u32) -> Value {
        Builder::word(self, bits)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        Builder::op(self, op, args)
    }

    fn known(&self, value: Value) -> Option<u32> {
        self.function.constant(value)
    }
}
