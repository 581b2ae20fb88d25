//! Moves each loop's test from its top to its bottom, with a copy ahead of the loop.
//!
//! A branch ends a clause. With the test at the bottom, a pass takes one branch instead of two, and
//! the test shares tuples with the body. Branches can only compare with zero, so a counter that
//! does nothing but count is made to count up to zero.

use rustc_hash::FxHashMap;
use shadelane_ir::{
    Block, Exit, Function, If, Inst, Label, Loop, Node, Op, Region, Table, Type, Value,
};

/// The most instructions ahead of a test that are copied.
const MAX_HEAD: usize = 8;

pub fn test_at_bottom(function: &mut Function) {
    let mut rotator = Rotator {
        uses: function.use_counts(),
        insts: &mut function.insts,
        label_count: &mut function.label_count,
    };
    rotator.region(&mut function.body);
}

struct Rotator<'a> {
    insts: &'a mut Table<Value, Inst>,
    uses: Table<Value, u32>,
    label_count: &'a mut u32,
}

/// The condition and the exit of `if condition { break }`.
fn as_test(node: &Node) -> Option<(Value, &Exit)> {
    let Node::If(test) = node else { return None };
    let leaves = test.then.nodes.is_empty() && matches!(test.then.exit, Exit::Break(..));
    (leaves && test.otherwise == Region::default()).then_some((test.condition, &test.then.exit))
}

fn test(condition: Value, exit: Exit) -> Node {
    Node::If(Box::new(If {
        condition,
        then: Region {
            nodes: Vec::new(),
            exit,
        },
        otherwise: Region::default(),
        results: Vec::new(),
    }))
}

fn renamed(values: &[Value], names: &FxHashMap<Value, Value>) -> Vec<Value> {
    values
        .iter()
        .map(|value| *names.get(value).unwrap_or(value))
        .collect()
}

impl Rotator<'_> {
    fn region(&mut self, region: &mut Region) {
        for node in &mut region.nodes {
            node.regions_mut().for_each(|inner| self.region(inner));
            if let Node::Loop(repeat) = node {
                self.split_conjunctions(&mut repeat.body.nodes);
                if let Some(block) = self.rotate(repeat) {
                    *node = Node::Block(Box::new(block));
                }
            }
        }
    }

    fn emit(&mut self, nodes: &mut Vec<Node>, like: Value, op: Op, args: &[Value]) -> Value {
        let ty = op.result_type().unwrap_or(Type::Word);
        let span = self.insts[like].span;
        let value = self.insts.push(Inst {
            span,
            ..Inst::new(op, ty, 0, args)
        });
        nodes.push(Node::Inst(value));
        value
    }

    fn constant(&self, value: Value) -> Option<u32> {
        (self.insts[value].op == Op::Const).then_some(self.insts[value].imm)
    }

    /// Turns a test of `a && b`, where `b` has a branch of its own, into a test of each.
    fn split_conjunctions(&mut self, nodes: &mut Vec<Node>) {
        for at in (0..nodes.len().saturating_sub(2)).rev() {
            let [Node::If(both), Node::Inst(negation), check] = &nodes[at..at + 3] else {
                continue;
            };
            let Some((_, exit)) = as_test(check).filter(|(condition, _)| condition == negation)
            else {
                continue;
            };
            let (&[result], Exit::Yield(second), Exit::Yield(otherwise)) =
                (&both.results[..], &both.then.exit, &both.otherwise.exit)
            else {
                continue;
            };
            let negation = *negation;
            let is_only_tested = self.insts[negation].op == Op::BNot
                && self.insts[negation].operands[0] == result
                && self.uses[result] == 1
                && self.uses[negation] == 1;
            if !is_only_tested
                || !both.otherwise.nodes.is_empty()
                || self.constant(otherwise[0]) != Some(0)
            {
                continue;
            }
            let mut first = Vec::new();
            let fails = self.emit(&mut first, negation, Op::BNot, &[both.condition]);
            self.uses.push(1);
            first.push(test(fails, exit.clone()));
            first.extend(both.then.nodes.iter().cloned());
            self.insts[negation].operands[0] = second[0];
            nodes.splice(at..=at, first);
        }
        // Rotation adds values whose uses are not counted.
        while self.uses.len() < self.insts.len() {
            self.uses.push(u32::MAX);
        }
    }

    /// Copies `head` into `nodes`, with `values` for the loop's parameters. Gives the new names.
    fn copy(
        &mut self,
        head: &[Value],
        params: &[Value],
        values: &[Value],
        nodes: &mut Vec<Node>,
    ) -> FxHashMap<Value, Value> {
        let mut names: FxHashMap<Value, Value> =
            params.iter().copied().zip(values.iter().copied()).collect();
        for &value in head {
            let mut inst = self.insts[value];
            let args = renamed(inst.args(), &names);
            inst.args_mut().copy_from_slice(&args);
            let copy = self.insts.push(inst);
            names.insert(value, copy);
            nodes.push(Node::Inst(copy));
        }
        names
    }

    /// The index of a parameter that only counts by one up to a bound, and that bound.
    fn counter(&self, repeat: &Loop, head: &[Value], condition: Value) -> Option<(usize, Value)> {
        let check = &self.insts[condition];
        let [bound, counter, ..] = check.operands;
        let index = repeat.params.iter().position(|&param| param == counter)?;
        let next = repeat.body.exit.args()[index];
        let step = &self.insts[next];
        // A step in the head, as in `while (i++ < n)`, would be copied with the old start.
        let counts = step.op == Op::IAdd
            && step.operands[0] == counter
            && self.constant(step.operands[1]) == Some(1)
            && !head.contains(&next);
        let is_private = self.uses[counter] == 2 && self.uses[next] == 1;
        let is_fixed = !repeat.params.contains(&bound) && !head.contains(&bound);
        let is_test = matches!(check.op, Op::SLe | Op::ULe)
            && head.contains(&condition)
            && self.uses[condition] == 1;
        (counts && is_private && is_fixed && is_test).then_some((index, bound))
    }

    fn rotate(&mut self, repeat: &mut Loop) -> Option<Block> {
        let value = |node: &Node| {
            if let Node::Inst(value) = node {
                Some(*value)
            } else {
                None
            }
        };
        let head: Vec<Value> = repeat.body.nodes.iter().map_while(value).collect();
        let (condition, Exit::Break(label, results)) = as_test(repeat.body.nodes.get(head.len())?)?
        else {
            return None;
        };
        let has_body = repeat.body.nodes.len() > head.len() + 1;
        if head.len() > MAX_HEAD || !has_body || !repeat.body.exit.yields() {
            return None;
        }
        let (label, results) = (*label, results.clone());
        let counter = self.counter(repeat, &head, condition);
        let leave = |names: &FxHashMap<Value, Value>| Exit::Break(label, renamed(&results, names));

        let mut before = Vec::new();
        let first = self.copy(&head, &repeat.params, &repeat.initial, &mut before);
        before.push(test(renamed(&[condition], &first)[0], leave(&first)));

        let mut nodes = repeat.body.nodes.split_off(head.len() + 1);
        let mut next = repeat.body.exit.args().to_vec();
        let later = self.copy(&head, &repeat.params, &next, &mut nodes);
        let mut is_done = renamed(&[condition], &later)[0];
        let mut initial = repeat.initial.clone();
        if let Some((index, bound)) = counter {
            initial[index] = self.emit(&mut before, condition, Op::ISub, &[initial[index], bound]);
            let zero = self.insts.push(Inst::new(Op::Const, Type::Word, 0, &[]));
            is_done = self.emit(&mut nodes, condition, Op::IEq, &[next[index], zero]);
        }
        nodes.push(test(is_done, leave(&later)));

        // What the head computed now comes into the body as parameters.
        let mut params = repeat.params.clone();
        for value in head {
            if self.insts[value].ty != Type::Void {
                self.insts[value] = Inst::new(Op::Param, self.insts[value].ty, 0, &[]);
                params.push(value);
                initial.push(first[&value]);
                next.push(later[&value]);
            }
        }
        *self.label_count += 1;
        before.push(Node::Loop(Box::new(Loop {
            label: Label(*self.label_count - 1),
            initial,
            params,
            body: Region {
                nodes,
                exit: Exit::Yield(next),
            },
            results: Vec::new(),
        })));
        Some(Block {
            label: repeat.label,
            body: Region {
                nodes: before,
                exit: Exit::Unreachable,
            },
            results: repeat.results.clone(),
        })
    }
}
