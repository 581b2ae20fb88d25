//! What each part of a layout applies to.

use super::Checker;
use super::layout::format_kind;
use super::qualifier::{Site, Written};
use crate::source::Span;
use crate::tree::{Flags, Layout, Packing, Storage};
use crate::types::{Basic, Type};
use crate::{Stage, features};

/// What a layout stands before.
#[derive(Clone, Copy)]
struct Subject {
    site: Site,
    storage: Storage,
    stage: Stage,
    /// Its type, or for an array that of the innermost elements.
    element: Type,
    is_array: bool,
    /// Whether the dialect lets any block have any packing.
    packs_freely: bool,
}

impl Subject {
    /// Whether it is a uniform or storage block, a member of one, or the default for them.
    fn is_buffered(self) -> bool {
        self.site != Site::Global && matches!(self.storage, Storage::Uniform | Storage::Buffer)
    }

    fn is_varying(self) -> bool {
        self.site != Site::Defaults && matches!(self.storage, Storage::Input | Storage::Output)
    }

    fn is_plain_uniform(self) -> bool {
        self.site == Site::Global && self.storage == Storage::Uniform
    }

    /// Whether it is the `in;` that describes a whole shader of this stage.
    fn describes(self, stage: Stage) -> bool {
        (self.site, self.storage, self.stage) == (Site::Defaults, Storage::Input, stage)
    }

    fn is_basic(self, test: impl Fn(Basic) -> bool) -> bool {
        self.element.basic().is_some_and(test)
    }

    /// The rule that the parts about locations break.
    fn misplaced_location(self, layout: &Layout) -> Option<&'static str> {
        let has_location = layout.location.is_some();
        let is_color = (self.stage, self.storage) == (Stage::Fragment, Storage::Output);
        if has_location && !self.is_varying() && !self.is_plain_uniform() {
            return Some("`location` is for inputs, outputs and plain uniforms");
        }
        if layout
            .index
            .is_some_and(|index| index > 1 || !is_color || !has_location)
        {
            return Some("`index` is 0 or 1, on a fragment output that has a `location`");
        }
        let component = layout.component?;
        if !self.is_varying() || self.site == Site::Block {
            Some("`component` is for inputs and outputs")
        } else if !self.is_basic(|basic| !basic.is_matrix() && component + basic.count() <= 4) {
            Some("`component` needs a scalar or vector that ends within its location")
        } else if !has_location && self.site == Site::Global {
            Some("`component` needs a `location`")
        } else {
            None
        }
    }

    /// The rule that the parts about bindings and memory break.
    fn misplaced_memory(self, layout: &Layout, flags: Flags) -> Option<&'static str> {
        let is_at = |site| self.is_buffered() && self.site == site;
        let is_pushed = flags.has(Flags::PUSH_CONSTANT);
        let is_bound = is_at(Site::Block) || self.element.is_opaque();
        let has_offset = is_at(Site::BlockMember) || self.element == Type::AtomicCounter;
        let may_be_std430 = self.storage == Storage::Buffer || is_pushed || self.packs_freely;
        Some(if layout.binding.or(layout.set).is_some() && !is_bound {
            "`binding` and `set` are for blocks, samplers, images and counters"
        } else if layout.offset.is_some() && !has_offset {
            "`offset` is for counters and the members of blocks"
        } else if layout.align.is_some() && !(is_at(Site::Block) || is_at(Site::BlockMember)) {
            "`align` is for blocks and their members"
        } else if layout.align.is_some_and(|align| !align.is_power_of_two()) {
            "`align` must be a power of two"
        } else if layout.packing.is_some() && !(is_at(Site::Block) || is_at(Site::Defaults)) {
            "a packing such as `std140` is for a whole uniform or storage block"
        } else if layout.packing == Some(Packing::Std430) && !may_be_std430 {
            "`std430` is for storage blocks and push constants"
        } else if layout.matrix_order.is_some() && !self.is_buffered() {
            "the order of matrices is for blocks and their members"
        } else if is_pushed && !(is_at(Site::Block) && self.storage == Storage::Uniform) {
            "`push_constant` is for uniform blocks"
        } else {
            return None;
        })
    }

    /// The rule that the parts with one use each break.
    fn misplaced_special(self, written: &Written) -> Option<&'static str> {
        let (layout, flags) = (written.qualifiers.layout, written.qualifiers.flags);
        let settings = written.settings;
        let has_size = (settings.local_size, settings.local_size_id) != Default::default();
        let is_constant =
            flags.has(Flags::CONST) && self.is_basic(Basic::is_scalar) && !self.is_array;
        let is_image = matches!(self.element, Type::Texture(texture) if texture.is_image);
        let is_color =
            self.is_basic(|basic| basic.scalar.is_float() && basic.is_vector() && basic.rows > 2);
        Some(if layout.constant_id.is_some() && !is_constant {
            "`constant_id` is for scalar constants"
        } else if layout.format.is_some() && !is_image {
            "a format is for images"
        } else if layout.depth.is_some() {
            "a depth layout is for `gl_FragDepth`"
        } else if flags.has(Flags::ORIGIN_UPPER_LEFT | Flags::PIXEL_CENTER_INTEGER) {
            "coordinate conventions are for `gl_FragCoord`"
        } else if flags.has(Flags::COLOR) && !(self.is_plain_uniform() && is_color) {
            "`layout(color)` is for uniforms of three or four floats"
        } else if has_size && !self.describes(Stage::Compute) {
            "a work group's size is written `layout(...) in;`, in a compute shader"
        } else if settings.early_fragment_tests && !self.describes(Stage::Fragment) {
            "`early_fragment_tests` is written `layout(...) in;`, in a fragment shader"
        } else {
            return None;
        })
    }
}

impl Checker<'_> {
    /// Checks that each part of a layout suits what is declared.
    pub(super) fn check_layout(
        &mut self,
        written: &Written,
        site: Site,
        storage: Storage,
        ty: Type,
    ) {
        let span = written.layout_span;
        if span == Span::default() || ty == Type::Error {
            return;
        }
        let subject = Subject {
            site,
            storage,
            stage: self.dialect.stage,
            element: self.tree.types.innermost(ty),
            is_array: ty.is_array(),
            packs_freely: self.has(features::SCALAR_LAYOUT),
        };
        let layout = &written.qualifiers.layout;
        let rule = subject
            .misplaced_location(layout)
            .or(subject.misplaced_memory(layout, written.qualifiers.flags))
            .or(subject.misplaced_special(written));
        if let Some(rule) = rule {
            self.error(span, rule);
            return;
        }
        if layout.location.is_some() {
            let feature = match (storage, subject.stage) {
                _ if site == Site::BlockMember && !self.dialect.is_es() => {
                    features::ENHANCED_LAYOUTS
                }
                (Storage::Uniform, _) => features::UNIFORM_LOCATIONS,
                (Storage::Input, Stage::Vertex) | (Storage::Output, Stage::Fragment) => {
                    features::ATTRIBUTE_LOCATIONS
                }
                _ => features::VARYING_LOCATIONS,
            };
            self.require_layout(feature, "location", span);
        }
        if let (Some(format), Type::Texture(texture)) = (layout.format, subject.element)
            && format_kind(&self.tree[format]).is_some_and(|(kind, _)| kind != texture.kind)
        {
            let (format, image) = (&self.tree[format], self.spell(subject.element));
            self.error(span, format!("`{format}` does not suit `{image}`"));
        }
    }
}
