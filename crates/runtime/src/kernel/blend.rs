//! Blending, and the resolve of four samples.

use shadelane_ir::{Input, Op, Value};

use super::Entry;
use super::code::Code;
use super::codec::Codec;
use crate::raster::{BlendOp, Equation, Factor, Term};
use crate::{Encoding, TexelFormat};

/// The four channels of each colour that a blend may use.
pub(super) struct Colors {
    pub source: Vec<Value>,
    pub destination: Vec<Value>,
    pub constant: Vec<Value>,
}

impl Colors {
    pub fn blend(mut self, c: &Code, format: TexelFormat, equations: [Equation; 2]) -> Vec<Value> {
        if format.is_normalized() {
            let least = if format.encoding == Encoding::Snorm {
                -1.0
            } else {
                0.0
            };
            for value in self.source.iter_mut().chain(&mut self.constant) {
                *value = c.clamp(*value, least, 1.0);
            }
        }
        (0..4)
            .map(|channel| self.channel(c, equations[channel / 3], channel))
            .collect()
    }

    fn channel(&self, c: &Code, equation: Equation, channel: usize) -> Value {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        let signed = |value, op| {
            if equation.op == op {
                c.fneg(value)
            } else {
                value
            }
        };
        let products = [
            (signed(destination, BlendOp::Subtract), equation.destination),
            (signed(source, BlendOp::ReverseSubtract), equation.source),
        ];
        let add = |sum: Option<Value>, (value, factor)| match (factor, sum) {
            (Factor::Of(Term::Zero), _) => sum,
            (Factor::OneMinus(Term::Zero), None) => Some(value),
            (_, None) => Some(c.fmul(value, self.factor(c, factor, channel))),
            (_, Some(sum)) => Some(c.fma(value, self.factor(c, factor, channel), sum)),
        };
        match equation.op {
            BlendOp::Min => c.fmin(source, destination),
            BlendOp::Max => c.fmax(source, destination),
            _ => products
                .into_iter()
                .fold(None, add)
                .unwrap_or(c.constant(0.0)),
        }
    }

    fn factor(&self, c: &Code, factor: Factor, channel: usize) -> Value {
        let term = |term| match term {
            Term::Zero => c.constant(0.0),
            Term::Source => self.source[channel],
            Term::Destination => self.destination[channel],
            Term::SourceAlpha => self.source[3],
            Term::DestinationAlpha => self.destination[3],
            Term::Constant => self.constant[channel],
            Term::ConstantAlpha => self.constant[3],
            Term::SourceAlphaSaturate if channel == 3 => c.constant(1.0),
            Term::SourceAlphaSaturate => c.fmin(self.source[3], c.fsub(1.0, self.destination[3])),
        };
        match factor {
            Factor::Of(own) => term(own),
            Factor::OneMinus(own) => c.fsub(1.0, term(own)),
        }
    }
}

/// The entry point that averages four samples. Each word of each sample is a row of `len` words.
pub(super) fn build_resolve(entry: &mut Entry, format: TexelFormat, len: u32) {
    let x = entry.input(Input::GlobalId(0));
    let (samples, means) = (entry.buffer("samples", false), entry.buffer("means", true));
    let (c, words) = (&entry.code, format.words());
    let codec = Codec::new(c, format);
    let texels = [0, 1, 2, 3].map(|sample| {
        let load = |word| c.load(samples, c.offset(x, (sample * words + word) * len));
        Vec::from_iter((0..words).map(load))
    });
    let pairs = texels[1..]
        .iter()
        .flat_map(|texel| texel.iter().zip(&texels[0]));
    let changes = pairs
        .map(|(&a, &b)| c.op(Op::Xor, &[a, b]))
        .reduce(|a, b| c.or(a, b));
    let is_edge = c.not(c.ieq(changes.expect("a texel has a word"), 0));
    let mean = || {
        let [a, b, d, e] = texels.each_ref().map(|texel| codec.decode(texel));
        let channel = |i: usize| c.fmul(c.fadd(c.fadd(a[i], b[i]), c.fadd(d[i], e[i])), 0.25);
        codec.pack(&[0, 1, 2, 3].map(channel))
    };
    for (word, row) in c
        .choose(is_edge, mean, || texels[0].clone())
        .into_iter()
        .zip(0..)
    {
        c.store(means, c.offset(x, row * len), word);
    }
}
