//! The vertices and primitives of a test's draw commands.

use shadelane_ir::interface::Interface;

use super::Step;
use super::script::Attribute;
use crate::raster::Topology;

const MAX_VERTICES: u32 = 1 << 20;

/// What one draw command gives the vertex shader.
pub struct Vertices<'n> {
    pub first: u32,
    pub count: u32,
    /// Only those that the shader has.
    pub arrays: Vec<(&'n str, Vec<u32>)>,
    /// A list of points, of lines or of triangles.
    pub topology: Topology,
    pub indices: Vec<u32>,
}

impl<'n> Vertices<'n> {
    pub fn rect(shader: &'n Interface, rect: [f32; 4], texture: Option<[f32; 4]>) -> Self {
        let corners = |[x, y, width, height]: [f32; 4]| {
            let corners = [
                [x, y],
                [x + width, y],
                [x, y + height],
                [x + width, y + height],
            ];
            corners.as_flattened().iter().map(|c| c.to_bits()).collect()
        };
        let mut vertices = Self::new(shader, Topology::TriangleStrip, 0, 4);
        if let Some(name) = position_name(shader) {
            vertices.arrays.push((name, corners(rect)));
        }
        if let Some(texture) = texture {
            vertices.offer(shader, "gl_MultiTexCoord0", corners(texture));
            vertices.offer(shader, "piglit_texcoord", corners(texture));
        }
        vertices
    }

    pub fn arrays(
        shader: &Interface,
        attributes: &[Attribute<'n>],
        topology: Topology,
        [first, count]: [u32; 2],
    ) -> Step<Self> {
        if first.saturating_add(count) > MAX_VERTICES {
            return Err(format!("the draw is past the limit of {MAX_VERTICES} vertices").into());
        }
        let mut vertices = Self::new(shader, topology, first, count);
        for attribute in attributes {
            let [start, end] = [first, first + count].map(|v| v as usize * attribute.components);
            let words = attribute.words.get(start..end);
            let words = words.ok_or("the draw runs past the end of [vertex data]")?;
            vertices.offer(shader, attribute.name, words.to_vec());
        }
        Ok(vertices)
    }

    fn new(shader: &Interface, topology: Topology, first: u32, count: u32) -> Self {
        let (list, corners) = match topology {
            Topology::Points => (Topology::Points, 1),
            Topology::Lines | Topology::LineStrip => (Topology::Lines, 2),
            _ => (Topology::Triangles, 3),
        };
        // The last vertex of each gives the flat outputs, so it goes first.
        let primitive = |last: u32| match topology {
            _ if last + 1 < corners as u32 => None,
            Topology::Points => Some([last; 3]),
            Topology::Lines => (last % 2 == 1).then_some([last, last - 1, 0]),
            Topology::LineStrip => Some([last, last - 1, 0]),
            Topology::Triangles => (last % 3 == 2).then_some([last, last - 2, last - 1]),
            Topology::TriangleStrip => Some([last, last - 2 + last % 2, last - 1 - last % 2]),
            Topology::TriangleFan => Some([last, 0, last - 1]),
        };
        let mut vertices = Self {
            first,
            count,
            arrays: Vec::new(),
            topology: list,
            indices: (0..count)
                .filter_map(primitive)
                .flat_map(|own| own.into_iter().take(corners))
                .collect(),
        };
        for (name, value) in [("gl_Color", [1f32; 3]), ("gl_Normal", [0.0, 0.0, 1.0])] {
            vertices.offer(shader, name, value.map(f32::to_bits).repeat(count as usize));
        }
        vertices
    }

    fn offer(&mut self, shader: &Interface, name: &'n str, words: Vec<u32>) {
        if shader.inputs.iter().any(|input| input.field.name == name) {
            self.arrays.push((name, words));
        }
    }
}

/// The attribute that OpenGL would put at location 0.
fn position_name(shader: &Interface) -> Option<&str> {
    let inputs = shader.inputs.iter();
    let ranked = inputs.filter_map(|input| {
        let name = input.field.name.as_str();
        match (name, input.location) {
            ("piglit_vertex" | "gl_Vertex", _) => Some((0, name)),
            _ if name.starts_with("gl_") => None,
            (_, Some(0)) => Some((1, name)),
            (_, None) => Some((2, name)),
            _ => None,
        }
    });
    Some(ranked.min_by_key(|(rank, _)| *rank)?.1)
}
