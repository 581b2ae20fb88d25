//! Writes control flow with Skia's condition, loop and return masks.
//!
//! Values are computed in every lane. Only what leaves a construct is copied under the masks, into
//! slots that are kept for it from the construct's start.

use shadelane_ir::text::names::{self as spelling, spell};
use shadelane_ir::{
    Call, Callee, Exit, Function, If, Inst, Label, MemoryId, Module, Node, Op, Output, Region,
    Stage, Table, Type, Value,
};
use shadelane_opt::remove_dead_code;

use crate::forms::{Kind, Mask, When};
use crate::names::immediate;
use crate::texture;
use shadelane_opt::slots::Timeline;

/// Code of this many nodes is worth a branch around it.
const WORTH_SKIPPING: usize = 8;
/// Room for the values of the trace mask.
const TRACE_VALUES: usize = 8;

/// A stage whose values have no slots yet.
pub(crate) enum Planned<'a> {
    Stage(Kind, Vec<Vec<Value>>, Vec<String>),
    /// A stage that is written with a constant as its last operand.
    WithConstant(Kind, Vec<Value>, u32),
    Copies {
        kind: Kind,
        to: &'a [Value],
        from: &'a [Value],
    },
    Label(usize),
    Branch(When, usize),
    /// A write to a trace slot, and the trace mask.
    TraceWrite(&'a Inst, Value),
}

pub(crate) struct Plan<'a> {
    pub stages: Vec<Planned<'a>>,
    pub timeline: Timeline,
    /// The function's values, and then those that masks are kept in.
    pub values: usize,
    pub labels: usize,
}

/// How the lanes that break out of a construct wait for its end.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    /// They leave this mask, which is saved at the start and loaded at the end.
    Saved(Mask),
    /// They leave the loop mask, and a slot remembers them. This is Skia's `continue`. Unlike
    /// loading a mask, it wakes no lane that waits for an outer construct.
    Parked,
}

#[derive(Clone, Copy)]
struct Target<'a> {
    label: Label,
    results: &'a [Value],
    wait: Wait,
    /// The saved mask, or the parked lanes.
    slot: Value,
}

struct Planner<'a> {
    module: &'a Module,
    function: &'a Function,
    memories: &'a Table<MemoryId, String>,
    plan: Plan<'a>,
    targets: Vec<Target<'a>>,
    trace_mask: Value,
}

fn is_bare_break(arm: &Region, label: Label) -> bool {
    arm.nodes.is_empty() && matches!(arm.exit, Exit::Break(to, _) if to == label)
}

/// Turns each `if leaves { break }` at the top of a loop into `if stays {} else { break }`, which
/// is one `merge_loop_mask`.
pub(crate) fn invert_loop_tests(function: &mut Function) {
    let Function { body, insts, .. } = function;
    body.walk_mut(&mut |node| {
        let Node::Loop(repeat) = node else { return };
        for mut node in std::mem::take(&mut repeat.body.nodes) {
            if let Node::If(test) = &mut node
                && is_bare_break(&test.then, repeat.label)
                && test.otherwise == Region::default()
            {
                let Inst { op, operands, .. } = insts[test.condition];
                let swapped = [operands[1], operands[0]];
                let (op, args) = match op {
                    Op::SLt => (Op::SLe, &swapped[..]),
                    Op::SLe => (Op::SLt, &swapped[..]),
                    Op::ULt => (Op::ULe, &swapped[..]),
                    Op::ULe => (Op::ULt, &swapped[..]),
                    _ => (Op::BNot, &[test.condition][..]),
                };
                if insts[test.condition].op == Op::BNot {
                    test.condition = operands[0];
                } else {
                    test.condition = insts.push(Inst::new(op, Type::Bool, 0, args));
                    repeat.body.nodes.push(Node::Inst(test.condition));
                }
                std::mem::swap(&mut test.then, &mut test.otherwise);
            }
            repeat.body.nodes.push(node);
        }
    });
    remove_dead_code(function);
}

pub(crate) fn plan<'a>(
    module: &'a Module,
    memories: &'a Table<MemoryId, String>,
    traced: Option<[u32; 2]>,
) -> Plan<'a> {
    let function = module.entry();
    let room = function.insts.len() + function.body.size() + TRACE_VALUES;
    let mut planner = Planner {
        module,
        function,
        memories,
        plan: Plan {
            stages: Vec::new(),
            timeline: Timeline::new(room),
            values: function.insts.len(),
            labels: 0,
        },
        targets: Vec::new(),
        trace_mask: Value(0),
    };
    if let Some(pixel) = traced {
        planner.make_trace_mask(pixel);
    }
    planner.inputs();
    planner.stage(Kind::InitMasks, &[], &[]);
    planner.nodes(&function.body.nodes, None);
    planner.outputs();
    planner.plan
}

impl<'a> Planner<'a> {
    fn fresh(&mut self) -> Value {
        self.plan.values += 1;
        Value::from(self.plan.values - 1)
    }

    fn label(&mut self) -> usize {
        self.plan.labels += 1;
        self.plan.labels - 1
    }

    fn stage(&mut self, kind: Kind, operands: &[&[Value]], texts: &[&str]) {
        let defines = kind.writes_first_operand() && kind != Kind::Continue;
        let (results, args) = operands.split_at(defines.into());
        self.plan.timeline.read(&args.concat());
        self.plan.timeline.define(&results.concat());
        let operands = operands.iter().map(|list| list.to_vec()).collect();
        let texts = texts.iter().map(|&text| text.to_owned()).collect();
        self.plan.stages.push(Planned::Stage(kind, operands, texts));
    }

    fn with_constant(&mut self, kind: Kind, args: &[Value], bits: u32) -> Value {
        let result = self.fresh();
        self.plan.timeline.read(args);
        self.plan.timeline.define(&[result]);
        let values = [&[result], args].concat();
        (self.plan.stages).push(Planned::WithConstant(kind, values, bits));
        result
    }

    fn copy(&mut self, kind: Kind, to: &'a [Value], from: &'a [Value]) {
        self.plan.timeline.copy(from, to);
        self.plan.stages.push(Planned::Copies { kind, to, from });
    }

    fn make_trace_mask(&mut self, pixel: [u32; 2]) {
        let device = [(); 4].map(|()| self.fresh());
        self.stage(Kind::StoreDevice, &[&device], &[]);
        let [x, y] = [0, 1].map(|axis| {
            let centre = pixel[axis] as f32 + 0.5;
            self.with_constant(Kind::Compute(Op::FEq), &[device[axis]], centre.to_bits())
        });
        self.trace_mask = self.fresh();
        self.stage(
            Kind::Compute(Op::And),
            &[&[self.trace_mask], &[x], &[y]],
            &[],
        );
    }

    fn inputs(&mut self) {
        let params = &self.function.params;
        let stages: &[Kind] = match self.module.stage {
            Stage::Shader => &[Kind::StoreCoordinates],
            Stage::ColorFilter => &[Kind::StoreSource],
            Stage::Blender => &[Kind::StoreSource, Kind::StoreDestination],
            _ => {
                let uses = self.function.use_counts();
                let inputs = params.iter().zip(&self.module.inputs);
                for (&param, input) in inputs.filter(|(param, _)| uses[**param] > 0) {
                    let name = spell(spelling::INPUTS, input, spelling::input_number(*input));
                    self.stage(Kind::StoreInput, &[&[param]], &[&name]);
                }
                return;
            }
        };
        for (&kind, values) in stages.iter().zip(params.chunks(4)) {
            self.stage(kind, &[values], &[]);
        }
    }

    fn outputs(&mut self) {
        let outputs = &self.module.outputs;
        // With an endless loop nothing is given, but the listing still ends as others do.
        let nothing = vec![Value(0); outputs.len()];
        let results = match &self.function.body.exit {
            Exit::Yield(results) => results,
            _ => &nothing,
        };
        if *outputs == [0, 1, 2, 3].map(Output::Color) {
            return self.stage(Kind::LoadSource, &[results], &[]);
        }
        for (output, &result) in outputs.iter().zip(results) {
            let name = spell(spelling::OUTPUTS, output, spelling::output_number(*output));
            self.stage(Kind::LoadOutput, &[&[result]], &[&name]);
        }
    }

    /// `top_of` is the loop whose body this is, and the label at its end.
    fn nodes(&mut self, nodes: &'a [Node], top_of: Option<(Target<'a>, usize)>) {
        for (index, node) in nodes.iter().enumerate() {
            match (node, top_of) {
                (Node::Inst(value), _) => self.inst(*value),
                (Node::Call(call), _) => self.call(call),
                (Node::If(test), Some((target, end)))
                    if target.wait != Wait::Parked
                        && test.then == Region::default()
                        && is_bare_break(&test.otherwise, target.label) =>
                {
                    // The lanes that stay will overwrite these results when they leave.
                    self.copy(Kind::CopyMasked, target.results, test.otherwise.exit.args());
                    self.stage(Kind::MergeLoop, &[&[test.condition]], &[]);
                    if is_worth_skipping(&nodes[index + 1..]) {
                        (self.plan.stages).push(Planned::Branch(When::NoneActive, end));
                    }
                }
                (Node::If(node), _) => self.branch(node),
                (Node::Block(block), _) => {
                    let mask = top_of.is_none().then_some(Mask::Return);
                    self.enter(block.label, &block.body, &block.results, mask);
                    self.nodes(&block.body.nodes, None);
                    self.exit(&block.body.exit, Kind::CopyMasked, &block.results);
                    self.leave();
                }
                (Node::Loop(repeat), _) => self.repeat(repeat),
            }
        }
    }

    fn repeat(&mut self, node: &'a shadelane_ir::Loop) {
        let target = self.enter(node.label, &node.body, &node.results, Some(Mask::Loop));
        let (top, end) = (self.label(), self.label());
        self.copy(Kind::Copy, &node.params, &node.initial);
        self.plan.timeline.begin_loop();
        self.plan.timeline.define(&node.params);
        self.plan.stages.push(Planned::Label(top));
        self.nodes(&node.body.nodes, Some((target, end)));
        // A lane that is not active here has left the loop, and will not read these.
        self.exit(&node.body.exit, Kind::Copy, &node.params);
        self.plan.stages.push(Planned::Branch(When::AnyActive, top));
        self.plan.timeline.end_loop();
        self.plan.stages.push(Planned::Label(end));
        self.leave();
    }

    /// The construct saves `mask`, unless a break through it to an outer one uses that mask too.
    fn enter(
        &mut self,
        label: Label,
        body: &Region,
        results: &'a [Value],
        mut mask: Option<Mask>,
    ) -> Target<'a> {
        body.walk_exits(&mut |exit| {
            let Exit::Break(to, _) = exit else { return };
            let outer = self.targets.iter().find(|outer| outer.label == *to);
            let used = outer.map(|outer| match outer.wait {
                Wait::Saved(mask) => mask,
                Wait::Parked => Mask::Loop,
            });
            mask = mask.filter(|&mask| Some(mask) != used);
        });
        self.plan.timeline.define(results);
        let target = Target {
            label,
            results,
            wait: mask.map_or(Wait::Parked, Wait::Saved),
            slot: match mask {
                Some(mask) => self.save(mask),
                None => self.with_constant(Kind::Copy, &[], 0),
            },
        };
        self.targets.push(target);
        target
    }

    fn save(&mut self, mask: Mask) -> Value {
        let saved = self.fresh();
        self.stage(Kind::StoreMask(mask), &[&[saved]], &[]);
        saved
    }

    fn leave(&mut self) {
        let target = self.targets.pop().expect("a construct is open");
        let kind = match target.wait {
            Wait::Saved(mask) => Kind::LoadMask(mask),
            Wait::Parked => Kind::Reenable,
        };
        self.stage(kind, &[&[target.slot]], &[]);
        self.plan.timeline.read(target.results);
    }

    fn exit(&mut self, exit: &'a Exit, copy: Kind, yield_to: &'a [Value]) {
        match exit {
            Exit::Yield(args) => self.copy(copy, yield_to, args),
            Exit::Break(label, args) => {
                let target = self.targets.iter().rfind(|target| target.label == *label);
                let target = *target.expect("a break has a target");
                self.copy(Kind::CopyMasked, target.results, args);
                match target.wait {
                    Wait::Saved(mask) => self.stage(Kind::MaskOff(mask), &[], &[]),
                    Wait::Parked => self.stage(Kind::Continue, &[&[target.slot]], &[]),
                }
            }
            Exit::Unreachable => {}
        }
    }

    fn branch(&mut self, node: &'a If) {
        let mut arms = vec![
            (&node.then, Kind::MergeCondition),
            (&node.otherwise, Kind::MergeInverseCondition),
        ];
        // An arm that only yields gives its values to every lane first.
        let is_bare = |(arm, _): &(&Region, Kind)| arm.nodes.is_empty() && arm.exit.yields();
        if let Some(bare) = arms.iter().rposition(is_bare) {
            self.copy(Kind::Copy, &node.results, arms.remove(bare).0.exit.args());
        }
        self.plan.timeline.define(&node.results);
        let saved = self.save(Mask::Condition);
        for (arm, merge) in arms {
            self.stage(merge, &[&[saved], &[node.condition]], &[]);
            let end = self.label();
            if is_worth_skipping(&arm.nodes) {
                (self.plan.stages).push(Planned::Branch(When::NoneActive, end));
            }
            self.nodes(&arm.nodes, None);
            self.exit(&arm.exit, Kind::CopyMasked, &node.results);
            self.plan.stages.push(Planned::Label(end));
        }
        self.stage(Kind::LoadMask(Mask::Condition), &[&[saved]], &[]);
        self.plan.timeline.read(&node.results);
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function.insts[value];
        if inst.op.is_trace() {
            return self.marker(inst);
        }
        if immediate(self.module, value).is_some() {
            return;
        }
        let is_uniform = Some(inst.memory()) == self.module.interface.uniform_memory;
        let kind = match inst.op {
            Op::BAnd => Kind::Compute(Op::And),
            Op::BOr => Kind::Compute(Op::Or),
            Op::BXor => Kind::Compute(Op::Xor),
            Op::BNot => Kind::Not,
            Op::FToSInRange => Kind::Compute(Op::FToS),
            Op::Load if is_uniform => Kind::LoadUniform,
            op if op.is_pure() && !op.names_memory() => Kind::Compute(op),
            op => Kind::Effect(op),
        };
        let result = (inst.ty != Type::Void).then_some(&value);
        let values = result.into_iter().chain(inst.args());
        let operands: Vec<_> = values.map(std::slice::from_ref).collect();
        let atomic = spell(spelling::ATOMICS, &inst.atomic, 0);
        let atomic = (inst.op == Op::Atomic).then_some(atomic.as_str());
        let memories = self.memories;
        let memory = inst.op.names_memory().then(|| &memories[inst.memory()][..]);
        self.stage(
            kind,
            &operands,
            &Vec::from_iter(atomic.into_iter().chain(memory)),
        );
    }

    fn marker(&mut self, inst: &'a Inst) {
        let text = match inst.op {
            Op::TraceWrite => {
                (self.plan.timeline).read(&[inst.args(), &[self.trace_mask]].concat());
                return (self.plan.stages).push(Planned::TraceWrite(inst, self.trace_mask));
            }
            Op::TraceLine => inst.imm.to_string(),
            Op::TraceScope => format!("{:+}", inst.imm as i32),
            _ => self.module.debug.functions[inst.imm as usize].clone(),
        };
        self.stage(Kind::Trace(inst.op), &[&[self.trace_mask]], &[&text]);
    }

    fn call(&mut self, call: &Call) {
        let (interface, operands) = (&self.module.interface, [&call.results[..], &call.args]);
        match call.callee {
            Callee::Child(id) => {
                let child = &interface.children[id];
                self.stage(Kind::Invoke(child.stage), &operands, &[&child.name]);
            }
            Callee::Texture(op) => {
                let name = &interface.textures[op.texture].name;
                self.stage(Kind::Texture, &operands, &[name, &texture::describe(op)]);
            }
            Callee::Function(_) => unreachable!("functions have been inlined"),
        }
    }
}

fn is_worth_skipping(nodes: &[Node]) -> bool {
    let is_costly = |node: &Node| match node {
        Node::Inst(_) => false,
        Node::If(node) => [&node.then, &node.otherwise]
            .iter()
            .any(|arm| is_worth_skipping(&arm.nodes)),
        Node::Call(_) | Node::Block(_) | Node::Loop(_) => true,
    };
    nodes.len() >= WORTH_SKIPPING || nodes.iter().any(is_costly)
}
