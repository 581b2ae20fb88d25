//! Interface blocks.

use super::Checker;
use super::qualifier::{Site, Written};
use super::scope::Symbol;
use crate::ast::{self, Identifier};
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Flags, Item, Packing, Qualifiers, Storage, Variable};
use crate::types::{Member, Type};
use crate::{Diagnostic, Stage, features};

impl Checker<'_> {
    pub(super) fn interface_block(&mut self, block: &ast::Block) {
        let mut written = self.qualifiers(&block.qualifiers, Site::Block);
        let (storage, span) = (written.qualifiers.storage, block.identifier.span);
        if !self.check_block_storage(storage, span) {
            let members = block
                .members
                .iter()
                .flat_map(|members| &members.declarators);
            let declarators = members.chain(&block.instance);
            self.skipped_names
                .extend(declarators.map(|one| one.identifier.name));
            return;
        }
        self.check_layout(&written, Site::Block, storage, Type::Void);
        self.apply_block_defaults(&mut written.qualifiers);
        let mut members = Vec::new();
        for variables in &block.members {
            self.block_members(variables, &written, &mut members);
        }
        if &self.tree[block.identifier.name] == "gl_PerVertex" && storage == Storage::Output {
            return self.redeclare_per_vertex(block, &members);
        }
        // Drivers let a block share its name with its own instance or member.
        let mut own_names = block
            .members
            .iter()
            .flat_map(|members| &members.declarators)
            .chain(&block.instance);
        let is_shared = own_names.any(|one| one.identifier.name == block.identifier.name);
        let is_new = self.scopes.find(block.identifier.name) != Some(Symbol::Block);
        if is_new && !is_shared && !self.dialect.is_lenient {
            self.declare(block.identifier, Symbol::Block);
        }
        if let Some(earlier) = self
            .interface
            .block_names
            .insert((block.identifier.name, storage), span)
        {
            self.error(span, "there are two blocks of this name")
                .note(earlier, "first declared here");
        }
        self.check_members(&written.qualifiers, &mut members, block);
        let names: Vec<_> = members
            .iter()
            .map(|&Member { name, span, .. }| Identifier { name, span })
            .collect();
        let mut ty = self.add_struct(block.identifier, members, true, span);

        let mut identifier = Identifier {
            name: Name::NONE,
            span,
        };
        if let Some(instance) = &block.instance {
            identifier = instance.identifier;
            self.require(
                features::INSTANCE_NAMES,
                "instance names for blocks",
                identifier.span,
            );
            ty = self.with_dimensions(ty, &instance.dimensions);
            self.check_block_array(&instance.dimensions);
        }
        let id = self.tree.variables.push(Variable::new(
            identifier.name,
            identifier.span,
            ty,
            written.qualifiers,
        ));
        self.unit.globals.push(id);
        self.unit.items.push(Item::Variable(id));
        self.declare(identifier, Symbol::Variable(id));
        if block.instance.is_none() {
            for (index, name) in names.into_iter().enumerate() {
                self.declare(name, Symbol::Member(id, index as u32));
            }
        }
    }

    fn check_block_array(&mut self, dimensions: &[ast::Dimension]) {
        if let Some(dimension) = dimensions
            .iter()
            .find(|dimension| dimension.length.is_none())
        {
            self.error(dimension.span, "an array of blocks needs a length");
        } else if let (Some(second), true) = (dimensions.get(1), self.dialect.is_es()) {
            self.error(
                second.span,
                "in GLSL ES an array of blocks has one dimension",
            );
        }
    }

    fn check_block_storage(&mut self, storage: Storage, span: Span) -> bool {
        let problem = match (storage, self.dialect.stage) {
            _ if !self.scopes.is_global() => "a block must be declared outside all functions",
            (Storage::Uniform, _) => {
                return self.require(features::UNIFORM_BLOCKS, "uniform blocks", span);
            }
            (Storage::Buffer, _) => return true,
            (Storage::Output, Stage::Vertex) | (Storage::Input, Stage::Fragment) => {
                return self.require(features::VARYING_BLOCKS, "`in` and `out` blocks", span);
            }
            (Storage::Input | Storage::Output, _) => {
                "only vertex outputs and fragment inputs can be blocks"
            }
            _ => "a block must be `uniform`, `buffer`, `in` or `out`",
        };
        self.error(span, problem);
        false
    }

    fn apply_block_defaults(&mut self, qualifiers: &mut Qualifiers) {
        let layout = &mut qualifiers.layout;
        if qualifiers.flags.has(Flags::PUSH_CONSTANT) {
            layout.packing.get_or_insert(Packing::Std430);
        }
        let Some(&mut defaults) = self.interface.block_defaults(qualifiers.storage) else {
            return;
        };
        layout.packing = layout.packing.or(defaults.packing);
        layout.matrix_order = layout.matrix_order.or(defaults.matrix_order);
        // A descriptor set shows that the shader is for Vulkan, whose defaults differ.
        if layout.set.is_some() {
            let is_storage = qualifiers.storage == Storage::Buffer;
            layout.packing.get_or_insert(if is_storage {
                Packing::Std430
            } else {
                Packing::Std140
            });
        }
    }

    fn block_members(
        &mut self,
        variables: &ast::Variables,
        block: &Written,
        members: &mut Vec<Member>,
    ) {
        let written = self.qualifiers(&variables.qualifiers, Site::BlockMember);
        let (mut qualifiers, outer) = (written.qualifiers, block.qualifiers);
        if written.storage.is_some() && qualifiers.storage != outer.storage {
            self.error(
                variables.span,
                "a member must have the storage of its block",
            );
        }
        qualifiers.storage = outer.storage;
        qualifiers.flags |= outer.flags & Flags::MEMORY;
        let layout = &mut qualifiers.layout;
        layout.matrix_order = layout.matrix_order.or(outer.layout.matrix_order);
        layout.align = layout.align.or(outer.layout.align);
        let first = members.len();
        self.members(variables, qualifiers, false, members);
        if let Some(member) = members.get(first) {
            self.check_layout(&written, Site::BlockMember, outer.storage, member.ty);
        }
        if qualifiers
            .layout
            .offset
            .or(qualifiers.layout.align)
            .is_some()
        {
            self.check_explicit_layout(&outer, variables.span);
        }
    }

    fn check_explicit_layout(&mut self, block: &Qualifiers, span: Span) {
        let is_vulkan = block.flags.has(Flags::PUSH_CONSTANT) || block.layout.set.is_some();
        if !is_vulkan && !self.require(features::ENHANCED_LAYOUTS, "`offset` on a member", span) {
            return;
        }
        if !matches!(
            block.layout.packing,
            Some(Packing::Std140 | Packing::Std430 | Packing::Scalar)
        ) {
            self.error(
                span,
                "`offset` and `align` need a `std140` or `std430` block",
            );
        }
    }

    fn check_members(
        &mut self,
        qualifiers: &Qualifiers,
        members: &mut [Member],
        block: &ast::Block,
    ) {
        let count = members.len();
        for (index, member) in members.iter_mut().enumerate() {
            let Member { name, span, ty, .. } = *member;
            if block.instance.is_some() {
                self.check_name(Identifier { name, span });
            }
            let is_storage = qualifiers.storage == Storage::Buffer;
            let is_open_ended = is_storage && index + 1 == count;
            let may_omit_length = is_open_ended || self.has(features::IMPLICIT_ARRAY_SIZE);
            if is_storage && !is_open_ended && self.contents(ty).has_unsized_array {
                let message = "only the last member of a storage block may have no length";
                self.unit.link_errors.push(Diagnostic::error(span, message));
            }
            if self.contents(ty).has_opaque {
                self.error(span, format!("a block cannot hold `{}`", self.spell(ty)));
                member.ty = Type::Error;
            } else if self.check_lengths(ty, may_omit_length, span) {
                self.check_storage(&member.qualifiers, ty, span);
            }
        }
        let span = block.identifier.span;
        let located = members
            .iter()
            .filter(|member| member.qualifiers.layout.location.is_some())
            .count();
        let is_array = block
            .instance
            .as_ref()
            .is_some_and(|instance| !instance.dimensions.is_empty());
        if located > 0 && located < count && qualifiers.layout.location.is_none() {
            self.error(
                span,
                "a block with no `location` must give one to all its members, or to none",
            );
        } else if located > 0 && is_array {
            self.error(
                span,
                "the members of an array of blocks cannot have a `location`",
            );
        }
    }
}
