//! Wrapping, addressing and filtering within one mipmap level.
//!
//! Each axis is worked out by itself, and a texel's index is its row's start plus x. So what
//! depends on one coordinate can be hoisted, and neighbouring pixels load neighbouring words.

use shadelane_ir::{MemoryId, Value};

use super::code::Code;
use super::codec::Codec;
use crate::texture::{TextureShape, descriptor};
use crate::{Filter, Sampler, Wrap};

/// Adding this and taking it away rounds a place to eight bits of fraction.
const SNAPPER: f32 = 1.5 * (1 << (23 - 8)) as f32;

/// A bound texture, as a kernel sees it.
#[derive(Clone, Copy)]
pub struct Source {
    pub shape: TextureShape,
    pub descriptor: MemoryId,
    pub texels: MemoryId,
    /// Whether the kernel runs over a grid, which is often that of the texels.
    pub is_on_grid: bool,
}

/// Where one level's texels are.
pub struct MipLevel {
    /// Width, height and layers.
    pub size: [Value; 3],
    start: Value,
    row_stride: Value,
    layer_stride: Value,
}

#[derive(Clone, Copy)]
pub enum Coordinate {
    Texels(Value),
    /// From 0 to 1 across the level, plus an offset in texels as a float.
    Normalized(Value, Option<Value>),
}

/// Which texel a nearest sample takes when it lies on the line between two.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    Lower,
    Upper,
}

/// A column, row or slice that a sample reads.
#[derive(Clone, Copy)]
pub struct Tap {
    pub index: Value,
    /// False where the border takes its place.
    pub is_inside: Option<Value>,
    pub follows: Option<Follows>,
}

/// Says that a tap is mostly the one after another, so that both can be loaded at once.
#[derive(Clone, Copy)]
pub struct Follows {
    index: Value,
    /// Where it is not, as at the seam of a picture that repeats.
    except: Option<Value>,
}

/// The taps along one axis.
#[derive(Clone, Copy)]
pub struct Axis {
    pub first: Tap,
    /// A linear filter's second tap, and its weight.
    pub second: Option<(Tap, Value)>,
    /// Whether samples tend to fall on texels' centres, so that the weight is worth a test for 0.
    pub is_often_centred: bool,
}

/// A texel's x, y and layer. Those that the texture lacks are `None`.
#[derive(Clone, Copy)]
pub struct Place {
    pub at: [Option<Value>; 3],
    pub is_inside: Option<Value>,
    /// What its x follows.
    pub follows: Option<Follows>,
}

/// Writes the code that reads one texture.
pub struct Reader<'c> {
    pub code: &'c Code,
    pub codec: Codec<'c>,
    pub source: Source,
    pub sampler: Sampler,
    /// Whether a weight of 0 is enough to leave a texel out, since none is an infinity or a NaN.
    pub has_finite_texels: bool,
}

impl<'c> Reader<'c> {
    pub fn new(code: &'c Code, source: Source) -> Self {
        let format = source.shape.format;
        Self {
            code,
            codec: Codec::new(code, format),
            sampler: source.shape.state.sampler,
            source,
            has_finite_texels: format.is_normalized(),
        }
    }

    pub fn describe(&self, word: u32) -> Value {
        self.code.load(self.source.descriptor, word)
    }

    pub fn base_level(&self) -> MipLevel {
        MipLevel {
            size: [0, 1, 2].map(|axis| self.describe(descriptor::SIZE + axis)),
            start: self.describe(descriptor::STARTS),
            row_stride: self.describe(descriptor::ROW_STRIDE),
            layer_stride: self.describe(descriptor::LAYER_STRIDE),
        }
    }

    /// The level with this integer number. Only a volume's layers shrink with it.
    pub fn level(&self, number: Value, is_volume: bool) -> MipLevel {
        let c = self.code;
        let size = [0, 1, 2].map(|axis| {
            let side = self.describe(descriptor::SIZE + axis);
            match axis < 2 || is_volume {
                true => c.umax(c.ushr(side, number), 1),
                false => side,
            }
        });
        let texel_words = self.codec.format.words();
        MipLevel {
            size,
            start: c.load(self.source.descriptor, c.iadd(number, descriptor::STARTS)),
            row_stride: c.imul(size[0], self.describe(descriptor::ROW_STRIDE_PER_TEXEL)),
            layer_stride: c.scaled(c.imul(size[0], size[1]), texel_words),
        }
    }

    /// The taps for a sample at `place` along one axis.
    pub fn axis(
        &self,
        level: &MipLevel,
        axis: usize,
        place: Coordinate,
        filter: Filter,
        tie: Tie,
    ) -> Axis {
        let (c, wrap) = (self.code, self.sampler.wrap[axis]);
        let side = c.float_of(level.size[axis]);
        if filter == Filter::Nearest {
            let place = self.in_texels(place, side, 0.0);
            let index = match (tie, wrap) {
                (Tie::Lower, _) => c.fsub(c.ceil(place), 1.0),
                // Once clamped it is not negative, so the conversion's truncation is a floor.
                (Tie::Upper, Wrap::Clamp) => place,
                (Tie::Upper, _) => c.floor(place),
            };
            return Axis::nearest(self.wrap(wrap, index, side));
        }

        let is_often_centred = matches!(place, Coordinate::Texels(_));
        let place = match self.source.shape.state.is_snapped {
            true => c.fsub(self.in_texels(place, side, SNAPPER - 0.5), SNAPPER),
            false => self.in_texels(place, side, -0.5),
        };
        if wrap == Wrap::Clamp {
            // On the last texel the weight is 0, so the second tap needs no clamp.
            return Axis {
                is_often_centred,
                ..self.unwrapped(c.clamp(place, 0.0, c.fsub(side, 1.0)))
            };
        }
        let index = c.floor(place);
        // An infinite coordinate would give a weight of NaN.
        let weight = c.fmax(c.fsub(place, index), 0.0);
        let first = self.wrap(wrap, index, side);
        let second = match wrap {
            Wrap::Repeat => {
                let next = c.iadd(first.index, 1);
                let wraps = c.ieq(next, level.size[axis]);
                inside(c.select(wraps, 0, next)).following(first.index, Some(wraps))
            }
            _ => self.wrap(wrap, c.fadd(index, 1.0), side),
        };
        Axis {
            first,
            second: Some((second, weight)),
            is_often_centred,
        }
    }

    /// The linear taps around a finite `place`, on which texel centres are whole numbers.
    pub fn unwrapped(&self, place: Value) -> Axis {
        let c = self.code;
        let whole = c.floor(place);
        let index = c.int_of(whole);
        Axis {
            first: inside(index),
            second: Some((
                inside(c.iadd(index, 1)).following(index, None),
                c.fsub(place, whole),
            )),
            is_often_centred: false,
        }
    }

    /// The coordinate in texels, plus `shift`.
    pub fn in_texels(&self, place: Coordinate, side: Value, shift: f32) -> Value {
        let c = self.code;
        match place {
            Coordinate::Texels(place) if shift == 0.0 => place,
            Coordinate::Texels(place) => c.fadd(place, shift),
            Coordinate::Normalized(place, None) if shift == 0.0 => c.fmul(place, side),
            Coordinate::Normalized(place, None) => c.fma(place, side, shift),
            Coordinate::Normalized(place, Some(offset)) => {
                c.fma(place, side, c.fadd(offset, shift))
            }
        }
    }

    /// Brings a texel's index, a whole float, onto a side of this length.
    pub fn wrap(&self, wrap: Wrap, index: Value, side: Value) -> Tap {
        let c = self.code;
        let modulo = |period: Value| {
            // From the texel's centre, the rounded reciprocal cannot land in the wrong period.
            let inverse = c.fdiv(1.0, period);
            let periods = c.floor(c.fma(index, inverse, c.fmul(inverse, 0.5)));
            c.fma(periods, c.fneg(period), index)
        };
        let wrapped = match wrap {
            Wrap::Clamp | Wrap::Decal => index,
            Wrap::Repeat => modulo(side),
            Wrap::Mirror => {
                let period = c.fadd(side, side);
                let index = modulo(period);
                c.fmin(index, c.fsub(c.fsub(period, 1.0), index))
            }
        };
        let clamped = c.clamp(wrapped, 0.0, c.fsub(side, 1.0));
        Tap {
            index: c.int_of(clamped),
            is_inside: (wrap == Wrap::Decal).then(|| c.feq(clamped, index)),
            follows: None,
        }
    }

    /// Filters what `read` gives at each tap. A tap whose weight is 0 has no part in it.
    pub fn blend(
        &self,
        axes: &[Axis],
        layer: Option<Value>,
        read: &dyn Fn(Place) -> Vec<Value>,
    ) -> Vec<Value> {
        let (c, place) = (self.code, Place::in_layer(layer));
        let may_be_centred = self.source.is_on_grid && self.source.shape.state.is_snapped;
        match *axes {
            // Both taps along x come in one load, so its test is outside.
            [
                x @ Axis {
                    second: Some((_, weight)),
                    ..
                },
                y,
            ] if may_be_centred => {
                let y = Axis {
                    is_often_centred: true,
                    ..y
                };
                let along = |x| self.blend_from(&[x, y], place, read);
                let is_between = c.any_nearby(c.fne(weight, 0.0));
                c.choose(is_between, || along(x), || along(Axis::nearest(x.first)))
            }
            _ => self.blend_from(axes, place, read),
        }
    }

    fn blend_from(
        &self,
        axes: &[Axis],
        place: Place,
        read: &dyn Fn(Place) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some((axis, inner)) = axes.split_last() else {
            return read(place);
        };
        let at = |tap| self.blend_from(inner, place.with(self.code, inner.len(), tap), read);
        let first = at(axis.first);
        match axis.second {
            Some((second, weight)) if self.has_finite_texels && !axis.is_often_centred => {
                self.code.mix(&first, &at(second), weight)
            }
            Some((second, weight)) if !axis.is_often_centred => {
                let (c, mixed) = (self.code, self.code.mix(&first, &at(second), weight));
                let pick = |(mixed, first)| c.select(c.fne(weight, 0.0), mixed, first);
                mixed.into_iter().zip(first).map(pick).collect()
            }
            Some((second, weight)) => self.mix_lazily(&first, weight, || at(second)),
            None => first,
        }
    }

    /// `first`, mixed with `second`. That is computed only near where `weight` is not 0.
    pub fn mix_lazily(
        &self,
        first: &[Value],
        weight: Value,
        second: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        let c = self.code;
        let mut is_needed = c.fne(weight, 0.0);
        if self.has_finite_texels {
            is_needed = c.any_nearby(is_needed);
        }
        c.choose(
            is_needed,
            || c.mix(first, &second(), weight),
            || first.to_vec(),
        )
    }

    /// The first word of a texel.
    pub fn index(&self, level: &MipLevel, [x, y, layer]: [Option<Value>; 3]) -> Value {
        let c = self.code;
        let mut row = level.start;
        for (index, stride) in [(layer, level.layer_stride), (y, level.row_stride)] {
            if let Some(index) = index {
                row = c.iadd(row, c.imul(index, stride));
            }
        }
        let x = x.expect("every texture has an x");
        c.iadd(row, c.scaled(x, self.codec.format.words()))
    }

    /// The words of the border's texel.
    fn border(&self) -> [Value; 4] {
        match self.source.shape.state.border {
            Some(channels) => self
                .codec
                .format
                .encode(channels)
                .map(|word| self.code.constant(word)),
            None => [0, 1, 2, 3].map(|word| self.describe(descriptor::BORDER + word)),
        }
    }

    /// The raw channels of a texel, or of the border.
    pub fn texel(&self, level: &MipLevel, place: Place) -> Vec<Value> {
        let load = || {
            self.codec
                .load(self.source.texels, self.index(level, place.at))
        };
        let mut words = match place.follows {
            None => load(),
            Some(Follows { index, except }) => {
                let (c, [_, y, layer]) = (self.code, place.at);
                let previous = self.index(level, [Some(index), y, layer]);
                let each = self.codec.format.words();
                let next = Vec::from_iter(
                    (each..2 * each).map(|word| c.load(self.source.texels, c.iadd(previous, word))),
                );
                match except {
                    Some(except) => c.choose(c.seldom_nearby(except), load, || next),
                    None => next,
                }
            }
        };
        if let Some(is_inside) = place.is_inside {
            for (word, border) in words.iter_mut().zip(self.border()) {
                *word = self.code.select(is_inside, *word, border);
            }
        }
        self.codec.unpack(&words)
    }
}

impl Place {
    pub fn in_layer(layer: Option<Value>) -> Self {
        Self {
            at: [None, None, layer],
            is_inside: None,
            follows: None,
        }
    }

    pub fn with(mut self, code: &Code, axis: usize, tap: Tap) -> Self {
        self.at[axis] = Some(tap.index);
        if axis == 0 {
            self.follows = tap.follows;
        }
        self.is_inside = match (self.is_inside, tap.is_inside) {
            (Some(a), Some(b)) => Some(code.both(a, b)),
            (a, b) => a.or(b),
        };
        self
    }
}

impl Axis {
    pub fn nearest(first: Tap) -> Self {
        Self {
            first,
            second: None,
            is_often_centred: false,
        }
    }
}

impl Tap {
    fn following(self, index: Value, except: Option<Value>) -> Self {
        let follows = Some(Follows { index, except });
        Self { follows, ..self }
    }
}

pub fn inside(index: Value) -> Tap {
    Tap {
        index,
        is_inside: None,
        follows: None,
    }
}
