//! Buffers and shared memory, used only in ways that cannot race.

use crate::scope::{Access, Writer};
use crate::tree::{Node, parts};
use crate::types::{FLOAT, Kind, Type, UINT};
use crate::{LEAD, MAX_INVOCATIONS};

/// The words that each buffer of an exact shader has, and the most invocations that run it.
const EXACT_WORDS: u32 = 1024;
const EXACT_INVOCATIONS: u32 = 128;

const BUFFERS: &str = "\
    layout(std430, binding = 0) readonly buffer Words { uint words[]; };
    layout(std430, binding = 1) readonly buffer Numbers { float numbers[]; };
    layout(std430, binding = 2) readonly buffer Vectors { vec4 vectors[]; };
    layout(std430, binding = 3) buffer Owned { uint owned[]; };
    layout(std430, binding = 4) buffer Common { uint tallies[]; };
";

const ALIASES: &str = "\
layout(std430, binding = 3) buffer Twin { uint twin[]; };
layout(std430, binding = 3) readonly buffer Mirror { uint mirror[]; };
layout(std430, binding = 4) buffer AlsoCommon { uint also_tallies[]; };
layout(std430, binding = 5) buffer Wider { uint wider[]; };
";

/// The atomics whose order does not matter among their own kind.
const COMMUTING: [&str; 6] = ["Add", "Min", "Max", "And", "Or", "Xor"];

impl Writer {
    /// Declares the buffers, and chooses how `owned` is dealt out to the invocations.
    pub(crate) fn buffers(&mut self) -> Node {
        let invocations = match self.options.exact {
            true => EXACT_INVOCATIONS,
            false => MAX_INVOCATIONS,
        };
        let count = self.pick(&[1, 2, 3, 4, 8]);
        let index = match self.below(6) {
            0 | 1 => format!("slot * {invocations}u + id"),
            2 => format!("(id ^ 5u) * {count}u + slot"),
            3 if !self.options.exact => format!("id * {count}u + slot - 9u"),
            _ => format!("id * {count}u + slot"),
        };
        self.own_words = (count, index);
        let aliases = if self.options.aliases { ALIASES } else { "" };
        format!("{BUFFERS}{aliases}").into()
    }

    /// One of several ways to reach the same words, or the first if there are no aliases.
    fn alias<'a>(&mut self, ways: &[&'a str]) -> &'a str {
        match self.options.aliases {
            true => self.pick(ways),
            false => ways[0],
        }
    }

    /// A word that no other invocation touches.
    pub(crate) fn own_word(&mut self, is_first: bool) -> Node {
        let wider = format!("wider[{LEAD}u + ");
        // Half of the shaders have only aliases that match whole.
        let ways = ["owned[", "twin[", &wider];
        let array = self.alias(&ways[..2 + self.own_words.0 as usize % 2]);
        self.own_word_in(array, is_first)
    }

    fn own_word_in(&mut self, array: &str, is_first: bool) -> Node {
        let (count, index) = self.own_words.clone();
        let (before, after) = index.split_once("slot").expect("an index has a slot");
        let slot = match self.percent(70) {
            _ if is_first => parts!["0u"],
            true => parts![format!("{}u", self.below(count))],
            false => parts!["(", self.expression(UINT, 1), format!(" % {count}u)")],
        };
        Node::Group(parts![array, before, Node::Group(slot), after, "]"])
    }

    /// An index of any of the patterns that back ends tell apart. It may be out of range, unless
    /// the shader is exact.
    fn buffer_index(&mut self, depth: u32, len: u32) -> Node {
        let (step, offset) = (self.pick(&[1, 1, 1, 2, 3, 4, 9]), self.below(40));
        let index = match self.below(8) {
            _ if self.wants_uniform => parts![self.expression(UINT, depth), " % 300u"],
            0 => parts![self.uniform_expression(UINT, depth), " % 300u"],
            1 => parts![format!("id * {step}u + {offset}u")],
            2 => parts![format!("id * {step}u - {offset}u")],
            3 => parts!["id + ", self.uniform_expression(UINT, depth)],
            4 => parts!["id + (", self.expression(UINT, depth), " & 7u)"],
            5 => parts![format!("{offset}u + 99u - id / {step}u")],
            6 => parts![self.expression(UINT, depth), " % 300u"],
            _ => parts![self.expression(UINT, depth), " + (keys.x & 1u)"],
        };
        Node::Group(match self.options.exact {
            true => parts!["(", Node::Group(index), format!(") % {len}u")],
            false => index,
        })
    }

    pub(crate) fn load(&mut self, ty: Type, depth: u32) -> Vec<Node> {
        let depth = depth.min(1);
        let load = match ty.kind {
            Kind::Float if ty.width > 1 || self.percent(30) => {
                let swizzle = &"wxzy"[..ty.width as usize];
                let index = self.buffer_index(depth, EXACT_WORDS / 4);
                parts!["vectors[", index, format!("].{swizzle}")]
            }
            Kind::Float => parts!["numbers[", self.buffer_index(depth, EXACT_WORDS), "]"],
            _ if !self.wants_uniform && self.percent(30) => {
                let word = match self.options.aliases && self.percent(40) {
                    true => self.own_word_in("mirror[", false),
                    false => self.own_word(false),
                };
                parts![format!("{ty}("), word, ")"]
            }
            _ => parts![
                format!("{ty}(words["),
                self.buffer_index(depth, EXACT_WORDS),
                "])"
            ],
        };
        self.tamed(ty, load)
    }

    pub(crate) fn write_to_buffer(&mut self) -> Vec<Node> {
        let value = self.expression(UINT, 2);
        match self.below(8) {
            // Each kind of atomic has its own four tallies, which nothing reads.
            0 | 1 => {
                let kind = self.below(COMMUTING.len() as u32);
                let start = format!(
                    "atomic{}({}[{}u + ",
                    COMMUTING[kind as usize],
                    self.alias(&["tallies", "also_tallies"]),
                    4 * kind
                );
                parts![start, self.expression(UINT, 0), " % 4u], ", value, ");\n"]
            }
            // Past the tallies, every store is of the same value.
            2 => {
                let index = self.buffer_index(1, EXACT_WORDS);
                parts!["tallies[max(", index, ", 24u)] = 1234567u;\n"]
            }
            3 => {
                let kind = self.pick(&["Add", "Max", "Xor", "Exchange"]);
                parts![
                    format!("see(atomic{kind}("),
                    self.own_word(false),
                    ", ",
                    value,
                    "));\n"
                ]
            }
            4 => {
                let (word, expected) = (self.own_word(false), self.expression(UINT, 0));
                parts![
                    "see(atomicCompSwap(",
                    word,
                    ", ",
                    expected,
                    ", ",
                    value,
                    "));\n"
                ]
            }
            _ => parts![self.own_word(false), " = ", value, ";\n"],
        }
    }

    fn group_size(&self) -> u32 {
        self.local_size.iter().product()
    }

    /// The declarations of shared memory, and the statements that give it its first values.
    pub(crate) fn shared_memory(&mut self) -> [Node; 2] {
        let len = self.group_size();
        self.declare("shared_words", UINT, Some(len), Access::ReadOnly);
        self.declare("shared_numbers", FLOAT, Some(len), Access::ReadOnly);
        let declarations = format!(
            "shared uint shared_words[{len}];
            shared float shared_numbers[{len}];\n"
        );
        let fill = "shared_words[gl_LocalInvocationIndex] = id;
            shared_numbers[gl_LocalInvocationIndex] = float(id);
            barrier();\n";
        let is_needed = self.options.exact || self.percent(50);
        [
            declarations.into(),
            if is_needed { fill } else { "" }.into(),
        ]
    }

    /// Writes shared memory between two barriers. It may be read anywhere else.
    pub(crate) fn exchange(&mut self) -> Vec<Node> {
        let (len, name) = (self.group_size(), self.new_name("x"));
        let (array, ty) = self.pick(&[("shared_words", UINT), ("shared_numbers", FLOAT)]);
        let (value, condition) = (self.value(ty, 2), self.condition());
        let own = "gl_LocalInvocationIndex";
        let write = match self.below(5) {
            0 | 1 if ty == UINT => {
                let kind = self.pick(&COMMUTING);
                format!("atomic{kind}({array}[{name} % {}u], {name})", len.min(5))
            }
            0 => format!("{array}[{}u - {own}] = {name}", len - 1),
            2 => format!("{array}[({own} + 3u) % {len}u] = {name}"),
            _ => format!("{array}[{own}] = {name}"),
        };
        let neighbour = format!("{array}[({own} + {}u) % {len}u]", self.below(len));
        self.declare(&name, ty, None, Access::Writable);
        parts![
            format!("{ty} {name} = "),
            value,
            format!(";\nbool writes_{name} = "),
            condition,
            format!(
                ";
                barrier();
                if (writes_{name}) {write};
                barrier();
                {name} = {neighbour};\n"
            ),
        ]
    }
}
