//! Makes a shader draw one of its variables in place of its colour.
//!
//! Each write to the variable also goes to a copy, which is kept aside whenever the chosen line
//! runs. So a pixel shows the value just after the last time that it ran that line.

use std::collections::BTreeSet;

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{
    Builder, Callee, DebugInfo, Function, FunctionId, MemoryId, Module, Node, Op, Output, Region,
    Type, Value,
};

use super::editor::{self, Insts, Shorthand, call};
use crate::variable::{extent, root_name};

const COMPONENT_SETS: [&str; 3] = ["xyzw", "rgba", "stpq"];

const NAN_COLOR: [f32; 4] = [1.0, 0.0, 1.0, 1.0];

/// A variable, and the line after which to look at it.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// From 1.
    pub line: u32,
    /// A scalar or a vector, such as `d`, `hit.normal`, `m[1]` or `color.zw`.
    pub path: &'a str,
    /// The values that are drawn as black and as white. With these, a NaN is drawn magenta.
    pub range: Option<[f32; 2]>,
}

/// A scalar is drawn grey. A vector fills red, green, blue and alpha as far as it reaches. A pixel
/// that never runs the line is transparent.
pub fn show(marked: &Module, place: Place) -> Result<Module, String> {
    let (info, line) = (&marked.debug, place.line);
    let candidates = variables_at(marked, line)?;
    let name = place.path.split(['.', '[']).next().unwrap_or_default();
    let named = |&first: &usize| root_name(&info.slots[first]);
    let Some(&first) = candidates.iter().rfind(|first| named(first) == name) else {
        let known = BTreeSet::from_iter(candidates.iter().map(named));
        let known = Vec::from_iter(known).join(", ");
        return Err(format!(
            "there is no variable `{name}` on line {line}; there are: {known}"
        ));
    };
    let slots = pick_slots(info, first, place.path)?;

    let mut module = marked.clone();
    let own_functions = module.functions.len();
    let copy = editor::add_variable(&mut module, "copy", slots.len() as u32);
    let color = editor::add_variable(&mut module, "shown", 4);
    let kind = info.slots[slots[0]].kind;
    let watcher = Watcher {
        line,
        variable: extent(&info.slots, first),
        write: module.functions.push(write_function(&slots, copy)),
        keep: (module.functions).push(keep_function(
            kind,
            slots.len() as u32,
            place.range,
            copy,
            color,
        )),
    };
    for function in module.functions.iter_mut().take(own_functions) {
        // A parameter is written ahead of any line marker.
        let is_on_line = info.slots[first].line == line;
        watcher.region(&mut function.body, &mut function.insts, is_on_line, false);
    }

    let mut code = Builder::new("show");
    let args: Vec<_> = (module.inputs.iter().map(|_| code.param(Type::Word))).collect();
    code.call(
        Callee::Function(module.entry),
        &args,
        &module.entry().results,
    );
    let channels = [0, 1, 2, 3].map(|channel| code.load_at(color, channel));
    module.entry = module.functions.push(code.finish(&channels));
    module.outputs = (0..4).map(Output::Color).collect();
    module.interface.outputs.clear();
    Ok(module)
}

/// The first slots of the variables that can be seen on a line, the innermost last.
fn variables_at(module: &Module, line: u32) -> Result<Vec<usize>, String> {
    let mut survey = Survey {
        info: &module.debug,
        line,
        lines: BTreeSet::new(),
        found: Vec::new(),
    };
    let mut globals = Vec::new();
    for function in module.functions.iter() {
        let (mut scopes, mut is_users) = (vec![Vec::new()], false);
        function.walk_insts(|_, inst| is_users |= inst.op == Op::TraceEnter);
        survey.region(function, &function.body, &mut scopes, false);
        let outermost = scopes.swap_remove(0);
        let is_here = |&first: &usize| module.debug.slots[first].line == line;
        match is_users {
            true => survey.found.extend(outermost.into_iter().filter(is_here)),
            false => globals.extend(outermost),
        }
    }
    if !survey.lines.contains(&line) && survey.found.is_empty() {
        let nearest = [
            survey.lines.range(..line).next_back(),
            survey.lines.range(line..).next(),
        ];
        let nearest = nearest
            .into_iter()
            .flatten()
            .map(|line| format!("line {line}"));
        return Err(format!(
            "no statement that can run starts on line {line}; try {}",
            Vec::from_iter(nearest).join(" or ")
        ));
    }
    globals.extend(survey.found);
    Ok(globals)
}

struct Survey<'a> {
    info: &'a DebugInfo,
    line: u32,
    /// The lines that have a statement.
    lines: BTreeSet<u32>,
    found: Vec<usize>,
}

impl Survey<'_> {
    /// A variable is in the scope that first writes it, since its declaration does.
    fn region(
        &mut self,
        function: &Function,
        region: &Region,
        scopes: &mut Vec<Vec<usize>>,
        mut is_on_line: bool,
    ) {
        for node in &region.nodes {
            let Node::Inst(value) = node else {
                for inner in node.regions() {
                    self.region(function, inner, &mut scopes.clone(), is_on_line);
                }
                continue;
            };
            let inst = &function.insts[*value];
            match inst.op {
                Op::TraceLine => {
                    self.lines.insert(inst.imm);
                    is_on_line = inst.imm == self.line;
                    (self.found).extend(scopes.iter().flatten().filter(|_| is_on_line));
                }
                Op::TraceScope if inst.imm == 1 => scopes.push(Vec::new()),
                Op::TraceScope => scopes.truncate(scopes.len().saturating_sub(1).max(1)),
                Op::TraceWrite => {
                    let slot = &self.info.slots[inst.imm as usize];
                    let first = (inst.imm - slot.place) as usize;
                    let is_known = scopes.iter().any(|scope| scope.contains(&first));
                    if !is_known && !slot.is_return_value {
                        scopes.last_mut().expect("one stays").push(first);
                        self.found.extend(is_on_line.then_some(first));
                    }
                }
                _ => {}
            }
        }
    }
}

/// The one to four slots that a path names within a variable.
fn pick_slots(info: &DebugInfo, first: usize, path: &str) -> Result<Vec<usize>, String> {
    let variable = extent(&info.slots, first);
    let leaf = variable.clone().find_map(|index| {
        let rest = path.strip_prefix(&info.slots[index].name)?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then_some((index, rest))
    });
    let Some((mut start, mut rest)) = leaf else {
        let example = &info.slots[variable.start].name;
        return Err(format!(
            "`{path}` is not a scalar or a vector; name one, such as `{example}`"
        ));
    };
    let slot = &info.slots[start];
    let mut len = usize::from(slot.columns);
    if slot.rows > 1 {
        let column = index_at_start(rest).filter(|&(column, _)| column < len);
        let example = || format!("name a column of the matrix, such as `{}[0]`", slot.name);
        let (column, after) = column.ok_or_else(example)?;
        len = slot.rows.into();
        (start, rest) = (start + column * len, after);
    }
    let component = |letter| COMPONENT_SETS.iter().find_map(|set| set.find(letter));
    let components = match (rest.strip_prefix('.'), index_at_start(rest)) {
        _ if rest.is_empty() => Some((0..len).collect()),
        (Some(letters), _) => letters.chars().map(component).collect(),
        (_, Some((index, ""))) => Some(vec![index]),
        _ => None,
    };
    let fits = |all: &Vec<usize>| (1..=4).contains(&all.len()) && all.iter().all(|&at| at < len);
    let components = components.filter(fits);
    let components = components.ok_or_else(|| format!("`{}` has no part `{rest}`", slot.name))?;
    Ok(components.into_iter().map(|at| start + at).collect())
}

/// Reads `[N]`, and gives what follows it too.
fn index_at_start(text: &str) -> Option<(usize, &str)> {
    let (index, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((index.parse().ok()?, rest))
}

/// It takes the two terms of a slot's number, and the slot's new bits.
fn write_function(slots: &[usize], copy: MemoryId) -> Function {
    let mut code = Builder::new("copy");
    let [base, offset, bits] = [(); 3].map(|()| code.param(Type::Word));
    let written = code.op(Op::IAdd, &[base, offset]);
    for (index, &slot) in (0..).zip(slots) {
        let (is_this, old) = (
            code.with(Op::IEq, written, slot as u32),
            code.load_at(copy, index),
        );
        let new = code.op(Op::Select, &[is_this, bits, old]);
        code.store_at(copy, index, new);
    }
    code.finish(&[])
}

fn keep_function(
    kind: ScalarKind,
    len: u32,
    range: Option<[f32; 2]>,
    copy: MemoryId,
    color: MemoryId,
) -> Function {
    let mut code = Builder::new("keep");
    let (mut channels, mut has_nan) = (Vec::new(), code.bool(false));
    for channel in 0..4 {
        let component = if len == 1 && channel < 3 { 0 } else { channel };
        let value: Value = match (component < len).then(|| code.load_at(copy, component)) {
            None => code.float(if channel == 3 { 1.0 } else { 0.0 }),
            Some(bits) => match kind {
                ScalarKind::Float => bits,
                ScalarKind::Int => code.op(Op::SToF, &[bits]),
                ScalarKind::Uint => code.op(Op::UToF, &[bits]),
                ScalarKind::Bool => code.with(Op::And, bits, 1f32.to_bits()),
            },
        };
        let is_nan = code.op(Op::FNe, &[value, value]);
        has_nan = code.op(Op::BOr, &[has_nan, is_nan]);
        channels.push(match range {
            None | Some([0.0, 1.0]) => value,
            // Alpha would hide what the other channels show.
            Some(_) if channel == 3 => code.float(1.0),
            Some(_) if component >= len => value,
            Some([low, high]) => {
                let above = code.with(Op::FSub, value, low.to_bits());
                code.with(Op::FDiv, above, (high - low).to_bits())
            }
        });
    }
    for ((channel, mut value), mark) in (0..).zip(channels).zip(NAN_COLOR) {
        if range.is_some() {
            let mark = code.float(mark);
            value = code.op(Op::Select, &[has_nan, mark, value]);
        }
        code.store_at(color, channel, value);
    }
    code.finish(&[])
}

struct Watcher {
    line: u32,
    variable: std::ops::Range<usize>,
    write: FunctionId,
    keep: FunctionId,
}

impl Watcher {
    /// Says whether the region ends on the chosen line. `has_begun`: a line marker has been met.
    fn region(
        &self,
        region: &mut Region,
        insts: &mut Insts,
        mut is_on_line: bool,
        mut has_begun: bool,
    ) -> bool {
        for mut node in std::mem::take(&mut region.nodes) {
            let mut keeps = has_begun && is_on_line && matches!(node, Node::Call(_));
            let entered = is_on_line;
            for inner in node.regions_mut() {
                is_on_line &= self.region(inner, insts, entered, has_begun);
            }
            let out = &mut region.nodes;
            match node {
                Node::Inst(value) if insts[value].op.is_trace() => {
                    let inst = insts[value];
                    if inst.op == Op::TraceLine {
                        (is_on_line, has_begun) = (inst.imm == self.line, true);
                        keeps = is_on_line;
                    } else if inst.op == Op::TraceWrite
                        && self.variable.contains(&(inst.imm as usize))
                    {
                        let base = editor::constant(insts, Type::Word, inst.imm);
                        let bits = editor::as_word(insts, inst.operands[1], out);
                        out.push(call(self.write, &[base, inst.operands[0], bits], &[]));
                        keeps = is_on_line;
                    }
                }
                _ => out.push(node),
            }
            out.extend(keeps.then(|| call(self.keep, &[], &[])));
        }
        is_on_line
    }
}
