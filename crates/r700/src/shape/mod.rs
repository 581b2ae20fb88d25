//! Reshapes sums and products, as GLSL allows outside `precise`.
//!
//! A sum of products can be a chain of `MULADD`s, which takes the fewest slots; a tree; or a
//! `DOT4`, which takes one group. Which is best depends on when its terms are ready and on
//! whether anything waits for it, so the compiler tries several [`Style`]s.

mod expression;
mod sum;

use rustc_hash::FxHashMap;
use shadelane_ir::{Function, Inst, Node, Op, Precision, Region, Table, Value};

use crate::edit::{Edit, Editor, edit};
use crate::native::{ADD, MUL, Native};
use expression::{Factor, Term};

/// How tall a tree of adds and products may grow before its top counts as a value of its own.
const MAX_HEIGHT: u32 = 24;

/// How to trade slots for latency.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    /// An expression is urgent if it has fewer groups to spare than this.
    pub slack: i32,
    /// How many slots a group of latency is worth to an urgent one.
    pub haste: f32,
    /// Whether an urgent product is still grouped so as to share factors with others.
    pub always_shares: bool,
}

struct Shaper {
    style: Style,
    /// The values that are only a part of a larger expression.
    is_part: Table<Value, bool>,
    slack: Table<Value, i32>,
    /// After how many groups each value can be ready.
    times: Table<Value, u32>,
    /// How many products have each pair of factors.
    pairs: FxHashMap<[Factor; 2], u32>,
}

fn latency(inst: &Inst, insts: &Table<Value, Inst>) -> u32 {
    let [a, b, ..] = inst.operands;
    match (inst.op, Native::of(inst)) {
        (Op::Const | Op::FNeg | Op::FAbs | Op::BNot, _) | (_, Some(Native::Saturate)) => 0,
        (Op::Or, _) if a == b => 0,
        (_, Some(Native::Constant { .. })) if insts[a].op == Op::Const => 0,
        (_, Some(Native::Test(_)))
            if [a, b]
                .iter()
                .any(|&v| insts[v].op == Op::Const && insts[v].imm == 0) =>
        {
            0
        }
        _ => 1,
    }
}

fn is_loose(inst: &Inst) -> bool {
    matches!(Native::of(inst), Some(ADD | MUL)) && inst.precision != Precision::Precise
}

/// A value without its negation, and the sign that it had.
fn unsigned(insts: &Table<Value, Inst>, value: Value) -> (Value, f32) {
    match insts[value].op {
        Op::FNeg => (insts[value].operands[0], -1.0),
        _ => (value, 1.0),
    }
}

/// Finds the adds and products whose one use is another in the same region.
fn find_parts(function: &Function) -> Table<Value, bool> {
    fn visit(
        region: &Region,
        function: &Function,
        uses: &Table<Value, u32>,
        parts: &mut Table<Value, bool>,
    ) {
        let mut heights = FxHashMap::default();
        for node in &region.nodes {
            for inner in node.regions() {
                visit(inner, function, uses, parts);
            }
            let Node::Inst(value) = *node else { continue };
            if !is_loose(&function.insts[value]) {
                continue;
            }
            let mut height = 1;
            for &arg in function.insts[value].args() {
                let (part, _) = unsigned(&function.insts, arg);
                if let Some(&below) = heights.get(&part).filter(|&&below| below < MAX_HEIGHT) {
                    parts[part] = uses[part] == 1 && uses[arg] == 1;
                    height = height.max(if parts[part] { below + 1 } else { 1 });
                }
            }
            heights.insert(value, height);
        }
    }
    let mut parts = Table::filled(false, function.insts.len());
    visit(&function.body, function, &function.use_counts(), &mut parts);
    parts
}

/// How many groups each value could be late without making the program longer.
fn find_slack(function: &Function) -> Table<Value, i32> {
    let insts = &function.insts;
    let mut nodes = Vec::new();
    function.body.walk(&mut |node| nodes.push(node));
    let own = |node: &Node, user: Option<&Inst>| match node {
        // A product that an add reads is fused with it.
        Node::Inst(value) if Native::of(&insts[*value]) == Some(MUL) && user.is_some() => 0,
        Node::Inst(value) => latency(&insts[*value], insts),
        _ => 0,
    };
    let mut adder: Table<Value, Option<&Inst>> = Table::filled(None, insts.len());
    function.walk_insts(|_, inst| {
        if Native::of(inst) == Some(ADD) {
            for &arg in inst.args().iter() {
                adder[unsigned(insts, arg).0] = Some(inst);
            }
        }
    });
    let cost = |node: &Node| own(node, node.results().first().and_then(|&value| adder[value]));
    let (mut depths, mut heights) = (Table::filled(0, insts.len()), Table::filled(0, insts.len()));
    for &node in &nodes {
        let depth = node
            .args(insts)
            .iter()
            .map(|&arg| depths[arg])
            .max()
            .unwrap_or(0)
            + cost(node);
        for &result in node.results().iter() {
            depths[result] = depth;
        }
    }
    for &node in nodes.iter().rev() {
        let height = node
            .results()
            .iter()
            .map(|&r| heights[r])
            .max()
            .unwrap_or(0)
            + cost(node);
        for &arg in node.args(insts).iter() {
            heights[arg] = height.max(heights[arg]);
        }
    }
    let longest = depths.iter().copied().max().unwrap_or(0);
    let spare = |value: Value| longest as i32 - (depths[value] + heights[value]) as i32;
    let mut slack: Table<Value, i32> = insts.ids().map(spare).collect();
    // A loop's body is short and runs often, so it never has any.
    for node in nodes.iter().filter(|node| matches!(node, Node::Loop(_))) {
        for body in node.regions() {
            body.walk(&mut |inner| inner.results().iter().for_each(|&value| slack[value] = 0));
        }
    }
    slack
}

/// Rebuilds each expression. The function must have no dead code, and is left with some.
pub(crate) fn reshape(function: &mut Function, style: Style) {
    let mut shaper = Shaper {
        style,
        is_part: find_parts(function),
        slack: find_slack(function),
        times: Table::default(),
        pairs: FxHashMap::default(),
    };
    let mut expressions = FxHashMap::default();
    function.walk_insts(|value, inst| {
        if is_loose(inst) && !shaper.is_part[value] {
            let terms = shaper.terms(&function.insts, value, 1.0, true);
            let terms = expression::factored(terms);
            terms.iter().for_each(|term| shaper.count_pairs(term));
            expressions.insert(value, terms);
        }
    });
    shaper.times = Table::filled(0, function.insts.len());
    let mut calls: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    function.body.walk(&mut |node| {
        if let Node::Call(call) = node {
            calls.extend(
                call.results
                    .iter()
                    .map(|&result| (result, call.args.clone())),
            );
        }
    });
    edit(function, |editor, value| {
        for &arg in editor.insts[value].args() {
            if let Some(coordinates) = calls.remove(&arg) {
                shaper.times[arg] = shaper.latest(&coordinates) + 1;
            }
        }
        let inst = &editor.insts[value];
        shaper.times[value] = shaper.latest(inst.args()) + latency(inst, &editor.insts);
        let Some(terms) = expressions.remove(&value) else {
            return Edit::Keep;
        };
        let is_urgent = shaper.slack[value] < style.slack;
        let new = shaper.sum(editor, &terms, is_urgent);
        shaper.times[value] = shaper.time(new);
        Edit::Replace(new)
    });
}

impl Shaper {
    fn time(&self, value: Value) -> u32 {
        self.times.get(value.index()).copied().unwrap_or(0)
    }

    fn latest(&self, values: &[Value]) -> u32 {
        values
            .iter()
            .map(|&value| self.time(value))
            .max()
            .unwrap_or(0)
    }

    fn set_time(&mut self, value: Value, time: u32) -> Value {
        while self.times.len() <= value.index() {
            self.times.push(0);
        }
        self.times[value] = time;
        value
    }

    fn emit(&mut self, editor: &mut Editor, op: Native, args: &[Value]) -> Value {
        let time = self.latest(args) + 1;
        self.set_time(editor.native(op, args), time)
    }

    fn negate(&mut self, editor: &mut Editor, value: Value) -> Value {
        let time = self.time(value);
        self.set_time(editor.op(Op::FNeg, &[value]), time)
    }

    fn count_pairs(&mut self, term: &Term) {
        for inner in term.sums.iter().flatten() {
            self.count_pairs(inner);
        }
        let factors = term.plain_factors();
        let mut pairs = Vec::new();
        for (index, &a) in factors.iter().enumerate() {
            pairs.extend(factors[..index].iter().map(|&b| [a.min(b), a.max(b)]));
        }
        pairs.sort_unstable();
        pairs.dedup();
        for pair in pairs {
            *self.pairs.entry(pair).or_default() += 1;
        }
    }
}
