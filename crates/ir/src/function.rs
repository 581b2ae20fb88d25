//! Functions: a flat table of instructions, and the tree of regions that orders them.

use crate::{
    AtomicOp, ChildId, FunctionId, Label, Memory, MemoryId, Op, Span, Table, TextureOp, Type, Value,
};

/// How exact the source asked an op to be. The CPU back ends compute all three in 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `half`, `mediump` or `lowp`: 16 bits would do.
    Half,
    #[default]
    Full,
    /// `precise`: never fused or rearranged.
    Precise,
}

/// One op with its operands. Its [`Value`] is its index in the function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub precision: Precision,
    /// Read by the atomic ops alone.
    pub atomic: AtomicOp,
    /// A constant's bits, a memory, or a marker's number, as the op says.
    pub imm: u32,
    /// The first `op.arity()` are the operands, and the rest are `Value(0)`.
    pub operands: [Value; 4],
    pub span: Span,
}

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Type, imm: u32, args: &[Value]) -> Self {
        Self {
            op,
            ty,
            precision: Precision::Full,
            atomic: AtomicOp::default(),
            imm,
            operands: std::array::from_fn(|i| args.get(i).copied().unwrap_or_default()),
            span: Span::default(),
        }
    }

    #[inline]
    pub fn args(&self) -> &[Value] {
        &self.operands[..self.op.arity()]
    }

    #[inline]
    pub fn args_mut(&mut self) -> &mut [Value] {
        &mut self.operands[..self.op.arity()]
    }

    /// The memory of an op that [names one](Op::names_memory).
    #[inline]
    pub fn memory(&self) -> MemoryId {
        MemoryId(self.imm)
    }

    /// Whether its result depends on its operands alone, and it is safe anywhere.
    #[inline]
    pub fn is_movable(&self, memories: &Table<MemoryId, Memory>) -> bool {
        let is_load = matches!(self.op, Op::Load | Op::LoadOne | Op::LoadRow);
        self.op.is_pure() || (is_load && memories[self.memory()].is_read_only())
    }
}

/// Nodes that run in order, and where control goes after them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    pub nodes: Vec<Node>,
    pub exit: Exit,
}

/// How a region ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    /// Gives the results of the function, `if` or block, or the loop's next parameters.
    Yield(Vec<Value>),
    /// Leaves an enclosing block or loop, with its results.
    Break(Label, Vec<Value>),
    /// The last node never falls through.
    Unreachable,
}

impl Default for Exit {
    fn default() -> Self {
        Exit::Yield(Vec::new())
    }
}

impl Exit {
    pub fn args(&self) -> &[Value] {
        match self {
            Exit::Yield(args) | Exit::Break(_, args) => args,
            Exit::Unreachable => &[],
        }
    }

    pub fn yields(&self) -> bool {
        matches!(self, Exit::Yield(_))
    }
}

/// One step of a region.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Inst(Value),
    Call(Box<Call>),
    If(Box<If>),
    Block(Box<Block>),
    Loop(Box<Loop>),
}

/// A step with any number of operands and results.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    pub args: Vec<Value>,
    pub results: Vec<Value>,
    pub span: Span,
}

/// What a [`Call`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FunctionId),
    Texture(TextureOp),
    /// A child effect's `eval`: its `main`'s arguments in, and a premultiplied colour out.
    Child(ChildId),
}

/// Runs one of two regions.
#[derive(Clone, Debug, PartialEq)]
pub struct If {
    pub condition: Value,
    pub then: Region,
    pub otherwise: Region,
    pub results: Vec<Value>,
}

/// Runs a region once, so that a break can leave it early.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub label: Label,
    pub body: Region,
    pub results: Vec<Value>,
}

/// Repeats a region until a break leaves it.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub label: Label,
    /// What `params` hold on the first iteration. On later ones they hold what the body yielded.
    pub initial: Vec<Value>,
    pub params: Vec<Value>,
    pub body: Region,
    pub results: Vec<Value>,
}

impl Node {
    /// The regions directly inside.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        let regions = match self {
            Node::Inst(_) | Node::Call(_) => [None, None],
            Node::If(node) => [Some(&node.then), Some(&node.otherwise)],
            Node::Block(node) => [Some(&node.body), None],
            Node::Loop(node) => [Some(&node.body), None],
        };
        regions.into_iter().flatten()
    }

    pub fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        let regions = match self {
            Node::Inst(_) | Node::Call(_) => [None, None],
            Node::If(node) => [Some(&mut node.then), Some(&mut node.otherwise)],
            Node::Block(node) => [Some(&mut node.body), None],
            Node::Loop(node) => [Some(&mut node.body), None],
        };
        regions.into_iter().flatten()
    }

    /// The values that it defines for the nodes after it.
    pub fn results(&self) -> &[Value] {
        match self {
            Node::Inst(value) => std::slice::from_ref(value),
            Node::Call(node) => &node.results,
            Node::If(node) => &node.results,
            Node::Block(node) => &node.results,
            Node::Loop(node) => &node.results,
        }
    }

    /// Its results and, for a loop, its parameters.
    pub fn defined(&self) -> impl Iterator<Item = Value> {
        let params = match self {
            Node::Loop(node) => &node.params[..],
            _ => &[],
        };
        self.results().iter().chain(params).copied()
    }

    /// The values that it reads itself, leaving out those that its regions read.
    pub fn args<'a>(&'a self, insts: &'a Table<Value, Inst>) -> &'a [Value] {
        match self {
            Node::Inst(value) => insts[*value].args(),
            Node::Call(node) => &node.args,
            Node::If(node) => std::slice::from_ref(&node.condition),
            Node::Block(_) => &[],
            Node::Loop(node) => &node.initial,
        }
    }
}

impl Region {
    /// Visits every node, nested ones too, each before those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        for node in &self.nodes {
            visit(node);
            if !matches!(node, Node::Inst(_)) {
                node.regions().for_each(|region| region.walk(visit));
            }
        }
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        for node in &mut self.nodes {
            visit(node);
            node.regions_mut().for_each(|region| region.walk_mut(visit));
        }
    }

    /// Visits this region's exit and those of all the regions inside it.
    pub fn walk_exits<'a>(&'a self, visit: &mut impl FnMut(&'a Exit)) {
        self.walk(&mut |node| node.regions().for_each(|region| visit(&region.exit)));
        visit(&self.exit);
    }

    /// How many nodes it holds, nested ones too.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }
}

/// A function of scalars. Nothing is recursive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    pub params: Vec<Value>,
    pub results: Vec<Type>,
    /// Every value. An instruction that no region lists is dead.
    pub insts: Table<Value, Inst>,
    /// One more than the highest label.
    pub label_count: u32,
    pub body: Region,
}

impl Function {
    /// The bits of some values, if all that it computes follows from constants.
    pub fn evaluate(&self, values: &[Value]) -> Option<Vec<u32>> {
        let mut words = Vec::with_capacity(self.insts.len());
        for inst in self.insts.iter() {
            words.push(match inst.op {
                Op::Const => inst.imm,
                op => op.evaluate(inst.operands.map(|arg| words[arg.index()]))?,
            });
        }
        Some(values.iter().map(|value| words[value.index()]).collect())
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        let inst = &self.insts[value];
        (inst.op == Op::Const).then_some(inst.imm)
    }

    /// Visits every instruction that a region lists, in order.
    pub fn walk_insts<'a>(&'a self, mut visit: impl FnMut(Value, &'a Inst)) {
        self.body.walk(&mut |node| {
            if let Node::Inst(value) = node {
                visit(*value, &self.insts[*value]);
            }
        });
    }

    /// Visits the function that each call names.
    pub fn walk_callees(&self, mut visit: impl FnMut(FunctionId)) {
        self.body.walk(&mut |node| {
            if let Node::Call(call) = node
                && let Callee::Function(callee) = call.callee
            {
                visit(callee);
            }
        });
    }

    /// How many times each value is read.
    pub fn use_counts(&self) -> Table<Value, u32> {
        let mut counts = Table::filled(0, self.insts.len());
        let mut count = |args: &[Value]| args.iter().for_each(|&arg| counts[arg] += 1);
        self.body.walk(&mut |node| {
            count(node.args(&self.insts));
            node.regions().for_each(|region| count(region.exit.args()));
        });
        count(self.body.exit.args());
        counts
    }
}
