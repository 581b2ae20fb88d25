//! Finds the counters that naga and Tint put in loops to prove that they end.
//!
//! Each is two words that count down from 2^64, so its test never holds within any time limit. Left
//! in, it would cost each iteration five instructions, and keep the loop from being unrolled.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::Instruction;
use crate::flow::Block;
use crate::usage::Survey;

/// What one word is, in terms of a counter's word 0 or 1.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    Constant(u32),
    Word(u32),
    Decremented(u32),
    /// Whether the word is 0, so that a decrement wraps it.
    Wraps(u32),
    /// That, as 1 or 0.
    Borrow(u32),
    /// The word, less the other's borrow.
    Borrowed(u32),
}

/// The deepest expression that a guard has.
const DEPTH: u32 = 8;

struct Search<'a> {
    definitions: FxHashMap<u32, &'a Instruction<'a>>,
    constant: &'a dyn Fn(u32, u32) -> Option<u32>,
}

/// The results of the `OpAll`s that test a guard. `constant` gives a component of a constant.
pub fn find(
    instructions: &[Instruction],
    blocks: &[Block],
    survey: &Survey,
    constant: &dyn Fn(u32, u32) -> Option<u32>,
) -> Vec<u32> {
    let all = || {
        blocks
            .iter()
            .flat_map(|block| &instructions[block.body.clone()])
    };
    let is_full = |id| [0, 1].map(|word| constant(id, word)) == [Some(u32::MAX); 2];
    let mut counters: Vec<u32> = Vec::new();
    for instruction in all() {
        match (instruction.op, instruction.operands) {
            (Op::Variable, &[_, id, _, value]) | (Op::Store, &[id, value, ..])
                if is_full(value) =>
            {
                counters.push(id)
            }
            _ => {}
        }
    }
    if counters.is_empty() {
        return counters;
    }
    let definitions = all()
        .filter(|own| own.op != Op::Store)
        .filter_map(|own| Some((*own.operands.get(1)?, own)));
    let search = Search {
        definitions: definitions.collect(),
        constant,
    };

    // For each counter: how many stores it has, and what each that does not start it does, with its block.
    let mut uses: FxHashMap<u32, (u32, Vec<_>)> = counters
        .iter()
        .map(|&id| (id, Default::default()))
        .collect();
    for (number, block) in blocks.iter().enumerate() {
        for instruction in &instructions[block.body.clone()] {
            let (pointer, value) = match (instruction.op, instruction.operands) {
                (Op::Variable, &[_, id, _, value]) | (Op::Store, &[id, value, ..]) => (id, value),
                _ => continue,
            };
            let Some((counter, (stores, steps))) = survey
                .root(pointer)
                .and_then(|root| Some((root, uses.get_mut(&root)?)))
            else {
                continue;
            };
            *stores += 1;
            match search.word_at(counter, pointer) {
                _ if pointer == counter && is_full(value) => {}
                Some(word) => steps.push((number, word, search.term(counter, value, 0, DEPTH))),
                None => steps.extend(
                    [0, 1].map(|word| (number, word, search.term(counter, value, word, DEPTH))),
                ),
            }
        }
    }
    uses.retain(|&counter, (stores, steps)| {
        steps.sort_by_key(|&(_, word, term)| term == Some(Term::Borrowed(word)));
        let is_plain = survey.get(counter).is_some_and(|usage| (usage.calls, usage.writes) == (0, *stores));
        is_plain && matches!(steps[..], [(first, low, a), (second, high, b)]
            if first == second && low != high && [a, b] == [Some(Term::Decremented(low)), Some(Term::Borrowed(high))])
    });

    let tests = all().filter_map(|instruction| {
        let (Op::All, &[_, id, vector]) = (instruction.op, instruction.operands) else {
            return None;
        };
        let compared = search.definitions.get(&vector)?.from(2).iter();
        let counter = compared
            .filter_map(|operand| search.definitions.get(operand)?.operands.get(2).copied())
            .find(|counter| uses.contains_key(counter))?;
        (0..2)
            .all(|word| search.term(counter, vector, word, DEPTH) == Some(Term::Wraps(word)))
            .then_some(id)
    });
    tests.collect()
}

impl Search<'_> {
    /// The word that a pointer names, if it is to one word of the counter.
    fn word_at(&self, counter: u32, pointer: u32) -> Option<u32> {
        match self
            .definitions
            .get(&pointer)
            .map(|own| (own.op, own.operands))?
        {
            (Op::AccessChain, &[_, _, base, index]) if base == counter => {
                (self.constant)(index, 0).filter(|&word| word < 2)
            }
            _ => None,
        }
    }

    fn term(&self, counter: u32, id: u32, component: u32, depth: u32) -> Option<Term> {
        use Term::*;
        if let Some(bits) = (self.constant)(id, component) {
            return Some(Constant(bits));
        }
        let (instruction, depth) = (self.definitions.get(&id)?, depth.checked_sub(1)?);
        let of = |id| self.term(counter, id, component, depth);
        Some(match (instruction.op, instruction.from(2)) {
            (Op::Load, &[pointer, ..]) if pointer == counter => Word(component),
            (Op::Load, &[pointer, ..]) => Word(self.word_at(counter, pointer)?),
            (Op::CompositeExtract, &[vector, index]) => self.term(counter, vector, index, depth)?,
            (Op::CompositeConstruct, parts @ [_, _]) => {
                self.term(counter, *parts.get(component as usize)?, 0, depth)?
            }
            (Op::ISub | Op::IEqual, &[a, b]) => match (instruction.op, of(a)?, of(b)?) {
                (Op::ISub, Word(word), Constant(1)) => Decremented(word),
                (Op::ISub, Word(word), Borrow(other)) if word != other => Borrowed(word),
                (Op::IEqual, Word(word), Constant(0))
                | (Op::IEqual, Constant(0), Word(word))
                | (Op::IEqual, Decremented(word), Constant(u32::MAX)) => Wraps(word),
                _ => return None,
            },
            (Op::Select, &[test, a, b]) => match (of(test)?, of(a)?, of(b)?) {
                (Wraps(word), Constant(1), Constant(0)) => Borrow(word),
                _ => return None,
            },
            _ => return None,
        })
    }
}

#[cfg(all(test, feature = "wgsl"))]
mod tests {
    use naga::back::spv;
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    use shadelane_front::{Options, Source};
    use shadelane_ir::Op;

    /// How many tests of both words of a counter a kernel is left with.
    fn counter_tests(body: &str) -> usize {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> sum: f32;
            @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .unwrap();
        let options = spv::Options {
            force_loop_bounding: true,
            ..Default::default()
        };
        let words = spv::write_vec(&module, &info, &options, None).unwrap();
        let source = Source::spirv("a.spv", bytemuck::cast_slice(&words));
        let module = crate::compile(&source, &Options::default()).value.unwrap();
        let mut count = 0;
        for function in module.functions.iter() {
            function.walk_insts(|_, inst| count += usize::from(inst.op == Op::BAnd));
        }
        count
    }

    #[test]
    fn nagas_guards_go_and_a_counter_that_can_run_out_stays() {
        assert_eq!(
            counter_tests("while sum < 9.0 { while sum < 5.0 { sum += 1.0; } sum *= 2.0; }"),
            0
        );
        let own = "var left = vec2(4294967295u);
            loop { if all(vec2(0u) == left) { break; } left -= vec2(1u); sum += 1.0; }";
        assert_eq!(counter_tests(own), 1);
    }
}
