//! Fits the IR's breaks to the chip, which can leave only the innermost loop.

use shadelane_ir::Label;

use crate::isa::AluOp;
use crate::machine::{Block, Code, End, Inst, Reg, Src};

/// Code under control flow that is still a tree.
#[derive(Clone, Debug)]
pub(super) enum Stmt {
    Run(Vec<Inst>),
    If(Box<Branch>),
    Loop(Label, Vec<Stmt>),
    Break(Label),
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub test: Inst,
    pub arms: [Vec<Stmt>; 2],
    /// Whether all threads take the same arm.
    pub is_uniform: bool,
}

/// How deep a chain of early exits may nest before the rest go by a flag.
const MAX_NESTED_EXITS: usize = 8;
/// A guess at how often a loop repeats.
const TRIPS: f32 = 4.0;
/// An arm that a wavefront may skip still takes space.
const UNIFORM_ARM: f32 = 0.85;

impl Stmt {
    fn breaks_to(&self, wanted: &impl Fn(Label) -> bool) -> bool {
        match self {
            Stmt::Run(_) => false,
            Stmt::If(branch) => branch.arms.iter().flatten().any(|s| s.breaks_to(wanted)),
            Stmt::Loop(_, body) => body.iter().any(|stmt| stmt.breaks_to(wanted)),
            Stmt::Break(label) => wanted(*label),
        }
    }
}

fn never_falls_through(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::Break(_)) => true,
        Some(Stmt::If(branch)) => branch.arms.iter().all(|arm| never_falls_through(arm)),
        _ => false,
    }
}

/// Removes the breaks to one label that the chip cannot make.
pub(super) struct Exits {
    label: Label,
    /// Not 0 in a thread that is on its way out. If nothing tests it, its writes are dead code.
    flag: Reg,
    is_flag_tested: bool,
}

impl Exits {
    pub fn new(label: Label, code: &mut Code) -> Self {
        Self {
            label,
            flag: code.new_reg(None),
            is_flag_tested: false,
        }
    }

    /// A loop, whose breaks may be inside other loops.
    pub fn of_loop(mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let body = self.leave_loops(body, self.label);
        self.with_flag_cleared(vec![Stmt::Loop(self.label, body)])
    }

    /// A block. Its breaks become branches where they can, and otherwise it is a loop of one pass.
    pub fn of_block(mut self, mut body: Vec<Stmt>, is_outer: impl Fn(Label) -> bool) -> Vec<Stmt> {
        let branches = self.nest(body.clone(), 0, false);
        if !self.is_flag_tested || body.iter().any(|stmt| stmt.breaks_to(&is_outer)) {
            return self.with_flag_cleared(branches);
        }
        self.is_flag_tested = false;
        if !never_falls_through(&body) {
            body.push(Stmt::Break(self.label));
        }
        self.of_loop(body)
    }

    fn with_flag_cleared(&self, mut body: Vec<Stmt>) -> Vec<Stmt> {
        if self.is_flag_tested {
            body.insert(0, self.set_flag(0));
        }
        body
    }

    fn set_flag(&self, bits: u32) -> Stmt {
        Stmt::Run(vec![Inst::copy(self.flag, Src::bits(bits))])
    }

    fn if_flag(&mut self, op: AluOp, then: Vec<Stmt>) -> Stmt {
        self.is_flag_tested = true;
        Stmt::If(Box::new(Branch {
            test: Inst::alu(op, &[Src::of(self.flag), Src::bits(0)], None),
            arms: [then, Vec::new()],
            is_uniform: false,
        }))
    }

    fn leaves(&self, stmt: &Stmt) -> bool {
        stmt.breaks_to(&|label| label == self.label)
    }

    /// Rewrites the body of the loop `innermost` so that it is left one loop at a time.
    fn leave_loops(&mut self, body: Vec<Stmt>, innermost: Label) -> Vec<Stmt> {
        let mut out = Vec::new();
        for stmt in body {
            match stmt {
                stmt if !self.leaves(&stmt) => out.push(stmt),
                Stmt::If(mut branch) => {
                    branch.arms = branch.arms.map(|arm| self.leave_loops(arm, innermost));
                    out.push(Stmt::If(branch));
                }
                Stmt::Loop(inner, body) => {
                    out.push(Stmt::Loop(inner, self.leave_loops(body, inner)));
                    out.push(self.if_flag(AluOp::PredSetNeInt, vec![Stmt::Break(innermost)]));
                }
                _ if innermost == self.label => out.push(Stmt::Break(innermost)),
                _ => out.extend([self.set_flag(1), Stmt::Break(innermost)]),
            }
        }
        out
    }

    /// Makes what follows each break conditional. `is_followed` says that there is more after
    /// `body`, which goes by the flag.
    fn nest(&mut self, mut body: Vec<Stmt>, depth: usize, is_followed: bool) -> Vec<Stmt> {
        let Some(at) = body.iter().position(|stmt| self.leaves(stmt)) else {
            return body;
        };
        let mut rest = body.split_off(at + 1);
        match body.pop() {
            Some(Stmt::If(mut branch)) => {
                let mut arms = branch.arms.iter();
                if let Some(leaving) = arms.position(|arm| never_falls_through(arm))
                    && depth < MAX_NESTED_EXITS
                    && !never_falls_through(&branch.arms[1 - leaving])
                {
                    branch.arms[1 - leaving].append(&mut rest);
                }
                let is_followed = is_followed || !rest.is_empty();
                branch.arms = branch
                    .arms
                    .map(|arm| self.nest(arm, depth + 1, is_followed));
                body.push(Stmt::If(branch));
            }
            Some(Stmt::Loop(inner, inside)) => {
                body.push(Stmt::Loop(inner, self.leave_loops(inside, inner)));
            }
            _ => {
                body.extend(is_followed.then(|| self.set_flag(1)));
                return body;
            }
        }
        let (mut rest, mut stretch) = (rest.into_iter().peekable(), Vec::new());
        while let Some(stmt) = rest.next() {
            let (leaves, is_last) = (self.leaves(&stmt), rest.peek().is_none());
            stretch.push(stmt);
            if leaves || is_last {
                let then = self.nest(std::mem::take(&mut stretch), depth, is_followed || !is_last);
                body.push(self.if_flag(AluOp::PredSetEInt, then));
            }
        }
        body
    }
}

/// Lays a tree out as blocks.
pub(super) fn flatten(body: Vec<Stmt>) -> Vec<Block> {
    let mut layout = Layout::default();
    layout.add(body, 1.0);
    layout.close(End::Program, 1.0);
    layout.blocks
}

#[derive(Default)]
struct Layout {
    blocks: Vec<Block>,
    insts: Vec<Inst>,
    /// The open loops that the code runs as often as.
    loops: Vec<Label>,
}

impl Layout {
    fn close(&mut self, end: End, frequency: f32) {
        self.blocks.push(Block {
            insts: std::mem::take(&mut self.insts),
            end,
            frequency,
            within: self.loops.last().copied(),
        });
    }

    fn add(&mut self, body: Vec<Stmt>, frequency: f32) {
        for stmt in body {
            match stmt {
                Stmt::Run(insts) => self.insts.extend(insts),
                Stmt::Break(_) => self.close(End::Break, frequency),
                Stmt::Loop(label, body) => {
                    let trips = if never_falls_through(&body) {
                        1.0
                    } else {
                        TRIPS
                    };
                    let inside = (frequency * trips).min(TRIPS.powi(3));
                    self.close(End::Loop, frequency);
                    self.loops.push(label);
                    self.add(body, inside);
                    self.close(End::Repeat, inside);
                    self.loops.pop();
                }
                Stmt::If(branch) => {
                    let share = if branch.is_uniform { UNIFORM_ARM } else { 1.0 };
                    let inside = (frequency * share).max(UNIFORM_ARM);
                    let [then, otherwise] = branch.arms;
                    self.insts.push(branch.test);
                    self.close(End::If, frequency);
                    self.arm(then, End::Else, inside);
                    self.arm(otherwise, End::Join, inside);
                }
            }
        }
    }

    /// An arm that leaves a loop runs once, however often the loop does.
    fn arm(&mut self, body: Vec<Stmt>, end: End, frequency: f32) {
        let leaves =
            |label: &mut Label| matches!(body.last(), Some(Stmt::Break(own)) if own == label);
        let left = self.loops.pop_if(leaves);
        self.add(body, frequency);
        self.close(end, frequency);
        self.loops.extend(left);
    }
}
