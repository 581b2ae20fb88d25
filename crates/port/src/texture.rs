//! Samplers, which become child shaders. A child takes pixels from the top left, and gives
//! premultiplied colours, so each read goes through a helper that knows the picture's size.

use shadelane_front::hosts::Convention;
use shadelane_front::source::Span;
use shadelane_front::tree::{ExprId, VariableId};
use shadelane_front::types::{Scalar, Texture, Type};
use shadelane_ir::interface::Dimension;

use crate::porter::Porter;
use crate::text::{Code, Lines, emit};
use crate::walk;

/// Whether a child shader can stand in for it.
pub fn is_plain_picture(texture: Texture) -> bool {
    texture == Texture::sampler(Dimension::D2)
}

impl Porter<'_> {
    /// The uniform that a sampler argument stands for.
    pub fn sampler(&mut self, id: ExprId) -> Option<VariableId> {
        let Some(variable) = self.tree.variable(id) else {
            let help = "declare each sampler as a uniform of its own";
            self.refuse(self.tree[id].span, "a sampler in an array or struct", help);
            return None;
        };
        Some(self.body.samplers.get(&variable).map_or(variable, |&id| id))
    }

    pub fn texture_call(
        &mut self,
        span: Span,
        name: &str,
        texture: Texture,
        arguments: &[ExprId],
    ) -> Code {
        if !is_plain_picture(texture) {
            let help = "a child shader can stand in for a `sampler2D` only";
            return self.refuse(span, "this kind of sampler", help);
        }
        let Some(sampler) = self.sampler(arguments[0]) else {
            return Code::atom("0");
        };
        let (child, size) = (
            self.variable_name(sampler),
            self.picture_size(sampler, span),
        );
        let is_fetch = name.starts_with("texelFetch");
        let is_sample = name.starts_with("texture")
            && !["Size", "Gather", "Query", "Proj"]
                .iter()
                .any(|part| name.contains(part));
        if !(is_fetch || is_sample || name == "textureSize") {
            return self.refuse(span, format_args!("`{name}`"), "write it with `texture`");
        }
        let is_size = name == "textureSize";
        let rest = &arguments[if is_size { 1 } else { 2 }..];
        let is_offset = |id: &ExprId| self.tree[*id].ty == Type::vector(Scalar::Int, 2);
        let (offsets, levels): (Vec<ExprId>, Vec<_>) = rest.iter().copied().partition(is_offset);
        self.drop_levels(span, &levels);
        if is_size {
            return Code::atom(format!("int2({size})"));
        }
        let (verb, mut parameters, mut pixel) = match is_fetch {
            true => (
                "fetch",
                "int2 texel".to_owned(),
                "float2(texel) + 0.5".to_owned(),
            ),
            false => ("texture", "float2 uv".to_owned(), format!("uv * {size}")),
        };
        if !is_fetch {
            // On the edge between two texels, Skia takes the left one and GLSL the right.
            pixel += " + float2(0.001, 0.0)";
        }
        if !offsets.is_empty() {
            parameters += ", int2 offset";
            pixel += " + float2(offset)";
        }
        let helper = format!("glsl_{verb}_{child}");
        let header = format!("float4 {helper}({parameters})");
        let mut lines = Lines::default();
        lines.origin = span;
        lines.open(&header);
        emit!(lines, "float2 pixel = {pixel};");
        let height = format!("{}.y", size.trim_end_matches(".xy"));
        emit!(
            lines,
            "return unpremul({child}.eval(float2(pixel.x, {height} - pixel.y)));"
        );
        lines.close();
        self.own_helpers.insert(header, lines);
        let passed = std::iter::once(arguments[1]).chain(offsets);
        Code::call(&helper, passed.map(|id| self.expression(id)))
    }

    /// A child has no mipmap levels to choose from.
    fn drop_levels(&mut self, span: Span, levels: &[ExprId]) {
        let tree = self.tree;
        let is_base = |&id: &ExprId| {
            self.all_floats(id, |level| level <= 0.0) || tree.constant(id) == Some(&[0])
        };
        if walk::written(tree, walk::within(tree, levels.to_vec())).count() > 0 {
            let help = "work out the level in a statement of its own";
            self.refuse(span, "a mipmap level with side effects", help);
        } else if !levels.iter().all(is_base) {
            self.warn(
                span,
                "SkSL cannot choose a mipmap level, so this reads the full-size picture",
                "if the shader blurs this way, give it a second child that is blurred",
            );
        }
    }

    /// An expression for the size of a sampler's picture, from a uniform that is added if need be.
    fn picture_size(&mut self, sampler: VariableId, first_use: Span) -> String {
        if let Some(known) = self.globals.picture_sizes.get(&sampler) {
            return known.clone();
        }
        let name = &self.tree[self.tree[sampler].name];
        if self.convention != Convention::Transition {
            self.warn(
                first_use,
                format!("as a child shader, `{name}` loses its colours where it is transparent"),
                "make a picture of data opaque, or bind it raw and take `unpremul` out of the port",
            );
        }
        let channel = (name.strip_prefix("iChannel")).filter(|n| {
            self.convention == Convention::Shadertoy && matches!(*n, "0" | "1" | "2" | "3")
        });
        let sizes = self.find_global("iChannelResolution");
        let size = match channel.zip(sizes) {
            Some((channel, sizes)) => format!("{}[{channel}].xy", self.variable_name(sizes)),
            None => self.size_uniform(&[&format!("{name}Resolution")]),
        };
        self.globals.picture_sizes.insert(sampler, size.clone());
        size
    }
}
