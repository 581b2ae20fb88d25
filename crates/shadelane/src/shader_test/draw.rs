//! The vertices and triangles of a test's draw commands.

use shadelane_ir::interface::Interface;

use super::Step;
use super::command::Topology;
use super::script::Attribute;

const MAX_VERTICES: u32 = 1 << 20;

/// What one draw command gives the vertex shader.
pub struct Vertices<'n> {
    pub first: u32,
    pub count: u32,
    /// Only those that the shader has.
    pub arrays: Vec<(&'n str, Vec<u32>)>,
    pub triangles: Vec<[u32; 3]>,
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
        let mut vertices = Self::new(shader, Topology::Strip, 0, 4);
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
        // The last corner of each is the one whose flat outputs are used.
        let triangle = |last: u32| match topology {
            Topology::Triangles => (last % 3 == 2).then(|| [last - 2, last - 1, last]),
            Topology::Strip => Some([last - 2 + last % 2, last - 1 - last % 2, last]),
            Topology::Fan => Some([0, last - 1, last]),
        };
        let mut vertices = Self {
            first,
            count,
            arrays: Vec::new(),
            triangles: (2..count).filter_map(triangle).collect(),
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
