//! Where each field lies in its word. The decoder and the encoder both walk these tables.

use std::ops::Range;

use super::bits::Bits;
use super::{Alu, AluOp, Control, ControlKind, Fetch, Source};

/// Moves fields between an instruction and its words, in one direction or the other.
pub(super) trait Codec {
    /// Makes `index` the word that the following fields lie in.
    fn word(&mut self, index: usize);

    fn field<T: Bits>(&mut self, bits: Range<u32>, value: &mut T);

    /// A field that not every number is valid in.
    fn choice<T>(&mut self, bits: Range<u32>, name: &str, code: u32, parse: Parse<T>) -> Option<T>;

    /// The bits of a field when decoding, without taking them; `known` when encoding.
    fn peek(&self, bits: Range<u32>, known: u32) -> u32;

    fn flag(&mut self, bit: u32, value: &mut bool) {
        self.field(bit..bit + 1, value);
    }

    fn opcode<T: Bits>(&mut self, bits: Range<u32>, name: &str, value: &mut T) {
        let parsed = self.choice(bits, name, value.to_bits(), &T::from_bits);
        *value = parsed.unwrap_or(*value);
    }

    /// Consecutive fields of one width.
    fn array<T: Bits>(&mut self, first: u32, width: u32, values: &mut [T]) {
        for (value, index) in values.iter_mut().zip(0..) {
            self.field(first + index * width..first + (index + 1) * width, value);
        }
    }
}

pub(super) type Parse<'a, T> = &'a dyn Fn(u32) -> Option<T>;

pub(super) fn control(c: &mut impl Codec, cf: &mut Control) {
    c.word(1);
    c.flag(30, &mut cf.whole_quad_mode);
    c.flag(31, &mut cf.barrier);
    let code = cf.op.to_bits();
    if c.peek(29..30, code >> 6) == 1 {
        let parse = |code: u32| Bits::from_bits(code << 3);
        cf.op = c
            .choice(26..30, "ALU clause opcode", code >> 3, &parse)
            .unwrap_or(cf.op);
        return alu_clause(c, cf);
    }
    c.opcode(23..30, "control-flow opcode", &mut cf.op);
    c.flag(21, &mut cf.end_of_program);
    c.flag(22, &mut cf.valid_pixel_mode);
    match cf.op.kind() {
        ControlKind::Export | ControlKind::Memory => export(c, cf),
        _ => flow(c, cf),
    }
}

fn alu_clause(c: &mut impl Codec, cf: &mut Control) {
    let [first, second] = &mut cf.locks;
    c.field(0..2, &mut second.mode);
    c.field(2..10, &mut first.line);
    c.field(10..18, &mut second.line);
    c.field(18..25, &mut cf.count);
    c.flag(25, &mut cf.alternate_constants);
    c.word(0);
    c.field(0..22, &mut cf.address);
    c.field(22..26, &mut first.buffer);
    c.field(26..30, &mut second.buffer);
    c.field(30..32, &mut first.mode);
}

fn flow(c: &mut impl Codec, cf: &mut Control) {
    let (mut count_low, mut count_high) = (cf.count & 7, cf.count >> 3);
    c.field(0..3, &mut cf.pop_count);
    c.field(3..8, &mut cf.constant);
    c.field(8..10, &mut cf.condition);
    c.field(10..13, &mut count_low);
    c.field(13..19, &mut cf.call_count);
    c.field(19..20, &mut count_high);
    cf.count = count_high << 3 | count_low;
    c.word(0);
    c.field(0..32, &mut cf.address);
}

fn export(c: &mut impl Codec, cf: &mut Control) {
    let (export, to_memory) = (&mut cf.export, cf.op.kind() == ControlKind::Memory);
    c.field(17..21, &mut export.burst);
    if to_memory {
        c.field(0..12, &mut export.memory_size);
        c.field(12..16, &mut export.memory_mask);
        c.word(0);
        c.field(13..15, &mut export.memory_mode);
    } else {
        c.array(0, 3, &mut export.swizzle);
        c.word(0);
        c.opcode(13..15, "export type", &mut export.kind);
    }
    c.field(0..13, &mut export.target);
    c.field(15..22, &mut export.register);
    c.flag(22, &mut export.relative);
    c.field(23..30, &mut export.index_register);
    c.field(30..32, &mut export.element_size);
}

fn source(c: &mut impl Codec, first: u32, source: &mut Source) {
    c.field(first..first + 9, &mut source.select);
    c.flag(first + 9, &mut source.relative);
    c.field(first + 10..first + 12, &mut source.channel);
    c.flag(first + 12, &mut source.negate);
}

pub(super) fn alu(c: &mut impl Codec, alu: &mut Alu) {
    c.word(0);
    source(c, 0, &mut alu.sources[0]);
    source(c, 13, &mut alu.sources[1]);
    c.field(26..29, &mut alu.index_mode);
    c.field(29..31, &mut alu.predicate);
    c.flag(31, &mut alu.last);

    c.word(1);
    let three_sources = c.peek(15..18, (alu.op.sources() == 3).into()) != 0;
    let opcode = if three_sources { 13..18 } else { 7..18 };
    let parse = |code| AluOp::from_code(code, three_sources);
    alu.op = c
        .choice(opcode, "ALU opcode", alu.op.code(), &parse)
        .unwrap_or(alu.op);
    if three_sources {
        source(c, 0, &mut alu.sources[2]);
        alu.writes = true;
    } else {
        c.flag(0, &mut alu.sources[0].absolute);
        c.flag(1, &mut alu.sources[1].absolute);
        c.flag(2, &mut alu.updates_mask);
        c.flag(3, &mut alu.updates_predicate);
        c.flag(4, &mut alu.writes);
        c.field(5..7, &mut alu.output_modifier);
    }
    c.field(18..21, &mut alu.bank_swizzle);
    c.field(21..28, &mut alu.register);
    c.flag(28, &mut alu.relative);
    c.field(29..31, &mut alu.channel);
    c.flag(31, &mut alu.clamp);
}

pub(super) fn fetch(c: &mut impl Codec, fetch: &mut Fetch) {
    c.word(0);
    c.opcode(0..5, "fetch opcode", &mut fetch.op);
    c.flag(7, &mut fetch.whole_quad);
    c.field(8..16, &mut fetch.resource);
    c.field(16..23, &mut fetch.source);
    c.flag(23, &mut fetch.source_relative);
    c.word(1);
    c.field(0..7, &mut fetch.destination);
    c.flag(7, &mut fetch.destination_relative);
    c.array(9, 3, &mut fetch.destination_swizzle);
    c.word(3);
    c.field(0..32, &mut fetch.padding);
    if fetch.op.reads_buffer() {
        buffer_fetch(c, fetch);
    } else {
        texture_fetch(c, fetch);
    }
}

fn buffer_fetch(c: &mut impl Codec, fetch: &mut Fetch) {
    let format = &mut fetch.format;
    c.word(0);
    c.field(5..7, &mut format.fetch_type);
    c.field(24..26, &mut fetch.source_swizzle[0]);
    c.field(26..32, &mut format.mega_fetch_count);
    c.word(1);
    c.flag(21, &mut format.from_resource);
    c.field(22..28, &mut format.data);
    c.field(28..30, &mut format.number);
    c.flag(30, &mut format.signed);
    c.flag(31, &mut format.surface_mode);
    c.word(2);
    c.field(0..16, &mut format.offset);
    c.field(16..18, &mut format.endian_swap);
    c.flag(18, &mut format.no_stride);
    c.flag(19, &mut format.mega_fetch);
    c.flag(20, &mut fetch.alternate_constants);
}

fn texture_fetch(c: &mut impl Codec, fetch: &mut Fetch) {
    c.word(0);
    c.flag(5, &mut fetch.fraction_mode);
    c.flag(24, &mut fetch.alternate_constants);
    c.word(1);
    c.field(21..28, &mut fetch.level_bias);
    c.array(28, 1, &mut fetch.normalized);
    c.word(2);
    c.array(0, 5, &mut fetch.offsets);
    c.field(15..20, &mut fetch.sampler);
    c.array(20, 3, &mut fetch.source_swizzle);
}
