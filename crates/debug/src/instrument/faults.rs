//! Finds, in one run of a whole picture or dispatch, the expressions that went wrong.
//!
//! A *counter* stands for one problem at one site. An invocation adds to it once, and logs its
//! operands if it is the lowest so far. So the example does not depend on which thread came first.

use std::collections::BTreeMap;

use shadelane_ir::{
    AtomicOp, Builder, DebugInfo, Function, FunctionId, MemoryId, Module, Node, Op, Site, SiteKind,
    Span, Stage, Type, Value,
};

use super::editor::{self, Role, Shorthand, call};
use super::outputs::{Flags, outputs};
use super::rules::{Problem, Tester, problems};
use crate::variable::value_text;

/// The block starts with the width and height of the grid of invocations.
const HEADER: u32 = 2;
/// A counter's words: its hits, the complement of the lowest hit's number, and the log's length.
/// The log follows. Each record is an invocation's x, y and z, and then the site's values.
const HITS: u32 = 0;
const LOWEST: u32 = 1;
const LOGGED: u32 = 2;
const LOG: u32 = 3;
const ID_WORDS: usize = 3;
/// All the logs together have about this many words, and each at most `MAX_RECORDS` records.
const LOG_WORDS: usize = 1 << 23;
const MAX_RECORDS: usize = 1 << 13;
/// The bits that an invocation keeps for each site, to remember the problems that it has counted.
const SEEN_BITS: u32 = 4;

/// The layout of the block in which a module reports its faults.
pub struct FaultFinder {
    checks: Vec<Check>,
    /// The length of each log.
    records: u32,
    /// The length of the block.
    words: u32,
}

/// The counters of one site.
struct Check {
    number: u32,
    site: Site,
    problems: Vec<Problem>,
    start: u32,
}

/// One problem at one place in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// Where the expression is.
    pub span: Span,
    /// What went wrong.
    pub problem: Problem,
    /// How many invocations met it.
    pub count: u64,
    /// One of them, in the shader's own coordinates, and its values the first time.
    pub example: [u32; 3],
    /// The example's operands, as text.
    pub operands: Vec<String>,
    /// What the expression gave it.
    pub result: Option<String>,
}

impl Check {
    fn record_words(&self) -> usize {
        let types = self.site.operands.iter().chain(&self.site.result);
        ID_WORDS + types.map(|ty| ty.scalars()).sum::<usize>()
    }

    fn counter_words(&self, records: u32) -> u32 {
        LOG + records * self.record_words() as u32
    }
}

impl FaultFinder {
    /// Also gives the module that reports.
    pub fn new(marked: &Module, role: Role) -> (Self, Module) {
        Self::with_logs_of(MAX_RECORDS, marked, role)
    }

    /// With short logs the block is small, but the examples may depend on the threads.
    pub fn with_logs_of(most_records: usize, marked: &Module, role: Role) -> (Self, Module) {
        let sites = (0..).zip(&marked.debug.sites);
        let checks = sites.map(|(number, site)| Check {
            number,
            site: site.clone(),
            problems: problems(site),
            start: 0,
        });
        let mut checks: Vec<_> = checks.filter(|check| !check.problems.is_empty()).collect();
        let words = checks.iter().map(|c| c.problems.len() * c.record_words());
        let records = (LOG_WORDS / words.sum::<usize>().max(1)).clamp(1, most_records) as u32;
        let mut next = HEADER;
        for check in &mut checks {
            check.start = next;
            next += check.problems.len() as u32 * check.counter_words(records);
        }
        let finder = Self {
            checks,
            records,
            words: next,
        };
        let mut module = marked.clone();
        finder.instrument(&mut module, &marked.debug, role);
        (finder, module)
    }

    fn instrument(&self, module: &mut Module, info: &DebugInfo, role: Role) {
        let own_functions = module.functions.len();
        let seen_words = (self.checks.len() as u32 * SEEN_BITS).div_ceil(u32::BITS);
        let memories = Memories {
            block: editor::add_block(module),
            id: editor::add_variable(module, "id", ID_WORDS as u32 + 1),
            seen: editor::add_variable(module, "seen", seen_words),
        };
        let outputs = outputs(module, info);
        let is_glsl = matches!(
            module.stage,
            Stage::Vertex | Stage::Fragment | Stage::Compute { .. }
        );
        let count_event = (role == Role::Timed).then(|| {
            let mut code = Builder::new("count_event");
            let count = code.load_at(memories.id, 2);
            let count = code.with(Op::IAdd, count, 1);
            code.store_at(memories.id, 2, count);
            module.functions.push(code.finish(&[]))
        });
        let mut functions: BTreeMap<u32, FunctionId> = BTreeMap::new();
        for (index, check) in (0..).zip(&self.checks) {
            let function = self.check_function(index, check, memories, is_glsl);
            functions.insert(check.number, module.functions.push(function));
        }
        for function in module.functions.iter_mut().take(own_functions) {
            let mut values = Vec::new();
            editor::rewrite(function, |insts, node, out| {
                let inst = match node {
                    Node::Inst(value) if insts[value].op.is_trace() => insts[value],
                    _ => return out.push(node),
                };
                out.extend(
                    count_event
                        .filter(|_| is_event(inst.op))
                        .map(|count| call(count, &[], &[])),
                );
                let mut flags = Flags { insts, out };
                match inst.op {
                    Op::TraceValue => values.push(editor::as_word(insts, inst.operands[0], out)),
                    Op::TraceWrite => {
                        let latest = outputs.range(..=inst.imm).next_back();
                        if let Some((first, &output)) = latest {
                            flags.written(output, inst.imm - first);
                        }
                    }
                    Op::TraceSite => {
                        match info.sites[inst.imm as usize].kind {
                            SiteKind::OutputBegins(first) => flags.begin(outputs[&first]),
                            SiteKind::OutputEnds(first) => values.push(flags.load(outputs[&first])),
                            SiteKind::Read {
                                first,
                                scalars,
                                is_aggregate,
                            } => values.push(flags.unset_among(
                                outputs.get(&first).copied(),
                                scalars,
                                is_aggregate,
                            )),
                            _ => {}
                        }
                        let check = functions.get(&inst.imm);
                        out.extend(check.map(|&check| call(check, &values, &[])));
                        values.clear();
                    }
                    _ => {}
                }
            });
        }
        editor::at_start(module, role, |code, id| {
            let number = [1, 0].into_iter().fold(id[2], |outer, axis| {
                let side = code.load_at(memories.block, axis);
                let start = code.op(Op::IMul, &[outer, side]);
                code.op(Op::IAdd, &[start, id[axis as usize]])
            });
            for (index, value) in (0..).zip(id.into_iter().chain([number])) {
                code.store_at(memories.id, index, value);
            }
        });
    }

    /// It takes the site's values, and counts the first of its problems that they have.
    fn check_function(
        &self,
        index: u32,
        check: &Check,
        memories: Memories,
        is_glsl: bool,
    ) -> Function {
        let mut code = Builder::new("check");
        let count = (check.record_words() - ID_WORDS).max(1);
        let values: Vec<_> = (0..count).map(|_| code.param(Type::Word)).collect();
        let mut tester = Tester::new(&mut code, &check.site, &values, is_glsl);
        let tests: Vec<_> = check.problems.iter().map(|&p| tester.has(p)).collect();
        let any = tests
            .iter()
            .copied()
            .reduce(|a, b| code.op(Op::BOr, &[a, b]));
        code.when(any.expect("a check has a problem"), |code| {
            let mut which = code.word(0);
            for (number, &holds) in tests.iter().enumerate().rev() {
                let number = code.word(number as u32);
                which = code.op(Op::Select, &[holds, number, which]);
            }
            let (word, first_bit) = (index * SEEN_BITS / u32::BITS, index * SEEN_BITS % u32::BITS);
            let (first_bit, seen) = (code.word(1 << first_bit), code.load_at(memories.seen, word));
            let bit = code.op(Op::Shl, &[first_bit, which]);
            let now_seen = code.op(Op::Or, &[seen, bit]);
            code.store_at(memories.seen, word, now_seen);
            let is_new = code.op(Op::INe, &[seen, now_seen]);
            code.when(is_new, |code| {
                let offset = code.with(Op::IMul, which, check.counter_words(self.records));
                let counter = code.with(Op::IAdd, offset, check.start);
                let values = &values[..check.record_words() - ID_WORDS];
                self.count(code, counter, values, memories);
            });
        });
        code.finish(&[])
    }

    fn count(&self, code: &mut Builder, counter: Value, values: &[Value], memories: Memories) {
        let [x, y, z, number] = [0, 1, 2, 3].map(|index| code.load_at(memories.id, index));
        let one = code.word(1);
        let update = |code: &mut Builder, op, offset, value| {
            let index = code.with(Op::IAdd, counter, offset);
            code.atomic(op, memories.block, [index, value, one])
        };
        update(code, AtomicOp::Add, HITS, one);
        let rank = code.with(Op::Xor, number, u32::MAX);
        let best = update(code, AtomicOp::UMax, LOWEST, rank);
        let is_lowest = code.op(Op::ULe, &[best, rank]);
        code.when(is_lowest, |code| {
            let ticket = update(code, AtomicOp::Add, LOGGED, one);
            let has_room = code.with(Op::ULt, ticket, self.records);
            code.when(has_room, |code| {
                let offset = code.with(Op::IMul, ticket, (ID_WORDS + values.len()) as u32);
                let log = code.with(Op::IAdd, counter, LOG);
                let start = code.op(Op::IAdd, &[log, offset]);
                code.store_all(memories.block, start, &[&[x, y, z], values].concat());
            });
        });
    }

    /// The words to bind for a grid of this width and height.
    pub fn block(&self, size: [u32; 2]) -> Vec<u32> {
        let mut words = vec![0; self.words as usize];
        words[..size.len()].copy_from_slice(&size);
        words
    }

    /// What is in a block that a run has filled, in source order.
    pub fn read(&self, block: &[u32]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for check in &self.checks {
            let words = check.counter_words(self.records) as usize;
            let counters = block[check.start as usize..].chunks(words);
            let counters = check.problems.iter().zip(counters);
            hits.extend(counters.filter_map(|(&problem, counter)| hit(check, problem, counter)));
        }
        hits.sort_by_key(|hit| (hit.span, hit.problem as u8));
        // A function that takes a sampler is lowered once for each, with sites of its own.
        hits.dedup_by(|later, first| {
            let is_same = (later.span, later.problem) == (first.span, first.problem);
            first.count = first.count.max(if is_same { later.count } else { 0 });
            is_same
        });
        hits
    }
}

/// Whether a marker is an event of a trace.
fn is_event(op: Op) -> bool {
    op.is_trace() && !matches!(op, Op::TraceValue | Op::TraceSite)
}

fn hit(check: &Check, problem: Problem, counter: &[u32]) -> Option<Hit> {
    let records = counter[LOG as usize..].chunks(check.record_words());
    let records = records.take(counter[LOGGED as usize] as usize);
    let lowest = records.min_by_key(|record| [record[2], record[1], record[0]])?;
    let (&example, mut values) = lowest.split_first_chunk()?;
    let mut text = |ty: &shadelane_ir::SiteType| {
        let bits = values.split_off(..ty.scalars()).unwrap_or_default();
        value_text(ty.kind, ty.rows, bits)
    };
    Some(Hit {
        span: check.site.span,
        problem,
        count: counter[HITS as usize].into(),
        example,
        operands: check.site.operands.iter().map(&mut text).collect(),
        result: check.site.result.as_ref().map(text),
    })
}

#[derive(Clone, Copy)]
struct Memories {
    block: MemoryId,
    /// The invocation's x, y and z, and its number in the grid.
    id: MemoryId,
    seen: MemoryId,
}
