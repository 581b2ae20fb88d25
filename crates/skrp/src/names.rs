//! Carries the names of variables through the optimiser, and gives each value a named slot.
//!
//! The optimiser keeps each instruction's span, and a listing has no use for spans. So a value that
//! is written to a variable gets that variable's trace slot in its place, as a *tag*.

use rustc_hash::FxHashMap;
use shadelane_ir::{Callee, Function, Inst, Module, Node, Op, Region, Span, Table, Value};

use crate::operand::{Operand, TEMPORARY, numbered};
use shadelane_opt::slots::Timeline;

/// Tags values, and removes the markers that will not be stages. Gives the tags of the inputs.
pub(crate) fn tag_values(module: &mut Module, keeps_events: bool) -> Vec<Span> {
    for function in module.functions.iter_mut() {
        let mut tags = Table::filled(Span::default(), function.insts.len());
        function.walk_insts(|_, inst| {
            let [offset, value, ..] = inst.operands;
            let is_fixed = inst.op == Op::TraceWrite && function.constant(offset).is_some();
            if is_fixed && tags[value].start == 0 {
                tags[value].start = inst.imm + 1;
            }
        });
        for (inst, &tag) in function.insts.iter_mut().zip(tags.iter()) {
            inst.span = tag;
        }
        let is_kept = |op: Op| {
            !op.is_trace() || (keeps_events && !matches!(op, Op::TraceValue | Op::TraceSite))
        };
        retain(&mut function.body, &function.insts, &is_kept);
    }
    let entry = module.entry();
    let mut tags: Table<Value, Span> = entry.insts.iter().map(|inst| inst.span).collect();
    entry.body.walk(&mut |node| {
        if let Node::Call(call) = node
            && let Callee::Function(id) = call.callee
        {
            let callee = &module.functions[id];
            for (&arg, &param) in call.args.iter().zip(&callee.params) {
                tags[arg] = tags[arg].max(callee.insts[param].span);
            }
        }
    });
    entry.params.iter().map(|&param| tags[param]).collect()
}

fn retain(region: &mut Region, insts: &Table<Value, Inst>, is_kept: &impl Fn(Op) -> bool) {
    region.nodes.retain_mut(|node| {
        for inner in node.regions_mut() {
            retain(inner, insts, is_kept);
        }
        match node {
            Node::Inst(value) => is_kept(insts[*value].op),
            // A call's place in the source would be taken for a tag.
            Node::Call(call) => {
                call.span = Span::default();
                true
            }
            _ => true,
        }
    });
}

/// What a value is if it needs no slot: a constant, or a uniform at a fixed place.
pub(crate) fn immediate(module: &Module, value: Value) -> Option<Operand> {
    let function = module.entry();
    let inst = function.insts.get(value.index())?;
    if inst.op == Op::Const {
        return Some(Operand::Constant(inst.imm));
    }
    let is_uniform = inst.op == Op::Load && Some(inst.memory()) == module.interface.uniform_memory;
    let word = function.constant(inst.operands[0]).filter(|_| is_uniform)?;
    let uniforms = &module.interface.uniforms;
    let after = uniforms.partition_point(|uniform| uniform.field.offset <= word);
    let field = &uniforms[..after].last()?.field;
    let component = field.words().position(|own| own == word)?;
    Some(Operand::Slot(field.name.clone(), component as u32))
}

/// Where each value is kept.
pub(crate) struct Names {
    operands: Table<Value, Option<Operand>>,
    sizes: FxHashMap<String, u32>,
    /// A temporary that no value has.
    pub spare: Operand,
}

impl Names {
    pub fn new(module: &Module, timeline: &Timeline, values: usize) -> Self {
        let slots = &module.debug.slots;
        let tags = spread_tags(module.entry(), timeline, values);
        // Variables of one name share slots, which are told apart only where that is needed.
        let mut classes = FxHashMap::default();
        let mut class_of = |slot: usize| {
            let next = classes.len() + 1;
            *classes
                .entry((&slots[slot].name, slots[slot].component))
                .or_insert(next)
        };
        let classes: Table<Value, usize> =
            tags.iter().map(|t| t.map_or(0, &mut class_of)).collect();
        let count = classes.iter().max().map_or(1, |last| last + 1);
        let assignment = timeline.assign(count, |value| classes[value]);

        let fields = module
            .interface
            .uniforms
            .iter()
            .map(|uniform| &uniform.field);
        let uniforms: FxHashMap<_, _> =
            fields.map(|f| (f.name.clone(), f.scalar_count())).collect();
        let mut sizes = uniforms.clone();
        let operand = |value: Value| {
            let Some(number) = assignment.numbers[value] else {
                return immediate(module, value);
            };
            let Some(slot) = tags[value].map(|slot| &slots[slot]) else {
                return Some(Operand::Slot(TEMPORARY.to_owned(), number));
            };
            let name = numbered(
                &slot.name,
                number + u32::from(uniforms.contains_key(&slot.name)),
            );
            sizes.insert(name.clone(), (slot.columns * slot.rows).into());
            Some(Operand::Slot(name, slot.component.into()))
        };
        Self {
            operands: tags.ids().map(operand).collect(),
            sizes,
            spare: Operand::Slot(TEMPORARY.to_owned(), assignment.counts[0]),
        }
    }

    pub fn operand(&self, value: Value) -> &Operand {
        let operand = self.operands[value].as_ref();
        operand.expect("a value is defined before a stage names it")
    }

    pub fn size(&self, name: &str) -> u32 {
        self.sizes.get(name).copied().unwrap_or(0)
    }
}

/// Each value's trace slot. A construct's results take those of what flows in or out.
fn spread_tags(
    function: &Function,
    timeline: &Timeline,
    values: usize,
) -> Table<Value, Option<usize>> {
    let mut tags = Table::filled(None, values);
    for (value, inst) in function.insts.entries() {
        let tag = (inst.span.start as usize).checked_sub(1);
        let is_own = match inst.op {
            Op::Param => function.params.contains(&value),
            op => op != Op::Const,
        };
        tags[value] = tag.filter(|_| is_own);
    }
    for value in function.insts.ids().rev().chain(function.insts.ids()) {
        if function.insts[value].op == Op::Param && tags[value].is_none() {
            tags[value] = timeline.partners(value).find_map(|other| tags[other]);
        }
    }
    tags
}
