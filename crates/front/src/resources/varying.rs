//! Numbers the words of a stage's inputs and outputs.

use shadelane_ir::interface::{InterpolationSite, Varying};

use super::fields::{Depth, Leaf};
use super::{Binding, Fallible, Resources, refuse};
use crate::layout::Rules;
use crate::link::{Entry, location_count};
use crate::source::Span;
use crate::tree::{BuiltinVariable, Flags, FunctionId, Storage, Variable, VariableId};
use crate::types::Type;
use crate::{Stage, limits};

const CHANNELS: u32 = 4;

impl<'a> Resources<'a> {
    pub(super) fn bind_varyings(&mut self) -> Fallible {
        let (tree, program) = (self.tree, self.program);
        if let Some(Entry::Function(function)) = program.entry {
            self.list_signature(function)?;
        }
        let has_varyings = !matches!(program.entry, Some(Entry::Function(_)));
        let mut colors = Vec::new();
        for &id in &program.globals {
            let variable = &tree[id];
            let is_plain = matches!(variable.builtin, None | Some(BuiltinVariable::Plain));
            let is_output = match variable.qualifiers.storage {
                Storage::Input if has_varyings => false,
                Storage::Output if has_varyings => true,
                _ => continue,
            };
            self.interface.origin_upper_left |=
                variable.qualifiers.flags.has(Flags::ORIGIN_UPPER_LEFT);
            if is_output && program.stage() == Stage::Fragment {
                let is_color = matches!(
                    variable.builtin,
                    None | Some(BuiltinVariable::FragColor | BuiltinVariable::FragData)
                );
                colors.extend(is_color.then_some(id));
            } else if is_plain {
                let root = Leaf::root(
                    self.varying_name(id),
                    variable.ty,
                    &variable.qualifiers,
                    Rules::TIGHT,
                );
                let first = self.list_varying(root, is_output, variable.span)?;
                self.bindings.insert(id, Binding::Varying(first));
            }
        }
        self.bind_colors(colors)
    }

    /// The name by which the two stages know one varying.
    fn varying_name(&self, id: VariableId) -> &'a str {
        let tree = self.tree;
        let variable = &tree[self.program.fed_by.get(&id).copied().unwrap_or(id)];
        let is_fragment = self.program.stage() == Stage::Fragment;
        match (tree.types.innermost(variable.ty), &tree[variable.name]) {
            (Type::Struct(block), _) if tree[block].is_block => &tree[tree[block].name],
            (_, "gl_Color") if is_fragment => "gl_FrontColor",
            (_, "gl_SecondaryColor") if is_fragment => "gl_FrontSecondaryColor",
            (_, name) => name,
        }
    }

    fn list_signature(&mut self, id: FunctionId) -> Fallible {
        let tree = self.tree;
        let function = &tree[id];
        if function.result != Type::Void {
            let mut parameters = tree[function.parameters].iter();
            let is_taken = parameters.any(|&id| &tree[tree[id].name] == "result");
            let root = Leaf::root(
                if is_taken { "return" } else { "result" },
                function.result,
                &function.result_qualifiers,
                Rules::TIGHT,
            );
            self.list_varying(root, true, function.span)?;
        }
        for parameter in tree[function.parameters].iter().map(|&id| &tree[id]) {
            let storage = parameter.qualifiers.storage;
            for (is_output, unless) in
                [(false, Storage::OutParameter), (true, Storage::InParameter)]
            {
                if storage != unless {
                    let name = &tree[parameter.name];
                    let root = Leaf::root(name, parameter.ty, &parameter.qualifiers, Rules::TIGHT);
                    self.list_varying(root, is_output, parameter.span)?;
                }
            }
        }
        Ok(())
    }

    /// Puts a variable after those so far, and gives its first word.
    fn list_varying(&mut self, root: Leaf, is_output: bool, span: Span) -> Fallible<u32> {
        if self.tree.types.contents(root.ty).has_wide {
            return refuse(
                span,
                "inputs and outputs of 64 bits are not supported; pass a `uvec2`",
            );
        }
        let last = self.varyings(is_output).last();
        let first = last.map_or(0, |last| last.field.offset + last.field.scalar_count());
        if first.saturating_add(self.tree.types.scalars(root.ty)) > limits::VARYING_SCALARS {
            let limit = limits::VARYING_SCALARS;
            return refuse(
                span,
                format!("the inputs or outputs pass the limit of {limit} scalars"),
            );
        }
        let (mut location, mut owner) = (root.qualifiers.layout.location, root.qualifiers);
        for leaf in self.leaves(
            Leaf {
                offset: first,
                ..root
            },
            Depth::Whole,
            span,
        )? {
            // Each member of a block may start at a location of its own.
            if !std::ptr::eq(owner, leaf.qualifiers) {
                owner = leaf.qualifiers;
                location = owner.layout.location.or(location);
            }
            let count = location_count(&self.tree.types, leaf.ty);
            let varying = self.field(leaf).map(|field| Varying {
                field,
                location,
                interpolation: owner.interpolation.unwrap_or_default(),
                site: match () {
                    () if owner.flags.has(Flags::SAMPLE) => InterpolationSite::Sample,
                    () if owner.flags.has(Flags::CENTROID) => InterpolationSite::Centroid,
                    () => InterpolationSite::Center,
                },
            });
            self.varyings(is_output).extend(varying);
            location = location.map(|location| location.saturating_add(count));
        }
        Ok(first)
    }

    fn varyings(&mut self, is_output: bool) -> &mut Vec<Varying> {
        match is_output {
            true => &mut self.interface.outputs,
            false => &mut self.interface.inputs,
        }
    }

    /// The colours with no location take the first targets that are left.
    fn bind_colors(&mut self, mut colors: Vec<VariableId>) -> Fallible {
        let tree = self.tree;
        // The second source of a blend is kept as a target of its own.
        let wanted = |variable: &Variable| {
            let layout = variable.qualifiers.layout;
            layout.location.filter(|_| layout.index != Some(1))
        };
        colors.sort_by_key(|&id| (wanted(&tree[id]).is_none(), !tree[id].is_written));
        let mut is_taken = [false; limits::RENDER_TARGETS as usize];
        for id in colors {
            let variable = &tree[id];
            if variable.builtin.is_some() && !variable.is_written {
                continue;
            }
            let count = location_count(&tree.types, variable.ty) as usize;
            let first_free = || is_taken.windows(count).position(|run| !run.contains(&true));
            let target = wanted(variable).map(|at| at as usize).or_else(first_free);
            let Some(target) = target.filter(|target| target + count <= is_taken.len()) else {
                let limit = limits::RENDER_TARGETS;
                return refuse(
                    variable.span,
                    format!("the colours pass the limit of {limit} targets"),
                );
            };
            is_taken[target..][..count].fill(true);
            let first =
                target as u32 * CHANNELS + variable.qualifiers.layout.component.unwrap_or(0);
            let root = Leaf::root(
                &tree[variable.name],
                variable.ty,
                &variable.qualifiers,
                Rules::TIGHT,
            );
            let Some(mut field) = self.field(Leaf {
                offset: first,
                ..root
            }) else {
                return refuse(
                    variable.span,
                    "a colour must be a scalar, a vector or an array of those",
                );
            };
            field.array_stride = CHANNELS;
            self.interface.outputs.push(Varying {
                field,
                location: Some(target as u32),
                interpolation: Default::default(),
                site: Default::default(),
            });
            self.bindings.insert(id, Binding::Varying(first));
        }
        Ok(())
    }
}
