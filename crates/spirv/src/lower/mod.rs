//! Lowers one entry point. As in the front end, everything becomes scalars.

mod access;
mod arithmetic;
mod body;
mod call;
mod composite;
mod constants;
mod declarations;
mod entry;
mod extended;
mod fields;
mod image;
mod pointer;
mod resources;
mod subgroup;
mod trace;
mod variables;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::printing::Printer;
use shadelane_front::scalar::{Math, Operand, Scalars};
use shadelane_front::source::FileId;
use shadelane_front::{Options, Outcome, limits};
use shadelane_ir::{Builder, Input, MemoryId, Module, SamplerId, TextureId, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::annotations::Annotations;
use crate::binary::{Binary, Instruction, Result, require};
use crate::entry_points::EntryPoint;
use crate::types::{Ty, word_type};
use crate::usage::Survey;
use call::Calls;
use pointer::Pointer;
use trace::Places;

/// Alternatives, each with the condition under which it holds. One with none is the only one.
type Cases<T> = SmallVec<[(Option<Value>, T); 1]>;

/// An image, a sampler, or both.
#[derive(Clone, Copy)]
struct Handle {
    texture: Option<TextureId>,
    sampler: Option<SamplerId>,
}

/// The extended instruction sets.
#[derive(Clone, Copy, PartialEq)]
enum Set {
    Glsl,
    Printing,
    DebugInfo,
    /// One that may be ignored.
    NonSemantic,
}

/// What an id stands for.
#[derive(Clone)]
enum Item {
    Type(Ty),
    /// No words stand for zeros.
    Constant(Ty, Rc<[u32]>),
    Value(Ty, Scalars),
    Pointer(Pointer),
    Handle(Cases<Handle>),
    /// A global that nothing has used yet, by the index of its instruction.
    Variable(usize),
    /// The indices of its instructions.
    Function(Range<usize>),
    Text(Rc<str>),
    File(FileId),
    Set(Set),
}

struct Reader<'a> {
    instructions: &'a [Instruction<'a>],
    entry: &'a EntryPoint<'a>,
    options: &'a Options<'a>,
    annotations: Annotations,
    /// For each id, its place in `items` plus one, or 0.
    places: Vec<u32>,
    /// Each with the number of the function that it belongs to, or 0.
    items: Vec<(Item, u32)>,
    /// The number of the function that is being lowered, from 1.
    function: u32,
    /// The index of the instruction at hand.
    current: usize,
    builder: Builder,
    module: Module,
    calls: Calls,
    source: Places,
    /// The instructions that declare the globals.
    globals: Vec<usize>,
    global_usage: Option<Survey>,
    /// Whether blocks go by the names of their types, as in GLSL.
    is_from_glsl: bool,
    /// The variable that holds each input which code asks for by itself.
    inputs: Vec<(Input, MemoryId)>,
    /// The variable that says whether the pixel has been discarded.
    discarded: Option<MemoryId>,
    /// Whether a branch may lead to `OpKill`.
    kills: bool,
    /// Whether no code so far can have written to shared memory.
    is_shared_memory_clear: bool,
    uniform_blocks: FxHashSet<MemoryId>,
    subpass_inputs: FxHashSet<TextureId>,
    printer: Option<Printer>,
    tables: FxHashMap<u32, MemoryId>,
    /// The instructions of the finished functions, and the words that were only passed on.
    work_done: usize,
    variable_words: [u64; 2],
}

pub fn lower(
    binary: &Binary,
    entry: &EntryPoint,
    name: &str,
    options: &Options,
) -> Outcome<Module> {
    let mut reader = Reader {
        instructions: &binary.instructions,
        entry,
        options,
        annotations: Annotations::default(),
        places: vec![0; binary.bound as usize],
        items: Vec::with_capacity(binary.instructions.len()),
        function: 0,
        current: 0,
        builder: Builder::new(""),
        module: Module::default(),
        calls: Calls::default(),
        source: Places::default(),
        globals: Vec::new(),
        global_usage: None,
        is_from_glsl: false,
        inputs: Vec::new(),
        discarded: None,
        kills: false,
        is_shared_memory_clear: true,
        uniform_blocks: FxHashSet::default(),
        subpass_inputs: FxHashSet::default(),
        printer: None,
        tables: FxHashMap::default(),
        work_done: 0,
        variable_words: [0; 2],
    };
    let lowered = reader
        .declarations(name)
        .and_then(|()| reader.entry_point());
    let sources = std::mem::take(&mut reader.source.sources);
    match lowered {
        Ok(()) => Outcome {
            sources,
            diagnostics: Vec::new(),
            value: Some(reader.module),
        },
        Err(why) => {
            let (span, message) = (
                reader.builder.span,
                binary.instructions[reader.current].blame(&why),
            );
            let prefix = if sources.locate(span).is_some() {
                String::new()
            } else {
                format!("{name}: ")
            };
            crate::failure(sources, span, prefix + &message)
        }
    }
}

impl Reader<'_> {
    fn math(&mut self) -> Math<'_> {
        Math::Emit(&mut self.builder)
    }

    fn known(&self, value: Value) -> Option<u32> {
        self.builder.function().constant(value)
    }

    /// Counts work that may make no instruction, and refuses a program that has grown too large.
    #[inline]
    fn afford(&mut self, work: usize) -> Result {
        let limit = limits::INSTRUCTIONS;
        self.work_done = self.work_done.saturating_add(work);
        let total = self
            .work_done
            .saturating_add(self.builder.function().insts.len());
        require!(
            total <= limit,
            "the program passes the limit of {limit} instructions"
        );
        Ok(())
    }

    #[inline]
    fn item(&self, id: u32) -> Result<&Item> {
        let place = self
            .places
            .get(id as usize)
            .and_then(|place| place.checked_sub(1));
        match place.map(|place| &self.items[place as usize]) {
            Some((item, owner)) if *owner == 0 || *owner == self.function => Ok(item),
            _ => Err(format!("%{id} is not defined here")),
        }
    }

    /// `owner` is the function that may use it, or 0 for all.
    fn set_in(&mut self, owner: u32, id: u32, item: Item) -> Result {
        match self.places.get_mut(id as usize) {
            None => return Err(format!("%{id} is past the module's bound on ids")),
            Some(place @ 0) => {
                self.items.push((item, owner));
                *place = self.items.len() as u32;
            }
            Some(&mut place) => self.items[place as usize - 1] = (item, owner),
        }
        Ok(())
    }

    fn set(&mut self, id: u32, item: Item) -> Result {
        self.set_in(self.function, id, item)
    }

    #[inline]
    fn ty(&self, id: u32) -> Result<Ty> {
        match self.item(id)? {
            Item::Type(ty) => Ok(ty.clone()),
            _ => Err(format!("%{id} is not a type")),
        }
    }

    /// The type and the words of a value or a constant.
    fn value(&mut self, id: u32) -> Result<(Ty, Scalars)> {
        let (ty, values) = match self.item(id)? {
            Item::Value(ty, values) => (ty.clone(), values.clone()),
            Item::Constant(Ty::Basic(basic), bits) => {
                let (basic, bits) = (*basic, bits.clone());
                let word = |at| {
                    self.builder
                        .constant(word_type(basic.scalar), bits.get(at).copied().unwrap_or(0))
                };
                (
                    Ty::Basic(basic),
                    (0..basic.words() as usize).map(word).collect(),
                )
            }
            Item::Constant(ty, bits) => {
                let (ty, bits) = (ty.clone(), bits.clone());
                let words = ty
                    .word_types()?
                    .into_iter()
                    .zip(bits.iter().copied().chain(std::iter::repeat(0)));
                (
                    ty,
                    words
                        .map(|(ty, bits)| self.builder.constant(ty, bits))
                        .collect(),
                )
            }
            _ => return Err(format!("%{id} is not a value")),
        };
        self.afford(values.len() / 4)?;
        Ok((ty, values))
    }

    fn operand(&mut self, id: u32) -> Result<Operand> {
        let (ty, values) = self.value(id)?;
        Ok(Operand {
            ty: ty.basic()?,
            values,
        })
    }

    /// The word of a scalar integer. One of 64 bits that does not fit becomes the largest.
    fn integer(&mut self, id: u32) -> Result<Value> {
        let Operand { ty, values } = self.operand(id)?;
        require!(
            ty.is_scalar() && ty.scalar.is_integer(),
            "%{id} is not an integer"
        );
        let [low, high] = values[..] else {
            return Ok(values[0]);
        };
        if self.known(high) == Some(0) {
            return Ok(low);
        }
        let m = &mut self.math();
        let (fits, largest) = (
            m.with_word(shadelane_ir::Op::IEq, high, 0),
            m.word(u32::MAX),
        );
        Ok(m.select(fits, low, largest))
    }

    fn condition(&mut self, id: u32) -> Result<Value> {
        let (_, values) = self.value(id)?;
        require!(
            self.builder.types(&values) == [Type::Bool],
            "%{id} is not a bool"
        );
        Ok(values[0])
    }

    /// Checks that words are those of a type.
    fn check(&self, ty: &Ty, values: &[Value]) -> Result {
        let fits = match ty {
            Ty::Basic(basic) => {
                values.len() == ty.words()
                    && values
                        .iter()
                        .all(|&value| self.builder.ty(value) == word_type(basic.scalar))
            }
            _ => values.len() == ty.words() && self.builder.types(values) == ty.word_types()?,
        };
        require!(fits, "its operands do not fit its type");
        Ok(())
    }

    /// Gives an instruction its result.
    fn define(&mut self, instruction: &Instruction, mut values: Scalars) -> Result {
        let [ty, id] = instruction.take()?;
        let ty = self.ty(ty)?;
        self.check(&ty, &values)?;
        self.round_if_relaxed(&ty, &mut values);
        self.trace_result(id, &ty, &values)?;
        self.set(id, Item::Value(ty, values))
    }

    fn zeros(&mut self, types: &[Type]) -> Scalars {
        types
            .iter()
            .map(|&ty| self.builder.constant(ty, 0))
            .collect()
    }

    /// Runs the case that holds, which gives words of these types. With none, those are zeros.
    fn choose<T>(
        &mut self,
        cases: Cases<T>,
        types: &[Type],
        mut run: impl FnMut(&mut Self, T) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let mut chosen = None;
        for (condition, case) in cases {
            let Some(condition) = condition else {
                return run(self, case);
            };
            let otherwise = chosen.unwrap_or_else(|| self.zeros(types));
            self.builder.begin_if(condition);
            let values = run(self, case)?;
            self.builder.begin_else(&values);
            chosen = Some(self.builder.end_if(&otherwise).into());
            self.afford(0)?;
        }
        Ok(chosen.unwrap_or_else(|| self.zeros(types)))
    }

    /// The condition that both hold.
    fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.builder.op(shadelane_ir::Op::BAnd, &[a, b])),
            _ => a.or(b),
        }
    }
}

fn only<T>(case: T) -> Cases<T> {
    smallvec![(None, case)]
}
