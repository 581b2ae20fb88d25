//! The outline of a shader: its interface, its globals, its functions and `main`.

use crate::scope::{Access, Context, Function, Writer};
use crate::tree::{Node, parts};
use crate::types::{FLOAT, Kind, Type, UINT};
use crate::{MAX_WIDTH, Stage};

const PRELUDE: &str = "\
    uniform vec4 scales;
    uniform ivec4 counts;
    uniform uvec2 keys;
    uniform float table[6];
    struct Record { float weight; int tags[3]; };
    uint id;
    uint hash = 1u;
    void see(uint word) { hash = hash * 31u + word; }
    void see(uvec2 words) { see(words.x); see(words.y); }
    void see(uvec3 words) { see(words.xy); see(words.z); }
    void see(uvec4 words) { see(words.xy); see(words.zw); }
";

/// The hash as four floats, which any output holds exactly.
const HASH_BYTES: &str = "vec4(uvec4(hash) >> uvec4(0, 8, 16, 24) & 255u)";

const SUBGROUP_EXTENSIONS: [&str; 8] = [
    "basic",
    "vote",
    "ballot",
    "arithmetic",
    "clustered",
    "shuffle",
    "shuffle_relative",
    "quad",
];

const LOCAL_SIZES: [[u32; 3]; 10] = [
    [1, 1, 1],
    [7, 1, 1],
    [16, 1, 1],
    [4, 4, 1],
    [3, 5, 2],
    [8, 4, 1],
    [33, 1, 1],
    [64, 1, 1],
    [8, 8, 1],
    [16, 9, 1],
];

/// The text that differs by stage.
struct Outline {
    declarations: String,
    /// The first statements of `main`.
    start: Node,
    /// The body of `finish`, which writes the hash out.
    finish: Node,
}

impl Writer {
    pub(crate) fn program(&mut self) -> Node {
        let most = self.options.statements.max(1);
        self.statements_left = 3 + (self.below(most)).min(self.below(most));
        let mut parts = parts!["#version 450\n"];
        if self.options.sized_types {
            parts.push("#extension GL_EXT_shader_explicit_arithmetic_types : require\n".into());
        }
        for kind in SUBGROUP_EXTENSIONS
            .iter()
            .filter(|_| self.options.subgroups)
        {
            parts.push(format!("#extension GL_KHR_shader_subgroup_{kind} : require\n").into());
        }
        parts.push(PRELUDE.into());
        self.declare("scales", Kind::Float.times(4), None, Access::Uniform);
        self.declare("counts", Kind::Int.times(4), None, Access::Uniform);
        self.declare("keys", Kind::Uint.times(2), None, Access::Uniform);
        self.declare("table", FLOAT, Some(6), Access::Uniform);
        self.declare("id", UINT, None, Access::ReadOnly);
        if self.options.textures {
            parts.push("uniform sampler2D picture;\n".into());
        }
        if self.options.buffers {
            parts.push(self.buffers());
        }
        let outline = match self.options.stage {
            Stage::Compute => self.compute_outline(),
            stage => self.graphics_outline(stage == Stage::Vertex),
        };
        parts.extend(parts![
            outline.declarations,
            "void finish() {\n",
            outline.finish,
            "}\n"
        ]);
        let mut start = parts![outline.start];
        if self.has_barriers {
            let [declarations, fill] = self.shared_memory();
            parts.push(declarations);
            start.push(fill);
        }
        let first_global = self.variables.len();
        parts.push(self.constant_table());
        for _ in 0..self.below(4).min(self.statements_left / 6) {
            parts.push(self.function());
        }
        let context = Context {
            repeats: 1,
            is_converged: true,
            ..Context::default()
        };
        (self.context, self.work) = (context, 0);
        self.statements_left += 2;
        parts.extend(parts![
            "void main() {\n",
            Node::Group(start),
            self.seeds(),
            self.statements(context, u32::MAX),
            self.observe_from(first_global),
            "finish();\n}\n",
        ]);
        Node::Group(parts)
    }

    fn compute_outline(&mut self) -> Outline {
        let sizes = &LOCAL_SIZES[..LOCAL_SIZES.len() - usize::from(self.options.exact)];
        self.local_size = self.pick(sizes);
        let [x, y, z] = self.local_size;
        self.groups = match x * y * z {
            _ if self.options.exact => [2, 1, 1],
            1 => [self.pick(&[19, 32]), self.pick(&[1, 3]), 1],
            ..20 => [3, self.pick(&[1, 2]), 1],
            _ => self.pick(&[[2, 1, 1], [1, 2, 1], [1, 1, 2]]),
        };
        self.has_barriers = self.percent(50);
        let (width, height) = (x * self.groups[0], y * self.groups[1]);
        let ids = Kind::Uint.times(3);
        self.declare("gl_WorkGroupID", ids, None, Access::Uniform);
        self.declare("gl_LocalInvocationID", ids, None, Access::ReadOnly);
        let start = format!(
            "uvec3 global = gl_GlobalInvocationID;
            id = (global.z * {height}u + global.y) * {width}u + global.x;\n"
        );
        Outline {
            declarations: format!(
                "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;\n"
            ),
            start: start.into(),
            finish: Node::Group(parts![self.own_word(true), " += hash;\n"]),
        }
    }

    fn graphics_outline(&mut self, is_vertex: bool) -> Outline {
        let (place, flat) = (Kind::Float.times(4), if is_vertex { "" } else { "flat " });
        self.declare("spot", place, None, Access::ReadOnly);
        self.declare("code", Kind::Int.times(4), None, Access::ReadOnly);
        let declarations = format!(
            "layout(location = 0) in vec4 place;
            layout(location = 1) {flat}in ivec4 code;
            layout(location = 0) out vec4 result;
            vec4 spot;\n"
        );
        let (id, spot, position) = match is_vertex {
            true => (
                "uint(gl_VertexID)".to_owned(),
                "place",
                "gl_Position = spot;\n",
            ),
            false => (
                format!("uint(gl_FragCoord.y) * {MAX_WIDTH}u + uint(gl_FragCoord.x)"),
                "(place + gl_FragCoord.xyxy * vec4(0.25, 0.25, -1.0, 2.0))",
                "",
            ),
        };
        let spot = match self.options.exact {
            true => Node::Group(self.tamed(place, parts!["place"])),
            false => spot.into(),
        };
        Outline {
            declarations,
            start: Node::Group(parts![format!("id = {id};\nspot = "), spot, ";\n"]),
            finish: format!("result = {HASH_BYTES};\n{position}").into(),
        }
    }

    /// Declares variables that differ between invocations, so that control flow diverges.
    fn seeds(&mut self) -> Node {
        let seeds = [
            (Kind::Uint, "id * 2654435761u >> 7"),
            (Kind::Int, "int(id * 7u % 23u) - 9"),
            (Kind::Float, "float(id * 5u % 37u) * 0.25 - 4.0"),
        ];
        let declarations = seeds.map(|(kind, value)| {
            let (ty, name) = (kind.times(1), self.new_name("v"));
            self.declare(&name, ty, None, Access::Writable);
            Node::Statement(parts![format!("{ty} {name} = {value};\n")])
        });
        Node::Group(declarations.into())
    }

    fn constant_table(&mut self) -> Node {
        let (ty, len) = (self.any_type().scalar(), self.pick(&[3, 7, 20, 40]));
        let mut parts = parts![format!("const {ty} constants[{len}] = {ty}[](")];
        for index in 0..len {
            parts.extend(self.literal(ty));
            parts.push(if index + 1 < len { ", " } else { ");\n" }.into());
        }
        self.declare("constants", ty, Some(len), Access::ReadOnly);
        Node::Statement(parts)
    }

    fn global(&mut self, ty: Type) -> Node {
        let (name, value) = (self.new_name("g"), Node::Group(self.literal(ty)));
        self.declare(&name, ty, None, Access::Writable);
        Node::Statement(parts![format!("{ty} {name} = "), value, ";\n"])
    }

    /// A function, after the globals that callers can pass for its `out` parameters.
    fn function(&mut self) -> Node {
        let (name, result) = (self.new_name("f"), self.any_type());
        let params: Vec<_> = (0..self.below(4))
            .map(|_| (self.pick(&["in", "in", "out", "inout"]), self.any_type()))
            .collect();
        let written = params.iter().filter(|(qualifier, _)| *qualifier != "in");
        let globals = written.map(|&(_, ty)| self.global(ty)).collect();
        let context = Context {
            depth: 1,
            repeats: 1,
            result: Some(result),
            ..Context::default()
        };
        self.work = 1;
        let definition = self.scoped(context, |this| {
            let (mut list, mut body) = (Vec::new(), Vec::new());
            for &(qualifier, ty) in &params {
                let name = this.new_name("p");
                list.push(format!("{qualifier} {ty} {name}"));
                if qualifier == "out" {
                    body.extend(parts![format!("{name} = "), this.value(ty, 0), ";\n"]);
                }
                this.declare(&name, ty, None, Access::Writable);
            }
            let count = 1 + this.below(4);
            parts![
                format!("{result} {name}({}) {{\n", list.join(", ")),
                Node::Group(body),
                this.statements(context, count),
                "return ",
                this.value(result, 2),
                ";\n}\n",
            ]
        });
        self.functions.push(Function {
            name,
            result,
            params,
            work: self.work,
        });
        Node::Group(parts![Node::Group(globals), Node::Statement(definition)])
    }
}
