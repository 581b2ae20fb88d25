//! What the generator knows at each point of the shader that it is writing.

use fastrand::Rng;

use crate::types::{Kind, Type};
use crate::{Options, Stage};

/// A variable, or a member of one.
#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    /// The type of an element, if it can be indexed.
    pub ty: Type,
    pub len: Option<u32>,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Writable,
    ReadOnly,
    /// Read-only, and the same for a whole work group.
    Uniform,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub name: String,
    pub result: Type,
    /// Each one's qualifier and type.
    pub params: Vec<(&'static str, Type)>,
    pub work: u32,
}

/// Where the statement being written is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub depth: u32,
    /// The most times that it may run in one call of its function.
    pub repeats: u32,
    pub may_break: bool,
    pub may_continue: bool,
    /// Whether a whole work group gets here together.
    pub is_converged: bool,
    /// The result of the function, unless that is `main`.
    pub result: Option<Type>,
}

pub(crate) struct Writer {
    random: Rng,
    pub options: Options,
    pub local_size: [u32; 3],
    pub groups: [u32; 3],
    pub has_barriers: bool,
    /// How many words of the result buffer each invocation owns, and the index of word `slot`.
    pub own_words: (u32, String),
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub context: Context,
    /// Whether the expression being written must be the same for a whole work group.
    pub wants_uniform: bool,
    pub statements_left: u32,
    /// The most statements that one call of the current function runs, so far.
    pub work: u32,
    names: u32,
}

impl Writer {
    pub(crate) fn new(seed: u64, options: &Options) -> Self {
        let mut writer = Self {
            random: Rng::with_seed(seed),
            options: *options,
            local_size: [1; 3],
            groups: [1; 3],
            has_barriers: false,
            own_words: (1, String::new()),
            variables: Vec::new(),
            functions: Vec::new(),
            context: Context::default(),
            wants_uniform: false,
            statements_left: 0,
            work: 0,
            names: 0,
        };
        // Each shader leaves some features out, since one can hide the fast paths around another.
        let is_fragment = options.stage == Stage::Fragment;
        writer.options.buffers = options.stage == Stage::Compute
            || (is_fragment && options.buffers && writer.percent(40));
        writer.options.derivatives &= is_fragment && writer.percent(50);
        writer.options.discard &= is_fragment && writer.percent(50);
        writer.options.subgroups &= options.stage == Stage::Compute;
        writer.options.textures &= !options.exact && writer.percent(20);
        writer
    }

    pub(crate) fn below(&mut self, end: u32) -> u32 {
        self.random.u32(..end)
    }

    pub(crate) fn word(&mut self) -> u32 {
        self.random.u32(..)
    }

    pub(crate) fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    pub(crate) fn any_type(&mut self) -> Type {
        use Kind::*;
        let kind = self.pick(&[Float, Float, Float, Int, Int, Uint, Uint, Bool]);
        kind.times(self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]))
    }

    pub(crate) fn new_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub(crate) fn declare(&mut self, name: &str, ty: Type, len: Option<u32>, access: Access) {
        self.variables.push(Variable {
            name: name.to_owned(),
            ty,
            len,
            access,
        });
    }

    /// A variable in scope that passes `test`, more often a recent one.
    pub(crate) fn variable(&mut self, test: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let count = self.variables.iter().filter(|v| test(v)).count() as u32;
        let age = self.below(count.max(1)).min(self.below(2 * count + 1));
        let mut newest_first = self.variables.iter().rev().filter(|v| test(v));
        newest_first.nth(age as usize).cloned()
    }

    /// Writes something in another context, and then forgets what it declared.
    pub(crate) fn scoped<T>(&mut self, context: Context, write: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, len) = (self.context, self.variables.len());
        self.context = context;
        let written = write(self);
        self.context = outer;
        self.variables.truncate(len);
        written
    }
}
