//! Qualifiers: which may be written where, and in what order.

use super::Checker;
use super::layout::Settings;
use crate::ast;
use crate::source::Span;
use crate::tree::{Flags, Qualifiers, Storage};
use crate::words::Modifier;
use crate::{Stage, features};

/// What qualifiers stand before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Site {
    Global,
    Local,
    Parameter,
    Result,
    StructMember,
    Block,
    BlockMember,
    /// Nothing, as in `layout(std140) uniform;`.
    Defaults,
}

/// The qualifiers of one declaration.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub qualifiers: Qualifiers,
    /// The word that gave the storage.
    pub storage: Option<Modifier>,
    pub settings: Settings,
    /// Of the last `layout(...)`.
    pub layout_span: Span,
}

impl Site {
    fn allows(self, modifier: Modifier, is_sksl: bool) -> bool {
        use Site::*;
        match modifier {
            Modifier::Precision(_) => !matches!(self, Block | Defaults),
            Modifier::Flag(Flags::CONST) => matches!(self, Global | Local | Parameter),
            Modifier::Flag(Flags::INLINE | Flags::NO_INLINE) => self == Result,
            Modifier::InOut => self == Parameter,
            Modifier::In | Modifier::Out if self == Parameter => true,
            Modifier::Uniform | Modifier::Layout if self == Global => true,
            _ if is_sksl => false,
            Modifier::In
            | Modifier::Out
            | Modifier::Uniform
            | Modifier::Buffer
            | Modifier::Layout => {
                matches!(self, Global | Block | BlockMember | Defaults)
            }
            Modifier::Attribute | Modifier::Varying | Modifier::Shared => self == Global,
            Modifier::Flag(Flags::PRECISE) => !matches!(self, StructMember | Block | Defaults),
            Modifier::Flag(flag) if Flags::MEMORY.has(flag) => {
                matches!(self, Global | Parameter | Block | BlockMember)
            }
            Modifier::Flag(_) | Modifier::Interpolation(_) => matches!(self, Global | BlockMember),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Site::Global => "a global variable",
            Site::Local => "a local variable",
            Site::Parameter => "a parameter",
            Site::Result => "a function",
            Site::StructMember => "a struct's member",
            Site::Block => "a block",
            Site::BlockMember => "a block's member",
            Site::Defaults => "a default",
        }
    }
}

/// Where a qualifier comes in the fixed order of early GLSL, if it has a place there.
fn rank(modifier: Modifier, site: Site) -> Option<u8> {
    Some(match modifier {
        Modifier::Flag(Flags::PRECISE) if site != Site::Parameter => 0,
        Modifier::Flag(Flags::INVARIANT) => 1,
        Modifier::Interpolation(_) => 2,
        Modifier::Layout => 3,
        Modifier::Flag(Flags::CENTROID | Flags::SAMPLE) => 4,
        Modifier::Flag(Flags::CONST) => 5,
        Modifier::Flag(_) => return None,
        Modifier::Precision(_) => 7,
        _ => 6,
    })
}

impl Checker<'_> {
    pub(super) fn variable_site(&self) -> Site {
        match self.scopes.is_global() {
            true => Site::Global,
            false => Site::Local,
        }
    }

    pub(super) fn qualifiers(&mut self, list: &[ast::Qualifier], site: Site) -> Written {
        let mut written = Written::default();
        written.qualifiers.storage = match site {
            Site::Global => Storage::Global,
            Site::Parameter => Storage::InParameter,
            _ => Storage::Local,
        };
        let mut highest_rank = None;
        for (index, qualifier) in list.iter().enumerate() {
            let (modifier, span) = (qualifier.modifier, qualifier.span);
            if !site.allows(modifier, self.is_sksl()) {
                let (noun, word) = (site.noun(), &self.tree[qualifier.name]);
                self.error(span, format!("{noun} cannot have the qualifier `{word}`"));
                continue;
            }
            let rank = rank(modifier, site);
            if self.is_sksl() && modifier == Modifier::Layout && index > 0 {
                self.error(span, "`layout` must come first");
            } else if !self.is_sksl() && rank.is_some() && rank < highest_rank {
                let instead =
                    "the order is `invariant`, interpolation, `layout`, storage, precision";
                self.require_or(
                    features::ANY_QUALIFIER_ORDER,
                    "this order of qualifiers",
                    span,
                    instead,
                );
            }
            if modifier != Modifier::Layout {
                highest_rank = highest_rank.max(rank);
            }
            if !self.add_qualifier(&mut written, qualifier, site) {
                self.error(span, "this repeats or contradicts an earlier qualifier");
            }
        }
        written
    }

    /// Gives false if the qualifier cannot stand with those before it.
    fn add_qualifier(
        &mut self,
        written: &mut Written,
        qualifier: &ast::Qualifier,
        site: Site,
    ) -> bool {
        let qualifiers = &mut written.qualifiers;
        let is_parameter = site == Site::Parameter;
        let storage = match qualifier.modifier {
            Modifier::Precision(precision) => {
                return qualifiers.precision.replace(precision).is_none();
            }
            Modifier::Interpolation(kind) => {
                return qualifiers.interpolation.replace(kind).is_none();
            }
            Modifier::Flag(flag) => {
                let rivals = [
                    Flags::CENTROID | Flags::SAMPLE,
                    Flags::INLINE | Flags::NO_INLINE,
                ];
                let rivals = rivals
                    .into_iter()
                    .find(|pair| pair.has(flag))
                    .unwrap_or(flag);
                let is_new = !qualifiers.flags.has(rivals.without(Flags::MEMORY));
                qualifiers.flags |= flag;
                return is_new;
            }
            Modifier::Layout => {
                if written.layout_span != Span::default() {
                    self.require(
                        features::ANY_QUALIFIER_ORDER,
                        "a second `layout`",
                        qualifier.span,
                    );
                }
                written.layout_span = qualifier.span;
                self.read_layout(&qualifier.layout, written);
                return true;
            }
            Modifier::In if is_parameter => Storage::InParameter,
            Modifier::Out if is_parameter => Storage::OutParameter,
            Modifier::InOut => Storage::InOutParameter,
            Modifier::Varying if self.dialect.stage == Stage::Vertex => Storage::Output,
            Modifier::In | Modifier::Attribute | Modifier::Varying => Storage::Input,
            Modifier::Out => Storage::Output,
            Modifier::Uniform => Storage::Uniform,
            Modifier::Buffer => Storage::Buffer,
            Modifier::Shared => Storage::Shared,
        };
        qualifiers.storage = storage;
        match (
            written.storage.replace(qualifier.modifier),
            qualifier.modifier,
        ) {
            (Some(Modifier::In), Modifier::Out) | (Some(Modifier::Out), Modifier::In)
                if self.is_sksl() =>
            {
                qualifiers.storage = Storage::InOutParameter;
                true
            }
            (earlier, _) => earlier.is_none(),
        }
    }
}
