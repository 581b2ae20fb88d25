//! The simulators' texture unit: one level, filtered with exact weights.

use serde::Deserialize;

/// How a [`Texture`] is read between texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
}

/// How a [`Texture`] is read past its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wrap {
    Repeat,
    #[serde(alias = "clamp_to_edge")]
    Clamp,
}

/// A picture with its sampler.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    pub width: u32,
    pub height: u32,
    pub filter: Filter,
    pub wrap: Wrap,
    /// By layer, then row. A cube's layers are its faces: +X, -X, +Y, -Y, +Z, -Z.
    pub texels: Vec<[f32; 4]>,
}

impl Texture {
    pub fn layers(&self) -> u32 {
        let area = self.width as usize * self.height as usize;
        self.texels.len().checked_div(area).unwrap_or(0) as u32
    }

    /// The texel at whole coordinates, or zero outside the texture.
    pub fn fetch(&self, [x, y]: [i32; 2], layer: u32) -> [f32; 4] {
        if x as u32 >= self.width || y as u32 >= self.height {
            return [0.0; 4];
        }
        let row = layer as usize * self.height as usize + y as usize;
        let texel = self.texels.get(row * self.width as usize + x as usize);
        texel.copied().unwrap_or_default()
    }

    /// Filters at coordinates that run from 0 to 1, moved by `offset` texels.
    pub fn sample(&self, at: [f32; 2], layer: u32, offset: [i32; 2]) -> [f32; 4] {
        if self.filter == Filter::Nearest {
            let (corner, _) = self.locate(at, offset, 0.0);
            return self.wrapped(corner, layer);
        }
        let (_, [across, down]) = self.locate(at, offset, 0.5);
        let [d, c, b, a] = self.gather(at, layer, offset);
        let mix = |from: f32, to: f32, weight: f32| from + (to - from) * weight;
        std::array::from_fn(|i| mix(mix(a[i], b[i], across), mix(d[i], c[i], across), down))
    }

    /// The four texels that a bilinear sample reads, in the order of `textureGather`.
    pub fn gather(&self, at: [f32; 2], layer: u32, offset: [i32; 2]) -> [[f32; 4]; 4] {
        let ([x, y], _) = self.locate(at, offset, 0.5);
        [[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]].map(|texel| self.wrapped(texel, layer))
    }

    /// The texel that holds the point `back` texels before `at`, and how far into it that lies.
    fn locate(&self, at: [f32; 2], offset: [i32; 2], back: f32) -> ([i64; 2], [f32; 2]) {
        let size = [self.width, self.height];
        let point = [0, 1].map(|axis| at[axis] * size[axis] as f32 - back);
        let texel = [0, 1].map(|axis| point[axis].floor() as i32 as i64 + offset[axis] as i64);
        (texel, point.map(|point| point - point.floor()))
    }

    fn wrapped(&self, texel: [i64; 2], layer: u32) -> [f32; 4] {
        let wrap = |at: i64, size: u32| match self.wrap {
            Wrap::Repeat => at.rem_euclid(size.max(1) as i64) as i32,
            Wrap::Clamp => at.clamp(0, size.max(1) as i64 - 1) as i32,
        };
        let texel = [wrap(texel[0], self.width), wrap(texel[1], self.height)];
        self.fetch(texel, layer.min(self.layers().saturating_sub(1)))
    }
}

/// Where a direction meets a cube, before the divide by `major`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CubeCoordinates {
    pub face: u32,
    pub s: f32,
    pub t: f32,
    /// The component of the greatest magnitude, with its sign.
    pub major: f32,
}

/// Picks the face that a direction points at. Of equal components, z wins over y, and y over x.
pub fn cube_coordinates([x, y, z]: [f32; 3]) -> CubeCoordinates {
    let flip = |value: f32, by: f32| if by < 0.0 { -value } else { value };
    let (axis, s, t, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2, flip(x, z), -y, z)
    } else if y.abs() >= x.abs() {
        (1, x, flip(z, y), y)
    } else {
        (0, flip(-z, x), -y, x)
    };
    let face = axis * 2 + u32::from(major < 0.0);
    CubeCoordinates { face, s, t, major }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ramp(filter: Filter, wrap: Wrap) -> Texture {
        Texture {
            width: 2,
            height: 2,
            filter,
            wrap,
            texels: (0..4).map(|i| [i as f32; 4]).collect(),
        }
    }

    #[test]
    fn filters_and_wraps() {
        let red = |filter, wrap, at| ramp(filter, wrap).sample(at, 0, [0, 0])[0];
        assert_eq!(red(Filter::Linear, Wrap::Clamp, [0.5, 0.25]), 0.5);
        assert_eq!(red(Filter::Linear, Wrap::Clamp, [0.25, 0.5]), 1.0);
        assert_eq!(red(Filter::Linear, Wrap::Clamp, [1.0, 0.25]), 1.0);
        assert_eq!(red(Filter::Linear, Wrap::Repeat, [1.0, 0.25]), 0.5);
        assert_eq!(red(Filter::Nearest, Wrap::Repeat, [-0.1, 0.6]), 3.0);
    }

    #[test]
    fn picks_cube_faces() {
        let hit = cube_coordinates([-2.0, 0.5, 1.0]);
        assert_eq!((hit.face, hit.s, hit.t, hit.major), (1, 1.0, -0.5, -2.0));
    }
}
