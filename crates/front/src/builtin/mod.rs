//! The built-in functions: what they take, where they exist, and what they compute.
//!
//! Each is a row of a constant table, so that no prelude has to be parsed.

mod bits;
mod common;
mod geometry;
mod patterns;
mod row;
mod signature;
mod sized;
mod subgroup;
mod table;
pub(crate) mod texture;
mod texture_table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use shadelane_ir::{Level, Value};
use smallvec::SmallVec;

use crate::dialect::Since;
use crate::scalar::{Math, Operand, Scalars, normalize, reinterpret};
use crate::types::{Basic, Type};
use crate::{Dialect, Stage};
use row::Row;

pub(crate) use row::{Body, CounterOp};
pub use sized::{integer_dot, saturating_sum, unpacked};

/// One row of the table: a function, for a family of argument types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    table: u8,
    row: u8,
}

static TABLES: [&[Row]; 4] = [
    table::ROWS,
    texture_table::ROWS,
    sized::ROWS,
    subgroup::ROWS,
];

/// A built-in function with every type settled.
#[derive(Clone, Debug)]
pub(crate) struct Overload {
    pub builtin: Builtin,
    pub result: Type,
    pub parameters: SmallVec<[Parameter; 5]>,
}

/// A parameter of an [`Overload`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub ty: Type,
    pub mode: Mode,
}

/// What a [`Parameter`] asks of its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    In,
    Out,
    /// Part of a buffer or shared variable, of exactly the parameter's type.
    Memory,
    /// A constant expression.
    Constant,
}

fn all() -> impl Iterator<Item = Builtin> {
    let rows = |(rows, table): (&&[Row], u8)| {
        let count = u8::try_from(rows.len()).expect("a table has under 256 rows");
        (0..count).map(move |row| Builtin { table, row })
    };
    TABLES.iter().zip(0..).flat_map(rows)
}

fn named(name: &str) -> impl Iterator<Item = Builtin> + use<> {
    static BY_NAME: LazyLock<FxHashMap<&str, SmallVec<[Builtin; 4]>>> = LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, SmallVec<_>>::default();
        by_name.reserve(all().count());
        all().for_each(|builtin| by_name.entry(builtin.name()).or_default().push(builtin));
        by_name
    });
    BY_NAME.get(name).into_iter().flatten().copied()
}

/// Appends the overloads whose parameters have the shapes of `arguments`, whatever their scalars.
pub(crate) fn overloads(
    name: &str,
    dialect: &Dialect,
    arguments: &[Type],
    out: &mut Vec<Overload>,
) {
    for builtin in named(name).filter(|builtin| builtin.row().is_available(dialect)) {
        match &builtin.row().body {
            Body::Texture(form) => out.extend(form.overload(builtin, dialect, arguments)),
            _ => signature::bind(builtin, dialect, arguments, out),
        }
    }
}

/// Calls the function that takes exactly these arguments, whatever version has it, and gives its
/// result's type and words. Those of its `out` parameters follow, and are not among `args`.
pub fn call(m: &mut Math, name: &str, args: &[Operand]) -> Option<(Type, Scalars)> {
    let dialect = Dialect::lenient(Stage::Fragment);
    let mut types: SmallVec<[Type; 4]> = args.iter().map(|arg| Type::Basic(arg.ty)).collect();
    let mut found = Vec::new();
    for builtin in named(name).filter(|own| own.only_computes()) {
        let outs = builtin
            .row()
            .parameters
            .iter()
            .filter(|own| own.mode == Mode::Out);
        types.truncate(args.len());
        types.extend(outs.filter_map(|_| Some(Type::Basic(args.first()?.ty))));
        signature::bind(builtin, &dialect, &types, &mut found);
    }
    let fits = |overload: &&Overload| {
        let mut pairs = overload.parameters.iter().zip(args);
        pairs.all(|(parameter, arg)| parameter.ty == Type::Basic(arg.ty))
    };
    let overload = found.iter().find(fits)?;
    Some((
        overload.result,
        overload.builtin.apply(m, args, overload.result),
    ))
}

/// Whether a dialect has a function of this name.
pub fn exists(name: &str, dialect: &Dialect) -> bool {
    named(name).any(|builtin| builtin.row().is_available(dialect))
}

/// The versions that have the oldest form of a function.
pub(crate) fn since(name: &str) -> Option<Since> {
    named(name).next().map(Builtin::since)
}

/// The names that a dialect has, some of them more than once.
pub(crate) fn names(dialect: &Dialect) -> impl Iterator<Item = &'static str> {
    let available = all().filter(|builtin| builtin.row().is_available(dialect));
    available.map(Builtin::name)
}

/// The forms of a function as its documentation would list them, for a call that fits none.
pub(crate) fn signatures(name: &str, dialect: &Dialect, arguments: &[Type]) -> Vec<String> {
    let available = named(name).filter(|builtin| builtin.row().is_available(dialect));
    available
        .flat_map(|builtin| match &builtin.row().body {
            Body::Texture(form) => form.describe(name, dialect, arguments),
            _ => signature::describe(builtin.row(), dialect),
        })
        .collect()
}

impl Builtin {
    fn row(self) -> &'static Row {
        &TABLES[usize::from(self.table)][usize::from(self.row)]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub(crate) fn since(self) -> Since {
        self.row().since
    }

    pub(crate) fn body(self) -> &'static Body {
        &self.row().body
    }

    /// Whether it writes its argument at `index`.
    pub fn writes(self, index: usize) -> bool {
        let parameter = self.row().parameters.get(index);
        parameter.is_some_and(|pattern| matches!(pattern.mode, Mode::Out | Mode::Memory))
    }

    /// The type of the `out` parameter at `index`, given that of the first parameter.
    pub(crate) fn out_type(self, index: usize, first: Basic) -> Type {
        first.of(self.row().parameters[index].scalar.unwrap_or(first.scalar))
    }

    /// Whether it may look at the other pixels of a quad.
    pub(crate) fn takes_derivatives(self) -> bool {
        let picks_level =
            matches!(self.body(), Body::Texture(form) if form.level == Level::Implicit);
        picks_level || self.row().reads_neighbours
    }

    fn only_computes(self) -> bool {
        !matches!(
            self.body(),
            Body::Atomic(_) | Body::Counter(_) | Body::Effect(_) | Body::Texture(_)
        )
    }

    /// Whether its result depends on its arguments alone, and it does nothing else.
    pub(crate) fn is_pure(self) -> bool {
        let computes = matches!(
            self.body(),
            Body::Op(_) | Body::Each(_) | Body::Whole(_) | Body::Reinterpret
        );
        computes && !self.row().reads_neighbours && !self.row().is_collective
    }

    /// Whether a call with constant arguments is a constant.
    pub(crate) fn is_foldable(self) -> bool {
        self.is_pure() && !self.row().is_never_constant
    }

    /// The result of a function that only computes, and then the values of its `out` arguments.
    pub(crate) fn apply(self, m: &mut Math, args: &[Operand], result: Type) -> Scalars {
        let Some(result) = result.basic() else {
            return self.compute(m, args);
        };
        if matches!(self.body(), Body::Reinterpret) {
            return reinterpret(m, result, &args[0]);
        }
        let mut values = self.compute(m, args);
        for value in &mut values[..result.words() as usize] {
            *value = normalize(m, result.scalar, *value);
        }
        values
    }

    fn compute(self, m: &mut Math, args: &[Operand]) -> Scalars {
        let width = args.iter().map(|arg| arg.values.len()).max().unwrap_or(0);
        let component = |index| -> [Value; 4] {
            std::array::from_fn(|arg| args.get(arg).map_or(Value(0), |arg| arg.at(index)))
        };
        let components = (0..width).map(component);
        match *self.body() {
            Body::Op(op) => components.map(|x| m.op(op, &x[..op.arity()])).collect(),
            Body::Each(body) => components.map(|x| body(m, args[0].kind(), x)).collect(),
            Body::Pair(body) => {
                let pairs = components.map(|x| body(m, args[0].kind(), x).into());
                let (mut firsts, seconds): (Scalars, Scalars) = pairs.unzip();
                firsts.extend(seconds);
                firsts
            }
            Body::Whole(body) => body(m, args),
            _ => unreachable!("`{}` does more than compute", self.name()),
        }
    }
}
