//! GLSL's texture and image functions, each as a function of the kernel.

use shadelane_ir::interface::{self, Dimension};
use shadelane_ir::{Call, Function, Level, Op, TextureAction, TextureOp, TextureOperands, Value};

use super::code::Code;
use super::codec;
use super::cube::Face;
use super::filter::{Axis, Coordinate, MipLevel, Place, Reader, Source, Tie, inside};
use crate::texture::descriptor;
use crate::{Compare, Encoding, Filter, Swizzle, TexelFormat, Wrap};

/// The function that does `op`, with the operands and results of `call`.
pub fn access(
    op: TextureOp,
    call: &Call,
    declared: &interface::Texture,
    source: Option<Source>,
) -> Function {
    let c = Code::new(format!("{}.{:?}", declared.name, op.action).to_lowercase());
    let args = c.params(call.args.len());
    let mut results = match source {
        Some(source) => {
            let format = declared
                .format
                .as_deref()
                .and_then(TexelFormat::of_qualifier);
            let mut reader = Reader::new(&c, source);
            reader.has_finite_texels |= op.compares;
            reader.source.is_on_grid &= declared.dimension != Dimension::Cube;
            let access = Access {
                reader,
                format,
                operands: TextureOperands::new(declared, op, &args),
                op,
                declared,
            };
            access.build()
        }
        None => unbound(&c, op, declared),
    };
    results.truncate(call.results.len());
    c.finish(&results)
}

fn unbound(c: &Code, op: TextureOp, declared: &interface::Texture) -> Vec<Value> {
    let (zero, one) = (c.constant(0), codec::one(c, declared.kind));
    match op.action {
        TextureAction::Size | TextureAction::Levels => vec![c.constant(1); 4],
        TextureAction::Gather(3) if !op.compares => vec![one; 4],
        TextureAction::Sample | TextureAction::Fetch if !declared.is_image => {
            vec![zero, zero, zero, one]
        }
        _ => vec![zero; 4],
    }
}

/// Where a sample lies, whatever the level.
struct Site<'c> {
    coordinates: Vec<Coordinate>,
    /// For a cube array, the layer of the cube's first face.
    layer: Option<Value>,
    face: Option<Face<'c>>,
}

struct Access<'c> {
    reader: Reader<'c>,
    format: Option<TexelFormat>,
    operands: TextureOperands<'c>,
    op: TextureOp,
    declared: &'c interface::Texture,
}

impl<'c> Access<'c> {
    fn build(&self) -> Vec<Value> {
        let (c, reader, data) = (self.reader.code, &self.reader, self.operands.data);
        let texels = reader.source.texels;
        match self.op.action {
            TextureAction::Sample => self.sample(),
            TextureAction::Gather(channel) => self.gather(channel),
            TextureAction::Size => self.size(),
            TextureAction::Levels => vec![reader.describe(descriptor::LEVELS)],
            TextureAction::QueryLevel => self.query_level(),
            TextureAction::Fetch => self.fetch(),
            TextureAction::Write => self.at_texel(Vec::new(), |index| {
                let channels = self.narrow(data.to_vec());
                match self.is_packed() {
                    true => reader.codec.store_at_byte(texels, index, &channels),
                    false => reader.codec.store(texels, index, &channels),
                }
                Vec::new()
            }),
            TextureAction::Atomic(atomic) => self.at_texel(vec![c.constant(0)], |index| {
                let args = [index, data[0], data[data.len() - 1]];
                vec![c.builder().atomic(atomic, texels, args)]
            }),
        }
    }

    fn fetch(&self) -> Vec<Value> {
        let Reader {
            code: c,
            codec,
            source,
            ..
        } = self.reader;
        let channels = |words: &[Value]| self.swizzle(&self.narrow(codec.decode(words)));
        let zeros = vec![c.constant(0); 4];
        let outside = if source.shape.decodes_outside {
            channels(&zeros)
        } else {
            zeros
        };
        self.at_texel(outside, |index| match self.is_packed() {
            true => channels(&codec.load_at_byte(source.texels, index)),
            false => channels(&codec.load(source.texels, index)),
        })
    }

    fn is_cube(&self) -> bool {
        self.declared.dimension == Dimension::Cube
    }

    /// Whether texels share words. Their indices are then in bytes.
    fn is_packed(&self) -> bool {
        self.declared.dimension == Dimension::Buffer && self.reader.codec.format.bytes() < 4
    }

    fn is_in_texels(&self) -> bool {
        self.declared.dimension == Dimension::Rect || self.reader.source.shape.state.is_unnormalized
    }

    fn swizzle(&self, channels: &[Value]) -> Vec<Value> {
        let pick = |swizzle| match swizzle {
            Swizzle::Channel(index) => channels[usize::from(index % 4)],
            Swizzle::Zero => self.reader.code.constant(0),
            Swizzle::One => codec::one(self.reader.code, self.declared.kind),
        };
        self.reader.source.shape.swizzle.map(pick).to_vec()
    }

    fn level(&self, number: Value) -> MipLevel {
        let is_volume = self.declared.dimension == Dimension::D3;
        self.reader.level(number, is_volume)
    }

    /// The level that an integer operand names.
    fn named_level(&self) -> MipLevel {
        match self.operands.level {
            &[number] if self.reader.source.shape.level_bound > 0 => self.level(number),
            _ => self.reader.base_level(),
        }
    }

    fn size(&self) -> Vec<Value> {
        let (c, size) = (self.reader.code, self.named_level().size);
        match self.declared.dimension {
            Dimension::D1 => vec![size[0], size[2]],
            Dimension::Cube => vec![size[0], size[1], c.op(Op::UDiv, &[size[2], c.constant(6)])],
            _ => size.to_vec(),
        }
    }

    /// A texel as an image's format qualifier holds it.
    fn narrow(&self, texel: Vec<Value>) -> Vec<Value> {
        let codec = self.reader.codec;
        match self.format {
            Some(format) => codec.narrow(&texel, format),
            None => texel,
        }
    }

    /// Does `access` to the texel at the integer operands. If there is none, it gives `outside`.
    fn at_texel(
        &self,
        outside: Vec<Value>,
        access: impl FnOnce(Value) -> Vec<Value>,
    ) -> Vec<Value> {
        let (c, operands) = (self.reader.code, &self.operands);
        let level = self.named_level();
        let mut at = [None, None, operands.layer];
        for (axis, &coordinate) in operands.coordinates.iter().enumerate() {
            let offset = operands.offsets.get(axis);
            at[axis] = Some(offset.map_or(coordinate, |&offset| c.iadd(coordinate, offset)));
        }
        let bounds = at.into_iter().zip(level.size).chain([(
            operands.level.first().copied(),
            self.reader.describe(descriptor::LEVELS),
        )]);
        let tests = bounds.filter_map(|(index, bound)| Some(c.ult(index?, bound)));
        let is_inside = tests.reduce(|a, b| c.both(a, b)).expect("there is an x");
        if self.declared.is_multisample {
            let first = c.imul(
                at[2].unwrap_or(c.constant(0)),
                self.reader.describe(descriptor::LEVELS),
            );
            at[2] = Some(
                operands
                    .level
                    .first()
                    .map_or(first, |&sample| c.iadd(first, sample)),
            );
        }
        let index = match (self.is_packed(), at[0]) {
            (true, Some(x)) => c.scaled(x, self.reader.codec.format.bytes()),
            _ => self.reader.index(&level, at),
        };
        c.choose(is_inside, || access(index), || outside)
    }

    fn site(&self) -> Site<'c> {
        let (c, operands) = (self.reader.code, &self.operands);
        let faces = if self.is_cube() { 6.0 } else { 1.0 };
        let layer = operands.layer.map(|layer| {
            let layers = c.float_of(self.reader.describe(descriptor::SIZE + 2));
            let first = c.fmul(c.op(Op::RoundEven, &[layer]), faces);
            c.int_of(c.clamp(first, 0.0, c.fsub(layers, faces)))
        });
        if self.is_cube() {
            let direction = vector(operands.coordinates);
            let face = Face::of(c, direction);
            let places = face.project(direction);
            return Site {
                coordinates: places.map(|p| Coordinate::Normalized(p, None)).to_vec(),
                layer,
                face: Some(face),
            };
        }
        let coordinate = |(axis, &place): (usize, &Value)| {
            let offset = operands.offsets.get(axis).map(|&offset| c.float_of(offset));
            match self.is_in_texels() {
                true => Coordinate::Texels(offset.map_or(place, |o| c.fadd(place, o))),
                false => Coordinate::Normalized(place, offset),
            }
        };
        let coordinates = operands.coordinates.iter().enumerate().map(coordinate);
        Site {
            coordinates: coordinates.collect(),
            layer,
            face: None,
        }
    }

    /// The level of detail, with the sampler's bias and within its limits.
    fn detail(&self, site: &Site) -> Value {
        let (c, detail) = (self.reader.code, self.shaders_detail(site));
        match self.reader.source.shape.state.detail {
            Some([bias, least, most]) => c.clamp(c.fadd(detail, bias), least, most),
            None => detail,
        }
    }

    /// The level of detail, before any clamp.
    fn shaders_detail(&self, site: &Site) -> Value {
        let (c, operands) = (self.reader.code, &self.operands);
        let steps: Vec<Value> = match self.op.level {
            Level::Explicit => return operands.level[0],
            Level::Base if self.op.action != TextureAction::QueryLevel => return c.constant(0.0),
            Level::Gradients => operands.level.to_vec(),
            _ => [Op::Ddx, Op::Ddy]
                .iter()
                .flat_map(|&op| operands.coordinates.iter().map(move |&v| c.op(op, &[v])))
                .collect(),
        };
        let squared_length = |step: &[Value]| {
            let step = match &site.face {
                Some(face) => face
                    .project_step(vector(operands.coordinates), vector(step))
                    .to_vec(),
                None => step.to_vec(),
            };
            let in_texels = |(part, axis)| match self.is_in_texels() {
                true => part,
                false => c.fmul(
                    part,
                    c.float_of(self.reader.describe(descriptor::SIZE + axis)),
                ),
            };
            let mut parts = step.into_iter().zip(0..).map(in_texels);
            let first = parts.next().expect("there is an x");
            parts.fold(c.fmul(first, first), |sum, part| c.fma(part, part, sum))
        };
        let (across, down) = steps.split_at(operands.coordinates.len());
        let longest = c.fmax(squared_length(across), squared_length(down));
        let doubled = || c.op(Op::Log2, &[longest]);
        match (self.op.level, self.op.action) {
            (Level::Bias, _) => c.fma(doubled(), 0.5, operands.level[0]),
            (_, TextureAction::QueryLevel) => c.fmul(doubled(), 0.5),
            _ if self.reader.source.shape.state.detail.is_some() => c.fmul(doubled(), 0.5),
            // A sample treats all that is not above 0 alike.
            _ => {
                let is_minified = c.any_nearby(c.flt(1.0, longest));
                let detail = || vec![c.fmul(doubled(), 0.5)];
                c.choose(is_minified, detail, || vec![c.constant(0.0)])[0]
            }
        }
    }

    /// The level that a minifying sample reads, with a fraction if it reads two.
    fn chosen_level(&self, detail: Value, between: Filter) -> Value {
        let c = self.reader.code;
        let last = c.fsub(c.float_of(self.reader.describe(descriptor::LEVELS)), 1.0);
        match between {
            Filter::Nearest => c.clamp(c.ceil(c.fsub(detail, 0.5)), 0.0, last),
            Filter::Linear => c.clamp(detail, 0.0, last),
        }
    }

    fn query_level(&self) -> Vec<Value> {
        let detail = self.detail(&self.site());
        let chosen = match self.reader.sampler.mipmap {
            Some(between) => self.chosen_level(detail, between),
            None => self.reader.code.constant(0.0),
        };
        vec![chosen, detail]
    }

    fn sample(&self) -> Vec<Value> {
        let (c, sampler) = (self.reader.code, self.reader.sampler);
        let site = self.site();
        let at_base = |filter| self.filter(&site, &self.reader.base_level(), filter);
        let needs_detail = sampler.mipmap.is_some() || sampler.minify != sampler.magnify;
        let is_base =
            self.op.level == Level::Base && self.reader.source.shape.state.detail.is_none();
        let raw = if is_base || !needs_detail {
            at_base(sampler.magnify)
        } else {
            let detail = self.detail(&site);
            let minified = || match sampler.mipmap {
                Some(between) => self.across_levels(&site, detail, between),
                None => at_base(sampler.minify),
            };
            let mut is_minified = c.flt(0.0, detail);
            if sampler.minify == sampler.magnify {
                // Both ways then give the same, but the base level's size is uniform.
                is_minified = c.any_nearby(is_minified);
            }
            c.choose(is_minified, minified, || at_base(sampler.magnify))
        };
        match self.op.compares {
            true => raw,
            false => self.swizzle(&self.reader.codec.normalize(&raw)),
        }
    }

    fn across_levels(&self, site: &Site, detail: Value, between: Filter) -> Vec<Value> {
        let (c, sampler) = (self.reader.code, self.reader.sampler);
        let at = |number| self.filter(site, &self.level(number), sampler.minify);
        let chosen = self.chosen_level(detail, between);
        // The bound lets the levels' starts be looked up with no test.
        let number = c.umin(c.int_of(chosen), self.reader.source.shape.level_bound);
        let first = at(number);
        match between {
            Filter::Nearest => first,
            Filter::Linear => {
                let weight = c.fsub(chosen, c.floor(chosen));
                self.reader
                    .mix_lazily(&first, weight, || at(c.iadd(number, 1)))
            }
        }
    }

    /// The raw channels, or the comparison, filtered within one level.
    fn filter(&self, site: &Site, level: &MipLevel, filter: Filter) -> Vec<Value> {
        let axis = |(axis, &place)| match site.face {
            Some(_) => self.face_axis(level, place, filter),
            None => self.reader.axis(level, axis, place, filter, Tie::Upper),
        };
        let axes: Vec<_> = site.coordinates.iter().enumerate().map(axis).collect();
        let read = |place| self.read(site, level, place, filter);
        let anywhere = || self.reader.blend(&axes, site.layer, &read);
        let (Some(face), Filter::Linear) = (&site.face, filter) else {
            return anywhere();
        };
        // Away from its edges, a face is one more layer of a flat picture.
        let c = self.reader.code;
        let is_within = c.ult(
            c.umax(axes[0].first.index, axes[1].first.index),
            c.isub(level.size[0], 1),
        );
        let on_face = || {
            let layer = site
                .layer
                .map_or(face.number(), |cube| c.iadd(cube, face.number()));
            self.reader
                .blend(&axes, Some(layer), &|place| self.texel(level, place))
        };
        c.choose(c.seldom_nearby(c.not(is_within)), anywhere, on_face)
    }

    /// The taps on a cube's face. A linear one may lie just off it.
    fn face_axis(&self, level: &MipLevel, place: Coordinate, filter: Filter) -> Axis {
        let (c, reader) = (self.reader.code, &self.reader);
        let side = c.float_of(level.size[0]);
        match filter {
            Filter::Nearest => {
                Axis::nearest(reader.wrap(Wrap::Clamp, reader.in_texels(place, side, 0.0), side))
            }
            Filter::Linear => {
                let place = reader.in_texels(place, side, -0.5);
                reader.unwrapped(c.clamp(place, -0.5, c.fsub(side, 0.5)))
            }
        }
    }

    fn read(&self, site: &Site, level: &MipLevel, mut place: Place, filter: Filter) -> Vec<Value> {
        let c = self.reader.code;
        if let (Some(face), [Some(x), Some(y), cube]) = (&site.face, place.at) {
            let on_face = vec![x, y, face.number()];
            let at = match filter {
                Filter::Nearest => on_face,
                Filter::Linear => {
                    let is_on_face = c.ult(c.umax(x, y), level.size[0]);
                    c.choose(
                        is_on_face,
                        || on_face,
                        || self.over_edge(face, level, [x, y]),
                    )
                }
            };
            let layer = cube.map_or(at[2], |cube| c.iadd(cube, at[2]));
            place.at = [at[0], at[1], layer].map(Some);
            place.follows = None;
        }
        self.texel(level, place)
    }

    /// The raw channels, or the comparison.
    fn texel(&self, level: &MipLevel, place: Place) -> Vec<Value> {
        let (c, raw) = (self.reader.code, self.reader.texel(level, place));
        let Some(mut reference) = self.operands.reference else {
            return raw;
        };
        if self.reader.codec.format == TexelFormat::even(1, 16, Encoding::Unorm) {
            reference = c.clamp(reference, 0.0, 1.0);
        }
        let depth = self.reader.codec.normalize(&raw)[0];
        let passes = compare(c, self.reader.sampler.compare, reference, depth);
        vec![c.select(passes, 1.0, 0.0)]
    }

    /// The x, y and face of the texel that stands where one just off `face` would.
    fn over_edge(&self, face: &Face, level: &MipLevel, texel: [Value; 2]) -> Vec<Value> {
        let c = self.reader.code;
        let side = c.float_of(level.size[0]);
        let step = c.fdiv(2.0, side);
        let centre = texel.map(|index| c.fma(c.fadd(c.float_of(index), 0.5), step, -1.0));
        let direction = face.direction(centre);
        let neighbour = Face::of(c, direction);
        let [x, y] = (neighbour.project(direction))
            .map(|place| self.reader.wrap(Wrap::Clamp, c.fmul(place, side), side));
        vec![x.index, y.index, neighbour.number()]
    }

    fn gather(&self, channel: u8) -> Vec<Value> {
        let (c, reader) = (self.reader.code, &self.reader);
        let (site, level) = (self.site(), reader.base_level());
        let taps = [0, 1].map(|axis| {
            let side = c.float_of(level.size[axis]);
            let first = c.floor(reader.in_texels(site.coordinates[axis], side, -0.5));
            [first, c.fadd(first, 1.0)].map(|index| match site.face {
                Some(_) => inside(c.int_of(c.clamp(index, -1.0, side))),
                None => reader.wrap(reader.sampler.wrap[axis], index, side),
            })
        });
        let corner = |(x, y): (usize, usize)| {
            let place = Place::in_layer(site.layer).with(c, 0, taps[0][x]);
            let raw = self.read(&site, &level, place.with(c, 1, taps[1][y]), Filter::Linear);
            match self.op.compares {
                true => raw[0],
                false => self.swizzle(&reader.codec.normalize(&raw))[usize::from(channel)],
            }
        };
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(corner).to_vec()
    }
}

fn vector(values: &[Value]) -> [Value; 3] {
    [values[0], values[1], values[2]]
}

fn compare(c: &Code, test: Compare, a: Value, b: Value) -> Value {
    match test {
        Compare::Less => c.flt(a, b),
        Compare::LessOrEqual => c.fle(a, b),
        Compare::Greater => c.flt(b, a),
        Compare::GreaterOrEqual => c.fle(b, a),
        Compare::Equal => c.feq(a, b),
        Compare::NotEqual => c.fne(a, b),
        Compare::Never | Compare::Always => c.builder().bool(test == Compare::Always),
    }
}
