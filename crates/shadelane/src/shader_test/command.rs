//! The commands of a `[test]` section.

use std::collections::VecDeque;
use std::str::FromStr;

use super::Step;
use crate::raster::{Factor, Term, Topology};
use crate::{Compare, Filter, Wrap};

pub type Color = [f32; 4];

#[derive(Clone, Debug, PartialEq)]
pub enum Command<'t> {
    /// Whether linking must have succeeded.
    Link(bool),
    ClearColor(Color),
    Clear,
    Uniform(&'t str, Scalar, Vec<u32>),
    BlockArrayIndex(usize),
    /// Left, right, bottom and top; by default, the target's pixels.
    Ortho(Option<[f32; 4]>),
    DrawRect {
        rect: [f32; 4],
        in_pixels: bool,
        texture: Option<[f32; 4]>,
    },
    /// The first vertex and the count, and how many instances.
    DrawArrays(Topology, [u32; 2], u32),
    Enable(Capability, bool),
    DepthFunction(Compare),
    BlendFunction([Factor; 2]),
    ClearDepth(f32),
    ProbeDepth([u32; 2], f32),
    Compute([u32; 3]),
    Texture(u32, Pattern),
    TextureParameter(TextureParameter),
    ImageTexture(u32),
    TargetTexture(u32),
    MemoryBarrier,
    NewBuffer(BufferName, u32),
    /// The word at a byte offset.
    SetWord(BufferName, u32, u32),
    ProbeWord(BufferName, u32, Scalar, u32),
    Tolerance(Color),
    /// The expected colour has three or four channels.
    Probe(Area, Vec<f32>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Float,
    Int,
    Uint,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Capability {
    DepthTest,
    Blend,
    CullFace,
    ProgramPointSize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Rgbw([u32; 2]),
    Checkerboard([u32; 2], [Color; 2]),
    Miptree,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextureParameter {
    Magnify(Filter),
    Minify(Filter, Option<Filter>),
    Wrap(usize, Wrap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BufferName {
    Storage(u32),
    Counters(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    All,
    Pixels([f32; 4]),
    RelativePoint([f32; 2]),
    RelativeRect([f32; 4]),
}

impl Scalar {
    /// The scalar type of a GLSL type, and how many scalars that has.
    pub fn of_type(name: &str) -> Option<(Self, usize)> {
        let (stem, sides) = name.split_at(name.find(char::is_numeric).unwrap_or(name.len()));
        let side = |text: &str| text.parse().ok().filter(|side| (2..=4).contains(side));
        Some(match (stem, sides) {
            ("float", "") => (Self::Float, 1),
            ("int", "") => (Self::Int, 1),
            ("uint", "") => (Self::Uint, 1),
            ("vec", _) => (Self::Float, side(sides)?),
            ("ivec", _) => (Self::Int, side(sides)?),
            ("uvec", _) => (Self::Uint, side(sides)?),
            ("mat", _) => {
                let (columns, rows) = sides.split_once('x').unwrap_or((sides, sides));
                (Self::Float, side(columns)? * side(rows)?)
            }
            _ => return None,
        })
    }

    pub fn show(self, word: u32) -> String {
        match self {
            Self::Float => f32::from_bits(word).to_string(),
            Self::Int => (word as i32).to_string(),
            Self::Uint => word.to_string(),
        }
    }
}

/// The words of a line. Brackets, commas and semicolons only separate them.
pub struct Words<'t>(VecDeque<&'t str>);

impl<'t> Words<'t> {
    pub fn new(line: &'t str) -> Self {
        let code = line.split('#').next().unwrap_or_default();
        let words = code.split(|c: char| c.is_whitespace() || "(),;".contains(c));
        Self(words.filter(|word| !word.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the words of `phrase`, if they come next.
    pub fn skip(&mut self, phrase: &str) -> bool {
        let count = phrase.split(' ').count();
        let matches = self.0.iter().copied().take(count).eq(phrase.split(' '));
        if matches {
            self.0.drain(..count);
        }
        matches
    }

    pub fn word(&mut self) -> Step<&'t str> {
        Ok(self.0.pop_front().ok_or("the line ends too soon")?)
    }

    fn number<T: FromStr>(&mut self) -> Step<T> {
        let word = self.word()?;
        let parsed = word
            .parse()
            .or_else(|_| word.trim_end_matches(['f', 'u']).parse());
        parsed.map_err(|_| format!("`{word}` is not the kind of number that goes here").into())
    }

    pub fn numbers<T: FromStr + Default + Copy, const N: usize>(&mut self) -> Step<[T; N]> {
        let mut numbers = [T::default(); N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Ok(numbers)
    }

    /// A scalar's bits. Hexadecimal gives them directly, for a float too.
    pub fn bits(&mut self, scalar: Scalar) -> Step<u32> {
        let word = self.0.front().copied().unwrap_or_default();
        if let Some((sign @ ("" | "-"), digits)) = word.split_once("0x") {
            self.word()?;
            let bits = u32::from_str_radix(digits.trim_end_matches('u'), 16);
            let bits = bits.map_err(|_| format!("`{word}` is not a 32-bit number"))?;
            return Ok(if sign == "-" {
                bits.wrapping_neg()
            } else {
                bits
            });
        }
        Ok(match scalar {
            Scalar::Float => self.number::<f32>()?.to_bits(),
            Scalar::Int | Scalar::Uint => self.number::<f64>()? as i64 as u32,
        })
    }

    fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Step<T> {
        let word = self.word()?;
        let found = choices.iter().find(|choice| choice.0 == word);
        found.map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            format!("`{word}` is not one of {}", names.join(", ")).into()
        })
    }

    fn glsl_type(&mut self) -> Step<(Scalar, usize)> {
        let name = self.word()?;
        Ok(Scalar::of_type(name).ok_or_else(|| format!("the type `{name}` is not supported"))?)
    }

    fn equal_to(&mut self, scalar: Scalar) -> Step<u32> {
        self.one_of(&[("==", ())])?;
        self.bits(scalar)
    }
}

type Parser = for<'t> fn(&mut Words<'t>) -> Step<Command<'t>>;

/// A phrase comes before any that it starts with.
const COMMANDS: &[(&str, Parser)] = &[
    ("link success", |_| Ok(Command::Link(true))),
    ("link error", |_| Ok(Command::Link(false))),
    ("clear color", |w| Ok(Command::ClearColor(w.numbers()?))),
    ("clear depth", |w| Ok(Command::ClearDepth(w.number()?))),
    ("clear", |_| Ok(Command::Clear)),
    ("uniform", uniform),
    ("ubo array index", |w| {
        Ok(Command::BlockArrayIndex(w.number()?))
    }),
    ("ortho", |w| {
        let sides = (!w.is_empty()).then(|| w.numbers());
        Ok(Command::Ortho(sides.transpose()?))
    }),
    ("draw rect", draw_rect),
    ("draw arrays", draw_arrays),
    ("enable", |w| {
        Ok(Command::Enable(w.one_of(CAPABILITIES)?, true))
    }),
    ("disable", |w| {
        Ok(Command::Enable(w.one_of(CAPABILITIES)?, false))
    }),
    ("depthfunc", |w| {
        Ok(Command::DepthFunction(w.one_of(COMPARISONS)?))
    }),
    ("blendfunc", |w| {
        Ok(Command::BlendFunction([
            w.one_of(FACTORS)?,
            w.one_of(FACTORS)?,
        ]))
    }),
    ("compute", |w| Ok(Command::Compute(w.numbers()?))),
    ("texture rgbw", |w| {
        Ok(Command::Texture(w.number()?, Pattern::Rgbw(w.numbers()?)))
    }),
    ("texture checkerboard", |w| {
        let [unit, _level] = w.numbers()?;
        let pattern = Pattern::Checkerboard(w.numbers()?, [w.numbers()?, w.numbers()?]);
        Ok(Command::Texture(unit, pattern))
    }),
    ("texture miptree", |w| {
        Ok(Command::Texture(w.number()?, Pattern::Miptree))
    }),
    ("texparameter 2D", texture_parameter),
    ("image texture", |w| Ok(Command::ImageTexture(w.number()?))),
    ("fb tex 2d", |w| Ok(Command::TargetTexture(w.number()?))),
    ("memory barrier", |_| Ok(Command::MemoryBarrier)),
    ("ssbo", storage_buffer),
    ("atomic counters", |w| {
        let bytes = w.number::<u32>()?.saturating_mul(4);
        Ok(Command::NewBuffer(BufferName::Counters(0), bytes))
    }),
    ("tolerance", |w| Ok(Command::Tolerance(w.numbers()?))),
    ("probe ssbo", |w| {
        let ((scalar, _), [binding, offset]) = (w.glsl_type()?, w.numbers()?);
        let buffer = BufferName::Storage(binding);
        Ok(Command::ProbeWord(
            buffer,
            offset,
            scalar,
            w.equal_to(scalar)?,
        ))
    }),
    ("probe atomic counter", |w| {
        let (offset, scalar) = (w.number::<u32>()?.saturating_mul(4), Scalar::Uint);
        let buffer = BufferName::Counters(0);
        Ok(Command::ProbeWord(
            buffer,
            offset,
            scalar,
            w.equal_to(scalar)?,
        ))
    }),
    ("probe depth", |w| {
        Ok(Command::ProbeDepth(w.numbers()?, w.number()?))
    }),
    ("probe all", |w| probe(w, |_| Ok(Area::All))),
    ("probe rect", |w| {
        probe(w, |w| Ok(Area::Pixels(w.numbers()?)))
    }),
    ("probe", |w| {
        probe(w, |w| {
            Ok(Area::Pixels([w.number()?, w.number()?, 1.0, 1.0]))
        })
    }),
    ("relative probe rect", |w| {
        probe(w, |w| Ok(Area::RelativeRect(w.numbers()?)))
    }),
    ("relative probe", |w| {
        probe(w, |w| Ok(Area::RelativePoint(w.numbers()?)))
    }),
];

impl<'t> Command<'t> {
    pub fn parse(words: &mut Words<'t>) -> Step<Self> {
        match COMMANDS.iter().find(|(phrase, _)| words.skip(phrase)) {
            Some((_, parse)) => parse(words),
            None => {
                let line = words.0.make_contiguous().join(" ");
                Err(format!("the command `{line}` is not supported").into())
            }
        }
    }
}

fn uniform<'t>(words: &mut Words<'t>) -> Step<Command<'t>> {
    let ((scalar, count), name) = (words.glsl_type()?, words.word()?);
    let mut values = vec![words.bits(scalar)?];
    while values.len() < count && !words.is_empty() {
        values.push(words.bits(scalar)?);
    }
    // As in piglit, values that are left out are zero.
    values.resize(count, 0);
    Ok(Command::Uniform(name, scalar, values))
}

fn draw_arrays<'t>(words: &mut Words<'t>) -> Step<Command<'t>> {
    let is_instanced = words.skip("instanced");
    let topology = words.one_of(&[
        ("GL_POINTS", Topology::Points),
        ("GL_LINES", Topology::Lines),
        ("GL_LINE_STRIP", Topology::LineStrip),
        ("GL_TRIANGLES", Topology::Triangles),
        ("GL_TRIANGLE_STRIP", Topology::TriangleStrip),
        ("GL_TRIANGLE_FAN", Topology::TriangleFan),
    ])?;
    Ok(Command::DrawArrays(
        topology,
        words.numbers()?,
        if is_instanced { words.number()? } else { 1 },
    ))
}

const CAPABILITIES: &[(&str, Capability)] = &[
    ("GL_DEPTH_TEST", Capability::DepthTest),
    ("GL_BLEND", Capability::Blend),
    ("GL_CULL_FACE", Capability::CullFace),
    ("GL_PROGRAM_POINT_SIZE", Capability::ProgramPointSize),
];

const COMPARISONS: &[(&str, Compare)] = &[
    ("GL_NEVER", Compare::Never),
    ("GL_LESS", Compare::Less),
    ("GL_EQUAL", Compare::Equal),
    ("GL_LEQUAL", Compare::LessOrEqual),
    ("GL_GREATER", Compare::Greater),
    ("GL_NOTEQUAL", Compare::NotEqual),
    ("GL_GEQUAL", Compare::GreaterOrEqual),
    ("GL_ALWAYS", Compare::Always),
];

const FACTORS: &[(&str, Factor)] = &[
    ("GL_ZERO", Factor::Of(Term::Zero)),
    ("GL_ONE", Factor::OneMinus(Term::Zero)),
    ("GL_SRC_COLOR", Factor::Of(Term::Source)),
    ("GL_ONE_MINUS_SRC_COLOR", Factor::OneMinus(Term::Source)),
    ("GL_DST_COLOR", Factor::Of(Term::Destination)),
    (
        "GL_ONE_MINUS_DST_COLOR",
        Factor::OneMinus(Term::Destination),
    ),
    ("GL_SRC_ALPHA", Factor::Of(Term::SourceAlpha)),
    (
        "GL_ONE_MINUS_SRC_ALPHA",
        Factor::OneMinus(Term::SourceAlpha),
    ),
    ("GL_DST_ALPHA", Factor::Of(Term::DestinationAlpha)),
    (
        "GL_ONE_MINUS_DST_ALPHA",
        Factor::OneMinus(Term::DestinationAlpha),
    ),
];

fn draw_rect<'t>(words: &mut Words<'t>) -> Step<Command<'t>> {
    let (in_pixels, is_textured) = (words.skip("ortho"), words.skip("tex"));
    Ok(Command::DrawRect {
        in_pixels,
        rect: words.numbers()?,
        texture: is_textured.then(|| words.numbers()).transpose()?,
    })
}

fn texture_parameter<'t>(words: &mut Words<'t>) -> Step<Command<'t>> {
    use Filter::{Linear, Nearest};
    let filters = [
        ("nearest", (Nearest, None)),
        ("linear", (Linear, None)),
        ("nearest_mipmap_nearest", (Nearest, Some(Nearest))),
        ("nearest_mipmap_linear", (Nearest, Some(Linear))),
        ("linear_mipmap_nearest", (Linear, Some(Nearest))),
        ("linear_mipmap_linear", (Linear, Some(Linear))),
    ];
    let wraps = [
        ("clamp_to_edge", Wrap::Clamp),
        ("repeat", Wrap::Repeat),
        ("mirrored_repeat", Wrap::Mirror),
        ("clamp_to_border", Wrap::Decal),
    ];
    Ok(Command::TextureParameter(match words.word()? {
        "mag" => TextureParameter::Magnify(words.one_of(&filters[..2])?.0),
        "min" => {
            let (filter, mipmap) = words.one_of(&filters)?;
            TextureParameter::Minify(filter, mipmap)
        }
        "wrap_s" => TextureParameter::Wrap(0, words.one_of(&wraps)?),
        "wrap_t" => TextureParameter::Wrap(1, words.one_of(&wraps)?),
        other => return Err(format!("the texture parameter `{other}` is not supported").into()),
    }))
}

fn storage_buffer<'t>(words: &mut Words<'t>) -> Step<Command<'t>> {
    let buffer = BufferName::Storage(words.number()?);
    if !words.skip("subdata") {
        return Ok(Command::NewBuffer(buffer, words.number()?));
    }
    let ((scalar, _), offset) = (words.glsl_type()?, words.number()?);
    Ok(Command::SetWord(buffer, offset, words.bits(scalar)?))
}

fn probe<'t>(words: &mut Words<'t>, area: fn(&mut Words) -> Step<Area>) -> Step<Command<'t>> {
    let channels = words.one_of(&[("rgb", 3), ("rgba", 4)])?;
    let area = area(words)?;
    let color: Step<_> = (0..channels).map(|_| words.number()).collect();
    Ok(Command::Probe(area, color?))
}
