//! SkSL's `main`, which turns the coordinates over, runs the original and premultiplies its colour.

use shadelane_front::hosts::table::IMAGE_ENTRY;
use shadelane_front::hosts::{Convention, SIZE_UNIFORMS};
use shadelane_front::source::Span;
use shadelane_front::tree::{BuiltinVariable, Flags, FunctionId, Storage, VariableId};
use shadelane_front::types::{Scalar, Type};

use crate::porter::Porter;
use crate::text::{Code, Lines, emit, open};

pub struct Entry {
    function: String,
    /// An expression for the size of the picture.
    size: String,
    /// The global that takes the colour. A Shadertoy has a parameter instead.
    output: Option<VariableId>,
}

impl Porter<'_> {
    pub fn entry(&mut self, main: FunctionId) -> Entry {
        let tree = self.tree;
        let is_shadertoy = self.convention == Convention::Shadertoy;
        let start = match tree[main].calls.first() {
            Some(&(main_image, _)) if is_shadertoy => main_image,
            _ => main,
        };
        if self.convention == Convention::Flutter {
            self.refuse(
                tree[main].span,
                format_args!("a Flutter program"),
                "Flutter's own compiler writes its SkSL",
            );
        } else if is_shadertoy && tree[tree[start].name] != *IMAGE_ENTRY {
            self.refuse(
                tree[start].span,
                format_args!("a sound or a cube pass"),
                "port the image or a buffer",
            );
        }
        let is_color = |&id: &VariableId| {
            let qualifiers = tree[id].qualifiers;
            qualifiers.storage == Storage::Output && qualifiers.layout.location.unwrap_or(0) == 0
        };
        let output =
            (tree.units[0].globals.iter().copied()).find(|id| !is_shadertoy && is_color(id));
        if let Some(id) = output {
            // It is declared even if nothing stores to it.
            self.variable_name(id);
        }
        Entry {
            function: self.function_name(start),
            size: self.size_uniform(&SIZE_UNIFORMS),
            output,
        }
    }

    /// A comment on what the port needs from the program that draws it.
    pub fn instructions(&self, entry: &Entry) -> Lines {
        let mut out = Lines::default();
        let mut say = |text: String| out.verbatim(&format!("// {text}"));
        let size = &entry.size;
        say(format!(
            "Ported from GLSL by Shadelane. Set {size} to the size of the picture in pixels."
        ));
        for (&sampler, size) in &self.globals.picture_sizes {
            let child = self.globals.name(sampler).unwrap_or_default();
            say(format!("Set {size} to the size of {child}."));
        }
        if self.convention == Convention::Shadertoy && !self.globals.picture_sizes.is_empty() {
            say(
                "Shadertoy's channels repeat by default: choose that tile mode for each child."
                    .into(),
            );
        }
        if self.has_rough_maths {
            say("Skia's CPU back end has a rough sin and pow: for that, port with --accurate-maths.".into());
        }
        for default in self.globals.defaults.values() {
            say(format!("For its default, set {default}."));
        }
        out
    }

    pub fn main_function(&mut self, entry: &Entry) -> Lines {
        let [xy, here, color] = ["coord", "pixel", "result"].map(|stem| self.names.fresh(stem));
        self.capture(Span::default(), |this| {
            let size = entry.size.trim_end_matches(".xy");
            open!(this.out, "half4 main(float2 {xy})");
            emit!(
                this.out,
                "float2 {here} = float2({xy}.x, {size}.y - {xy}.y);"
            );
            emit!(this.out, "float4 {color} = float4(0.0);");
            if this.derivatives.are_used() {
                let run = this.names.fresh("run");
                emit!(
                    this.out,
                    "glsl_toward = 1.0 - 2.0 * mod(floor({here}), 2.0);"
                );
                open!(this.out, "for (int {run} = 0; {run} < 3; {run}++)");
                emit!(
                    this.out,
                    "glsl_run = int3({run} == 0, {run} == 1, {run} == 2);"
                );
                let there = this.names.fresh("sampled");
                emit!(
                    this.out,
                    "float2 {there} = {here} + glsl_toward * float2(glsl_run.xy);"
                );
                if let Some(flag) = &this.globals.discard_flag {
                    emit!(this.out, "{flag} = false;");
                }
                this.run_original(entry, &there, &color);
                this.out.close();
            } else {
                this.run_original(entry, &here, &color);
            }
            if let Some(flag) = &this.globals.discard_flag {
                emit!(this.out, "if ({flag}) return half4(0.0);");
            }
            emit!(this.out, "{color} = saturate({color});");
            this.out.line(match this.convention {
                Convention::Shadertoy => format!("return half4({color}.rgb, 1.0);"),
                _ => format!("return half4({color}.rgb * {color}.a, {color}.a);"),
            });
            this.out.close();
        })
    }

    fn run_original(&mut self, entry: &Entry, xy: &str, color: &str) {
        let tree = self.tree;
        for &id in &tree.units[0].globals {
            if let (Storage::Input, Some(name)) =
                (tree[id].qualifiers.storage, self.globals.name(id))
            {
                let name = Code::atom(name);
                self.set_input(id, name, xy, &entry.size);
            }
        }
        for lines in std::mem::take(&mut self.globals.setup).into_values() {
            self.out.append(lines);
        }
        let function = &entry.function;
        if self.convention == Convention::Shadertoy {
            return emit!(self.out, "{function}({color}, {xy});");
        }
        emit!(self.out, "{function}();");
        if let Some(id) = entry.output {
            let name = self.variable_name(id);
            let is_array = tree[id].ty.is_array() && tree[id].builtin.is_none();
            let name = if is_array { name + "[0]" } else { name };
            let value = match tree.types.scalars(tree.types.innermost(tree[id].ty)) {
                1 => format!("float4({name}, 0.0, 0.0, 1.0)"),
                2 => format!("float4({name}, 0.0, 1.0)"),
                3 => format!("float4({name}, 1.0)"),
                _ => name,
            };
            emit!(self.out, "{color} = {value};");
        }
    }

    /// An input is what it would be on a white rectangle that fills the picture.
    fn set_input(&mut self, id: VariableId, place: Code, xy: &str, size: &str) {
        let (variable, types) = (&self.tree[id], &self.tree.types);
        let name = &self.tree[variable.name];
        let ty = types.innermost(variable.ty);
        let rows = (2..=4).find(|&rows| ty == Type::vector(Scalar::Float, rows));
        let flags = variable.qualifiers.flags;
        let value = match rows {
            _ if variable.builtin == Some(BuiltinVariable::FragCoord) => {
                let mut xy = xy.to_owned();
                if flags.has(Flags::ORIGIN_UPPER_LEFT) {
                    xy = format!("float2({xy}.x, {size}.y - {xy}.y)");
                }
                let shift = if flags.has(Flags::PIXEL_CENTER_INTEGER) {
                    " - 0.5"
                } else {
                    ""
                };
                format!("float4({xy}{shift}, 0.5, 1.0)")
            }
            Some(rows @ 3..) if name.to_lowercase().contains("colo") => format!("float{rows}(1.0)"),
            Some(2) => format!("{xy} / {size}"),
            Some(3) => format!("float3({xy} / {size}, 0.0)"),
            Some(_) => format!("float4({xy} / {size}, 0.0, 1.0)"),
            None => {
                let help = "SkSL has no vertex shader: make it a uniform";
                self.refuse(variable.span, format_args!("the input `{name}`"), help);
                return;
            }
        };
        if variable.builtin.is_none() && self.sources.is_users(variable.span) && variable.is_read {
            let message = format!("SkSL has no vertex shader, so `{name}` is `{value}`");
            self.diagnostics
                .warning(variable.span, message)
                .help("`main` in the port sets it");
        }
        match types.as_array(variable.ty) {
            Some(array) => (0..array.length.unwrap_or(1))
                .for_each(|at| emit!(self.out, "{place}[{at}] = {value};")),
            None => emit!(self.out, "{place} = {value};"),
        }
    }
}
