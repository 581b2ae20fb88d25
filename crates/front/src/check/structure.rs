//! Definitions of structs, and the members that blocks have too.

use super::Checker;
use super::qualifier::Site;
use super::scope::Symbol;
use crate::ast::{self, BaseType, Identifier};
use crate::source::Span;
use crate::tree::{Item, Qualifiers};
use crate::types::{Member, Struct, Type};
use crate::{Version, limits};

impl Checker<'_> {
    pub(super) fn define_struct(
        &mut self,
        identifier: Identifier,
        written: &[ast::Variables],
        span: Span,
    ) -> Type {
        if self.is_sksl() && !self.scopes.is_global() {
            self.error(span, "a struct must be defined outside all functions");
        }
        let mut members = Vec::new();
        for variables in written {
            let qualifiers = self
                .qualifiers(&variables.qualifiers, Site::StructMember)
                .qualifiers;
            let may_nest = self.dialect.version == Version::Desktop(110) || self.dialect.is_lenient;
            self.members(variables, qualifiers, may_nest, &mut members);
        }
        for member in &mut members {
            let Member { name, span, .. } = *member;
            self.check_name(Identifier { name, span });
            let is_allowed = match self.tree.types.innermost(member.ty) {
                Type::Child(_) | Type::AtomicCounter => false,
                _ => !self.contents(member.ty).has_unsized_array,
            };
            if !is_allowed {
                self.error(
                    member.span,
                    format!("a struct cannot hold `{}`", self.spell(member.ty)),
                );
                member.ty = Type::Error;
            }
        }
        let ty = self.add_struct(identifier, members, false, span);
        if let (Type::Struct(id), true) = (ty, self.scopes.is_global()) {
            self.unit.items.push(Item::Struct(id));
        }
        self.declare(identifier, Symbol::Type(ty));
        ty
    }

    /// Adds the members of one declaration in a struct or block.
    pub(super) fn members(
        &mut self,
        variables: &ast::Variables,
        mut qualifiers: Qualifiers,
        may_define_struct: bool,
        members: &mut Vec<Member>,
    ) {
        if matches!(variables.ty.base, BaseType::Struct(..)) && !may_define_struct {
            let error = self.error(
                variables.ty.span,
                "a struct cannot be defined inside another",
            );
            error.help("define it first, and use its name here");
        }
        let base = self.type_name(&variables.ty);
        let (base, precision) = self.apply_precision(base, qualifiers.precision, variables.ty.span);
        qualifiers.precision = precision;
        for declarator in &variables.declarators {
            let Identifier { name, span } = declarator.identifier;
            if !self.check_count(members.len() + 1, limits::MEMBERS, "members", span) {
                return;
            }
            let ty = self.declared_type(base, declarator);
            if let Some(earlier) = members.iter().find(|member| member.name == name) {
                let message = format!("there are two members named `{}`", &self.tree[name]);
                self.error(span, message)
                    .note(earlier.span, "first declared here");
            }
            members.push(Member {
                name,
                span,
                ty,
                qualifiers,
            });
        }
    }

    pub(super) fn add_struct(
        &mut self,
        identifier: Identifier,
        members: Vec<Member>,
        is_block: bool,
        span: Span,
    ) -> Type {
        if members.is_empty() {
            self.error(span, "there must be at least one member");
        }
        if members.is_empty() || members.iter().any(|member| member.ty == Type::Error) {
            return Type::Error;
        }
        let id = self.tree.types.add_struct(Struct {
            name: identifier.name,
            span: identifier.span,
            members,
            is_block,
        });
        self.within_limits(Type::Struct(id), span)
    }
}
