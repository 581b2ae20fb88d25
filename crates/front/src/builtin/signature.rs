//! Turns a row's patterns into types.

use super::row::{Body, Pattern, Row, Size};
use super::{Builtin, Mode, Overload, Parameter};
use crate::Dialect;
use crate::features::SIZED_TYPES;
use crate::types::{Basic, Scalar, Type, has_shape};

/// The sizes that a call has chosen.
#[derive(Default)]
struct Sizes {
    main: Option<Basic>,
    other: u8,
    /// Whether the parameters that may be scalars are.
    has_scalars: Option<bool>,
}

impl Sizes {
    fn choose(patterns: &[Pattern], arguments: &[Type]) -> Option<Sizes> {
        let mut sizes = Sizes::default();
        for (pattern, argument) in patterns.iter().zip(arguments) {
            let Some(basic) = argument.basic() else {
                continue;
            };
            let fits = match pattern.size {
                Size::Any => !basic.is_matrix(),
                Size::Vector | Size::OtherVector => basic.is_vector(),
                Size::Matrix => basic.is_matrix(),
                Size::Square => basic.is_matrix() && basic.columns == basic.rows,
                Size::AnyOrScalar => {
                    sizes.has_scalars.get_or_insert(basic.is_scalar());
                    continue;
                }
                _ => continue,
            };
            if !fits {
                return None;
            } else if pattern.size == Size::OtherVector {
                sizes.other = basic.rows;
            } else {
                sizes.main.get_or_insert(basic);
            }
        }
        Some(sizes)
    }

    fn ty(&self, pattern: Pattern, scalar: Scalar) -> Type {
        let main = self.main.map_or((1, 1), |main| (main.columns, main.rows));
        let (columns, rows) = match pattern.size {
            Size::Void => return Type::Void,
            Size::Counter => return Type::AtomicCounter,
            Size::Fixed(rows) => (1, rows),
            Size::AnyOrScalar if self.has_scalars == Some(true) => (1, 1),
            Size::OtherVector => (1, self.other),
            Size::Transposed => (main.1, main.0),
            Size::Outer => (self.other, main.1),
            _ => main,
        };
        Type::matrix(pattern.scalar.unwrap_or(scalar), columns, rows)
    }
}

pub(super) fn bind(builtin: Builtin, dialect: &Dialect, given: &[Type], out: &mut Vec<Overload>) {
    let row = builtin.row();
    if row.parameters.len() != given.len() {
        return;
    }
    let Some(sizes) = Sizes::choose(row.parameters, given) else {
        return;
    };
    let mut pairs = row.parameters.iter().zip(given);
    if !pairs.all(|(&pattern, &argument)| has_shape(argument, sizes.ty(pattern, Scalar::Float))) {
        return;
    }
    // SkSL has each function of floats again for halves. It can win only if an argument is one.
    let is_half = |argument: &Type| argument.scalar() == Some(Scalar::Half);
    let takes_floats = row.scalars.contains(&Scalar::Float);
    let halves = dialect.is_sksl() && takes_floats && given.iter().any(is_half);
    // A function of 32 bits is one of 8 and 16 too, with its result narrowed.
    let is_small = |own: &Scalar| {
        own.bits() < 32
            && row
                .scalars
                .iter()
                .any(|one| (one.kind(), one.bits()) == (own.kind(), 32))
    };
    let is_carried =
        matches!(row.body, Body::Atomic(_)) || matches!(row.body, Body::Pair(_)) && !takes_floats;
    let small = given
        .iter()
        .filter_map(|own| own.scalar())
        .filter(is_small)
        .filter(|_| !is_carried);
    let has_wide = given
        .iter()
        .any(|own| own.scalar().is_some_and(Scalar::is_wide));
    let scalars = row
        .scalars
        .iter()
        .copied()
        .filter(|own| has_wide || !own.is_wide());
    for scalar in scalars.chain(halves.then_some(Scalar::Half)).chain(small) {
        let parameter = |&pattern: &Pattern| Parameter {
            ty: sizes.ty(pattern, scalar),
            mode: pattern.mode,
        };
        out.push(Overload {
            builtin,
            result: sizes.ty(row.result, scalar),
            parameters: row.parameters.iter().map(parameter).collect(),
        });
    }
}

/// A line for each of the row's scalars, with `N` and `M` for the sizes that may vary.
pub(super) fn describe(row: &Row, dialect: &Dialect) -> Vec<String> {
    let line = |&scalar: &Scalar| {
        let parameters = row.parameters.iter();
        let parameters: Vec<_> = parameters.map(|&p| spell(p, scalar, dialect)).collect();
        format!("{}({})", row.name, parameters.join(", "))
    };
    let is_known =
        |own: &&Scalar| !own.is_wide() || dialect.has(SIZED_TYPES) && !dialect.is_lenient;
    row.scalars.iter().filter(is_known).map(line).collect()
}

fn spell(pattern: Pattern, scalar: Scalar, dialect: &Dialect) -> String {
    let scalar = pattern.scalar.unwrap_or(scalar);
    let (bits, scalar) = (scalar.bits(), scalar.name());
    let (vector, matrix) = match scalar {
        _ if dialect.is_sksl() => (scalar.to_owned(), scalar),
        _ if bits != 32 => (format!("{}{bits}vec", &scalar[..1]), "f16mat"),
        "float" => ("vec".to_owned(), "mat"),
        _ => (format!("{}vec", &scalar[..1]), "mat"),
    };
    let ty = match pattern.size {
        Size::Counter => "atomic_uint".to_owned(),
        Size::Fixed(1) => scalar.to_owned(),
        Size::Fixed(rows) => format!("{vector}{rows}"),
        Size::AnyOrScalar => format!("{vector}N or {scalar}"),
        Size::OtherVector => format!("{vector}M"),
        Size::Matrix => format!("{matrix}NxM"),
        Size::Square => format!("{matrix}NxN"),
        _ => format!("{vector}N"),
    };
    match pattern.mode {
        Mode::Out => format!("out {ty}"),
        Mode::Memory => format!("inout {ty}"),
        _ => ty,
    }
}
