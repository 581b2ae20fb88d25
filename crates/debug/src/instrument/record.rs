//! Records the events of one invocation.
//!
//! Every invocation runs the same code, and a trace mask that is set in only one lets it store.

use shadelane_ir::{
    Block, Builder, DebugInfo, Exit, Function, FunctionId, If, Label, MemoryId, Module, Node, Op,
    Region, Type,
};

use super::editor::{self, Shorthand, call, constant};
use crate::{Event, MAX_EVENTS, Trace, TraceError};

/// The block starts with the chosen invocation's x, y and z, and then the count of events.
const COUNT: u32 = 3;
/// Each event is two words: its first number above its kind, and its second number.
const EVENTS: u32 = 4;
const KIND_BITS: u32 = 3;
/// A kind that Skia's format lacks.
const DISCARD: u32 = 7;

/// Makes a module record a trace, and reads that trace.
pub struct Recorder;

impl Recorder {
    /// The module that records one invocation's events.
    pub fn instrument(marked: &Module) -> Module {
        let mut module = marked.clone();
        let own_functions = module.functions.len();
        let block = editor::add_block(&mut module);
        let mask = editor::add_variable(&mut module, "trace mask", 1);
        let record = module.functions.push(record_function(block, mask));
        let is_full = module.functions.push(is_full_function(block));
        for function in module.functions.iter_mut().take(own_functions) {
            editor::rewrite(function, |insts, node, out| {
                let Node::Inst(value) = node else {
                    return out.push(node);
                };
                let inst = insts[value];
                if let Some(head) = head(inst.op, inst.imm) {
                    let [head, zero] = [head, 0].map(|bits| constant(insts, Type::Word, bits));
                    let args = match *inst.args() {
                        [at, value] => [head, at, editor::as_word(insts, value, out)],
                        _ => [head, zero, zero],
                    };
                    out.push(call(record, &args, &[]));
                }
                out.extend((!inst.op.is_trace()).then_some(node));
            });
            return_when_full(function, is_full);
        }
        editor::at_start(&mut module, editor::Role::Root, |code, id| {
            let mut is_chosen = code.word(1);
            for (axis, coordinate) in (0..).zip(id) {
                let (chosen, zero) = (code.load_at(block, axis), code.word(0));
                let is_same = code.op(Op::IEq, &[coordinate, chosen]);
                is_chosen = code.op(Op::Select, &[is_same, is_chosen, zero]);
            }
            code.store_at(mask, 0, is_chosen);
        });
        module
    }

    /// The words to bind, to trace the invocation `id`. The system supplies them as they are used.
    pub fn block(id: [u32; 3]) -> Vec<u32> {
        let mut words = vec![0; EVENTS as usize + 2 * MAX_EVENTS];
        words[..id.len()].copy_from_slice(&id);
        words
    }

    /// The trace in a block that a run has filled.
    pub fn read(info: &DebugInfo, block: &[u32], source: Vec<String>) -> Result<Trace, TraceError> {
        let (records, _) = block[EVENTS as usize..].as_chunks();
        let records = records.get(..block[COUNT as usize] as usize);
        let mut trace = Trace {
            source,
            files: Vec::new(),
            slots: info.slots.clone(),
            functions: info.functions.clone(),
            events: Vec::new(),
            discard: None,
        };
        for &[head, second] in records.ok_or(TraceError::TooLong)? {
            let (kind, first) = (head % (1 << KIND_BITS), head as i32 >> KIND_BITS);
            match Event::from_numbers([kind as i32, first, second as i32]) {
                Some(event) => trace.events.push(event),
                None => {
                    trace.discard = Some(trace.events.len());
                    close(&mut trace.events);
                }
            }
        }
        match trace.events.len() {
            ..=MAX_EVENTS => Ok(trace),
            _ => Err(TraceError::TooLong),
        }
    }
}

/// The first word of the event that an op stands for.
fn head(op: Op, imm: u32) -> Option<u32> {
    let event = match op {
        Op::TraceLine => Event::Line(imm),
        Op::TraceWrite => Event::Write { slot: imm, bits: 0 },
        Op::TraceEnter => Event::Enter(imm),
        Op::TraceExit => Event::Exit(imm),
        Op::TraceScope => Event::Scope(imm as i32),
        Op::Discard => return Some(DISCARD),
        _ => return None,
    };
    let [kind, first, _] = event.numbers();
    Some((first << KIND_BITS | kind) as u32)
}

/// It takes an event's first word, what to add to its first number, and its second number.
fn record_function(block: MemoryId, mask: MemoryId) -> Function {
    let mut code = Builder::new("record");
    let [head, offset, second] = [(); 3].map(|()| code.param(Type::Word));
    let mask = code.load_at(mask, 0);
    let is_chosen = code.with(Op::INe, mask, 0);
    code.when(is_chosen, |code| {
        let offset = code.with(Op::Shl, offset, KIND_BITS);
        let head = code.op(Op::IAdd, &[head, offset]);
        let count = code.load_at(block, COUNT);
        let words = code.with(Op::Shl, count, 1);
        let start = code.with(Op::IAdd, words, EVENTS);
        code.store_all(block, start, &[head, second]);
        let count = code.with(Op::IAdd, count, 1);
        code.store_at(block, COUNT, count);
    });
    code.finish(&[])
}

fn is_full_function(block: MemoryId) -> Function {
    let mut code = Builder::new("is_full");
    let (limit, count) = (code.word(MAX_EVENTS as u32), code.load_at(block, COUNT));
    let is_full = code.op(Op::ULt, &[limit, count]);
    code.finish(&[is_full])
}

/// Makes a function return from any loop once the trace is too long, so that an endless one is
/// refused at once.
fn return_when_full(function: &mut Function, is_full: FunctionId) {
    let Function { insts, body, .. } = function;
    let label = Label(function.label_count);
    function.label_count += 1;
    let types = function.results.iter();
    let (zeros, results): (Vec<_>, Vec<_>) = types
        .map(|&ty| (constant(insts, ty, 0), editor::placeholder(insts, ty)))
        .unzip();
    let mut has_loop = false;
    body.walk_mut(&mut |node| {
        let Node::Loop(node) = node else { return };
        has_loop = true;
        let condition = editor::placeholder(insts, Type::Bool);
        let test = Node::If(Box::new(If {
            condition,
            then: Region {
                nodes: Vec::new(),
                exit: Exit::Break(label, zeros.clone()),
            },
            otherwise: Region::default(),
            results: Vec::new(),
        }));
        let nodes = [call(is_full, &[], &[condition]), test];
        node.body.nodes.splice(..0, nodes);
    });
    if has_loop {
        let block = Block {
            label,
            body: std::mem::take(body),
            results: results.clone(),
        };
        body.nodes.push(Node::Block(Box::new(block)));
        body.exit = Exit::Yield(results);
    }
}

/// Ends the scopes and calls that a `discard` left open.
fn close(events: &mut Vec<Event>) {
    let mut open = Vec::new();
    for event in events.iter() {
        match *event {
            Event::Enter(function) => open.push(Event::Exit(function)),
            Event::Scope(1..) => open.push(Event::Scope(-1)),
            Event::Exit(_) | Event::Scope(_) => drop(open.pop()),
            Event::Line(_) | Event::Write { .. } => {}
        }
    }
    events.extend(open.into_iter().rev());
}
