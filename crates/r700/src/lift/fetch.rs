//! Lifts fetch clauses.

use shadelane_ir::{Op, Type, Value};

use super::{Lifter, declined};
use crate::Error;
use crate::isa::{Control, Fetch, FetchOp, swizzle};
use crate::native::Native;
use crate::unit::Home;

/// A fetch with no registers, and the values of its sources.
type Step = (Fetch, [Value; 4]);

impl Lifter<'_> {
    pub(super) fn fetch_clause(&mut self, control: &Control) -> Result<(), Error> {
        let mut gradients: [Option<Step>; 2] = [None; 2];
        for (word, fetch) in control.placed_fetches() {
            use FetchOp::*;
            if fetch.source_relative || fetch.destination_relative {
                return Err(declined(word, "indexing by the loop counter"));
            }
            let step = self.step(fetch);
            let results = match fetch.op {
                Semfetch | ReadScratch | KeepGradients | SetCubemapIndex => {
                    return Err(declined(word, fetch.op.name()));
                }
                SetGradientsH | SetGradientsV => {
                    gradients[usize::from(fetch.op == SetGradientsV)] = Some(step);
                    [self.builder.word(0); 4]
                }
                GetGradientsH | GetGradientsV if fetch.normalized == [true; 4] => {
                    let op = if fetch.op == GetGradientsH {
                        Op::Ddx
                    } else {
                        Op::Ddy
                    };
                    step.1.map(|source| self.builder.op(op, &[source]))
                }
                _ if fetch.reads_constants() => self.constants(fetch, step.1[0]),
                op => {
                    let setters = gradients
                        .into_iter()
                        .flatten()
                        .filter(|_| op.takes_gradients());
                    let (steps, args): (Vec<_>, Vec<_>) = setters.chain([step]).unzip();
                    let callee = self.fetches.callee(steps);
                    let results = self
                        .builder
                        .call(callee, args.as_flattened(), &[Type::Word; 4]);
                    [0, 1, 2, 3].map(|index| results[index])
                }
            };
            for (channel, selector) in fetch.written() {
                let result = results.get(usize::from(selector)).copied();
                if let Some(value) = result.or_else(|| self.constant_selected(selector)) {
                    let (register, channel) = (fetch.destination, channel as u8);
                    self.write(Home { register, channel }, value);
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, fetch: &Fetch) -> Step {
        let mut args = [self.builder.word(0); 4];
        for (arg, &selector) in args.iter_mut().zip(fetch.source_swizzle()) {
            *arg = self.selected(fetch.source, selector).unwrap_or(*arg);
        }
        let masked = |selector| {
            if selector == swizzle::MASKED {
                selector
            } else {
                0
            }
        };
        let blank = Fetch {
            source: 0,
            destination: 0,
            source_swizzle: fetch.source_swizzle.map(masked),
            destination_swizzle: [0; 4],
            ..*fetch
        };
        (blank, args)
    }

    fn constants(&mut self, fetch: &Fetch, index: Value) -> [Value; 4] {
        let offset = self.builder.word(u32::from(fetch.format.offset) / 16);
        let (vector, buffer) = (self.builder.op(Op::IAdd, &[index, offset]), fetch.resource);
        [0, 1, 2, 3].map(|channel| self.native(Native::Constant { buffer, channel }, &[vector]))
    }
}
