//! Moves the costly code that ends a divergent loop, as in `if (hit) { shade(); break; }`, to after
//! the loop. Lanes that leave on different iterations then run it together, once.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_ir::{Block, Exit, Function, Inst, Label, Loop, Node, Op, Region, Value};

use crate::rename::Renamer;
use crate::{Uniformity, region_cost};

/// An exit must cost this much, and this much more for each value that the loop has to keep for it.
const MIN_COST: u32 = 24;
const COST_PER_KEPT_VALUE: u32 = 6;
/// Each move nests the loop one level deeper, so the moves and the depth are bounded.
const MAX_MOVES: u32 = 3;
const MAX_DEPTH: u32 = 32;

/// Says whether anything moved. The function may have no barriers, and needs a rewrite afterwards.
pub fn defer_exits(function: &mut Function, uniformity: &Uniformity) -> bool {
    let mut body = std::mem::take(&mut function.body);
    let labels = function.label_count;
    let mut mover = Mover {
        analysed: function.insts.len(),
        function,
        uniformity,
    };
    mover.visit(&mut body, 0);
    function.body = body;
    function.label_count > labels
}

struct Mover<'a> {
    function: &'a mut Function,
    uniformity: &'a Uniformity,
    /// How many values `uniformity` knows of.
    analysed: usize,
}

/// An exit's code, and how it gets the values that the loop computes.
struct Deferred {
    code: Region,
    /// Those that become the loop's results.
    kept: Vec<Value>,
    /// Those that are computed again from the kept ones, in order.
    repeated: Vec<Value>,
}

impl Mover<'_> {
    fn visit(&mut self, region: &mut Region, depth: u32) {
        for node in region.nodes.iter_mut().filter(|_| depth < MAX_DEPTH) {
            (node.regions_mut()).for_each(|inner| self.visit(inner, depth + 1));
            if matches!(node, Node::Loop(node) if self.uniformity.is_divergent(node.label)) {
                self.move_exits(node, MAX_MOVES);
            }
        }
    }

    /// Makes the loop the start of a block that takes over its label and results. The loop's own
    /// end is then free to lead to the moved code.
    fn move_exits(&mut self, node: &mut Node, most: u32) {
        let (Node::Loop(old), 1..) = (&mut *node, most) else {
            return;
        };
        let label = Label(self.function.label_count);
        let mut defined: FxHashSet<Value> = old.params.iter().copied().collect();
        old.body.walk(&mut |node| defined.extend(node.defined()));
        let Some(exit) = self.take_exit(&mut old.body, &defined, &mut Vec::new(), false) else {
            return;
        };
        self.function.label_count += 1;

        let insts = &mut self.function.insts;
        let mut renamed = FxHashMap::default();
        for &value in &exit.kept {
            let result = Inst::new(Op::Param, insts[value].ty, 0, &[]);
            renamed.insert(value, insts.push(result));
        }
        let mut nodes = vec![Node::Loop(Box::new(Loop {
            label,
            initial: std::mem::take(&mut old.initial),
            params: std::mem::take(&mut old.params),
            body: std::mem::take(&mut old.body),
            results: exit.kept.iter().map(|value| renamed[value]).collect(),
        }))];
        let mut code = exit.code;
        code.nodes
            .splice(..0, exit.repeated.into_iter().map(Node::Inst));
        Renamer::new(self.function, renamed).region(&mut code);
        self.move_exits(&mut nodes[0], most - 1);
        code.nodes.splice(..0, nodes);
        *node = Node::Block(Box::new(Block {
            label: old.label,
            results: std::mem::take(&mut old.results),
            body: code,
        }));
    }

    /// Replaces the first exit that is worth moving with a break to the next new label. `blocks`
    /// are the open ones within the loop, and `defined` all of the loop's values.
    fn take_exit(
        &self,
        region: &mut Region,
        defined: &FxHashSet<Value>,
        blocks: &mut Vec<Label>,
        is_divergent: bool,
    ) -> Option<Deferred> {
        if is_divergent && let Some((kept, repeated)) = self.plan(region, defined, blocks) {
            let stub = Region {
                nodes: Vec::new(),
                exit: Exit::Break(Label(self.function.label_count), kept.clone()),
            };
            return Some(Deferred {
                code: std::mem::replace(region, stub),
                kept,
                repeated,
            });
        }
        region.nodes.iter_mut().find_map(|node| match node {
            Node::If(node) => {
                let is_analysed = node.condition.index() < self.analysed;
                let is_uniform = is_analysed && self.uniformity.is_uniform(node.condition);
                let mut arms = [&mut node.then, &mut node.otherwise].into_iter();
                arms.find_map(|arm| {
                    self.take_exit(arm, defined, blocks, is_divergent || !is_uniform)
                })
            }
            Node::Block(node) => {
                blocks.push(node.label);
                let exit = self.take_exit(&mut node.body, defined, blocks, is_divergent);
                blocks.pop();
                exit
            }
            _ => None,
        })
    }

    /// The values to keep and to repeat, if `region` always leaves the loop and is worth moving.
    fn plan(
        &self,
        region: &Region,
        defined: &FxHashSet<Value>,
        blocks: &[Label],
    ) -> Option<(Vec<Value>, Vec<Value>)> {
        let insts = &self.function.insts;
        if region.exit.yields() || region.nodes.is_empty() {
            return None;
        }
        let (mut is_movable, mut has_loop) = (true, false);
        let (mut own, mut read) = (FxHashSet::default(), Vec::new());
        region.walk(&mut |node| {
            // Which neighbours are active decides a derivative.
            let sees_quad =
                |value: Value| matches!(insts[value].op, Op::Ddx | Op::Ddy | Op::Discard);
            is_movable &= !matches!(*node, Node::Inst(value) if sees_quad(value));
            has_loop |= matches!(node, Node::Loop(_));
            own.extend(node.defined());
            read.extend(node.args(insts));
        });
        region.walk_exits(&mut |exit| {
            is_movable &= !matches!(exit, Exit::Break(label, _) if blocks.contains(label));
            read.extend(exit.args());
        });
        read.retain(|value| defined.contains(value) && !own.contains(value));
        read.sort_unstable();
        read.dedup();

        // Going back to the loop's parameters mostly leaves fewer values to keep.
        let (mut kept, mut repeated) = self.sources(&read, defined);
        if kept.len() > read.len() + 1 {
            (kept, repeated) = (read, Vec::new());
        }
        let needed = MIN_COST + COST_PER_KEPT_VALUE * kept.len() as u32;
        let is_costly = has_loop || region_cost(self.function, region) >= needed;
        (is_movable && is_costly).then_some((kept, repeated))
    }

    /// Follows values back through the loop's pure instructions. Gives where that ends, and those.
    fn sources(&self, values: &[Value], defined: &FxHashSet<Value>) -> (Vec<Value>, Vec<Value>) {
        let insts = &self.function.insts;
        let (mut reached, mut pending) = (FxHashSet::default(), values.to_vec());
        while let Some(value) = pending.pop() {
            if defined.contains(&value) && reached.insert(value) && insts[value].op.is_pure() {
                pending.extend(insts[value].args());
            }
        }
        let mut reached = Vec::from_iter(reached);
        reached.sort_unstable();
        (reached.into_iter()).partition(|&value| !insts[value].op.is_pure())
    }
}
