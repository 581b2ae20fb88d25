//! `layout(...)`: reading it, and what each of its parts applies to.

use shadelane_ir::interface::ScalarKind;

use super::Checker;
use super::qualifier::{Site, Written};
use super::suggest::did_you_mean;
use crate::ast::{self, Identifier};
use crate::dialect::Since;
use crate::features::{self, ENHANCED_LAYOUTS};
use crate::source::Span;
use crate::tree::{Flags, MatrixOrder, Packing, Storage};
use crate::types::Type;
use crate::{Stage, limits};

/// The parts of a layout that are about the whole shader.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Settings {
    local_size: [Option<u32>; 3],
    /// The specialisation constant that may replace each size.
    local_size_id: [Option<u32>; 3],
    early_fragment_tests: bool,
}

const COMMON_NAMES: &str = "location binding offset component std140 std430 row_major \
    column_major local_size_x local_size_y local_size_z push_constant constant_id rgba8 rgba32f";

/// The kind of texel in an image format such as `rgba8ui`, and whether GLSL ES has the format.
fn format_kind(format: &str) -> Option<(ScalarKind, bool)> {
    match format {
        "r11f_g11f_b10f" | "rgb10_a2" => return Some((ScalarKind::Float, false)),
        "rgb10_a2ui" => return Some((ScalarKind::Uint, false)),
        _ => {}
    }
    let (channels, texel) = format.split_at(format.find(|letter: char| letter.is_ascii_digit())?);
    let kind = match texel {
        "32f" | "16f" | "16" | "8" | "16_snorm" | "8_snorm" => ScalarKind::Float,
        "32i" | "16i" | "8i" => ScalarKind::Int,
        "32ui" | "16ui" | "8ui" => ScalarKind::Uint,
        _ => return None,
    };
    let is_in_es = match channels {
        "rgba" => !matches!(texel, "16" | "16_snorm"),
        "rg" => false,
        "r" => texel.starts_with("32"),
        _ => return None,
    };
    Some((kind, is_in_es))
}

impl Checker<'_> {
    pub(super) fn read_layout(
        &mut self,
        items: &[(Identifier, Option<ast::ExprId>)],
        written: &mut Written,
    ) {
        for &(Identifier { name, span }, value) in items {
            let spelling = match self.dialect.is_es() || self.is_sksl() {
                true => self.tree[name].to_owned(),
                false => self.tree[name].to_ascii_lowercase(),
            };
            let is_known = match value {
                _ if self.is_sksl() => {
                    self.read_sksl_layout(&spelling, value.is_some(), written, span)
                }
                Some(value) => self.read_layout_value(&spelling, value, written, span),
                None => self.read_layout_word(&spelling, written, span),
            };
            if !is_known {
                let form = if value.is_some() { "with" } else { "without" };
                let message = format!("`{spelling}` {form} a value is not a layout qualifier");
                self.error(span, message).help = match self.is_sksl() {
                    true => Some("SkSL has only `layout(color)`".to_owned()),
                    false => did_you_mean(&spelling, COMMON_NAMES.split(' ')),
                };
            }
        }
    }

    fn read_sksl_layout(
        &mut self,
        name: &str,
        has_value: bool,
        written: &mut Written,
        span: Span,
    ) -> bool {
        let is_color = name == "color" && !has_value;
        if is_color && written.qualifiers.flags.has(Flags::COLOR) {
            self.error(span, "`color` is written twice");
        } else if is_color {
            written.qualifiers.flags |= Flags::COLOR;
        }
        is_color
    }

    fn require_layout(&mut self, feature: Since, name: &str, span: Span) {
        if !self.has(feature) {
            self.require(feature, &format!("`layout({name})` here"), span);
        }
    }

    fn read_layout_word(&mut self, name: &str, written: &mut Written, span: Span) -> bool {
        let (layout, flags) = (
            &mut written.qualifiers.layout,
            &mut written.qualifiers.flags,
        );
        let feature = match name {
            "shared" | "packed" | "std140" | "std430" => {
                layout.packing = Some(match name {
                    "shared" => Packing::Shared,
                    "packed" => Packing::Packed,
                    "std140" => Packing::Std140,
                    _ => Packing::Std430,
                });
                features::LAYOUT
            }
            "row_major" | "column_major" => {
                let is_by_row = name == "row_major";
                layout.matrix_order = Some(if is_by_row {
                    MatrixOrder::RowMajor
                } else {
                    MatrixOrder::ColumnMajor
                });
                features::LAYOUT
            }
            "push_constant" => {
                *flags |= Flags::PUSH_CONSTANT;
                features::VULKAN
            }
            "origin_upper_left" => {
                *flags |= Flags::ORIGIN_UPPER_LEFT;
                features::COORDINATE_CONVENTIONS
            }
            "pixel_center_integer" => {
                *flags |= Flags::PIXEL_CENTER_INTEGER;
                features::COORDINATE_CONVENTIONS
            }
            "depth_any" | "depth_greater" | "depth_less" | "depth_unchanged" => {
                layout.depth = Some(self.tree.names.intern(name));
                features::DEPTH_LAYOUTS
            }
            "early_fragment_tests" => {
                written.settings.early_fragment_tests = true;
                features::IMAGES
            }
            _ => match format_kind(name) {
                Some((_, is_in_es)) if is_in_es || !self.dialect.is_es() => {
                    layout.format = Some(self.tree.names.intern(name));
                    features::IMAGES
                }
                _ => return false,
            },
        };
        self.require_layout(feature, name, span);
        true
    }

    fn read_layout_value(
        &mut self,
        name: &str,
        value: ast::ExprId,
        written: &mut Written,
        span: Span,
    ) -> bool {
        let (layout, settings) = (&mut written.qualifiers.layout, &mut written.settings);
        let (slot, feature) = match name {
            "location" => (&mut layout.location, features::LAYOUT),
            "component" => (&mut layout.component, ENHANCED_LAYOUTS),
            "index" => (&mut layout.index, features::OUTPUT_INDEX),
            "binding" => (&mut layout.binding, features::BINDINGS),
            "offset" => (&mut layout.offset, features::LAYOUT),
            "align" => (&mut layout.align, ENHANCED_LAYOUTS),
            "set" => (&mut layout.set, features::VULKAN),
            "constant_id" => (&mut layout.constant_id, features::VULKAN),
            "local_size_x" => (&mut settings.local_size[0], features::COMPUTE),
            "local_size_y" => (&mut settings.local_size[1], features::COMPUTE),
            "local_size_z" => (&mut settings.local_size[2], features::COMPUTE),
            "local_size_x_id" => (&mut settings.local_size_id[0], features::COMPUTE),
            "local_size_y_id" => (&mut settings.local_size_id[1], features::COMPUTE),
            "local_size_z_id" => (&mut settings.local_size_id[2], features::COMPUTE),
            _ if name.starts_with("xfb_") => {
                self.error(span, "transform feedback is not supported");
                return true;
            }
            _ => return false,
        };
        self.require_layout(feature, name, span);
        let may_repeat = self.has(ENHANCED_LAYOUTS) || self.has(features::ANY_QUALIFIER_ORDER);
        if slot.is_some() && !may_repeat && !matches!(name, "binding" | "offset") {
            self.error(span, format!("`{name}` is written twice"));
        }
        *slot = self.layout_number(value);
        true
    }

    fn layout_number(&mut self, written: ast::ExprId) -> Option<u32> {
        let id = self.expression(written);
        let span = self.span(id);
        let number = self
            .integer(id)
            .and_then(|number| i32::try_from(number).ok());
        let number = number.and_then(|number| u32::try_from(number).ok());
        if number.is_none() && !self.is_poison(id) {
            self.error(span, "this must be a constant integer, and not below zero");
        } else if !matches!(self.ast.exprs[written].kind, ast::ExprKind::Literal(..)) {
            self.require(ENHANCED_LAYOUTS, "expressions in a layout", span);
        }
        number
    }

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
        let (layout, flags) = (written.qualifiers.layout, written.qualifiers.flags);
        let element = self.tree.types.innermost(ty);
        let in_buffer =
            site != Site::Global && matches!(storage, Storage::Uniform | Storage::Buffer);
        let is_varying =
            site != Site::Defaults && matches!(storage, Storage::Input | Storage::Output);
        let is_uniform = site == Site::Global && storage == Storage::Uniform;
        let is_counter = element == Type::AtomicCounter;
        let is_bound =
            in_buffer && site == Site::Block || self.contents(ty).has_opaque && element.is_opaque();
        let is_color = self.dialect.stage == Stage::Fragment && storage == Storage::Output;
        let is_color_vector = element
            .basic()
            .is_some_and(|basic| basic.scalar.is_float() && basic.is_vector() && basic.rows > 2);
        let is_constant =
            flags.has(Flags::CONST) && ty.basic().is_some_and(|basic| basic.is_scalar());
        let is_image = matches!(element, Type::Texture(texture) if texture.is_image);
        let is_setting = site == Site::Defaults && storage == Storage::Input;
        let settings = written.settings;
        let has_size = (settings.local_size, settings.local_size_id) != Default::default();
        let has_conventions = flags.has(Flags::ORIGIN_UPPER_LEFT | Flags::PIXEL_CENTER_INTEGER);
        let rules = [
            (
                layout.location.is_some(),
                is_varying || is_uniform,
                "`location` is for inputs, outputs and plain uniforms",
            ),
            (
                layout.component.is_some(),
                is_varying && site != Site::Block,
                "`component` is for inputs and outputs",
            ),
            (
                layout.index.is_some(),
                is_color && layout.location.is_some() && layout.index < Some(2),
                "`index` is 0 or 1, on a fragment output that has a `location`",
            ),
            (
                layout.binding.or(layout.set).is_some(),
                is_bound,
                "`binding` and `set` are for blocks, samplers, images and counters",
            ),
            (
                layout.offset.is_some(),
                is_counter || in_buffer && site == Site::BlockMember,
                "`offset` is for counters and the members of blocks",
            ),
            (
                layout.align.is_some(),
                in_buffer && site != Site::Defaults,
                "`align` is for blocks and their members",
            ),
            (
                layout.align.is_some(),
                layout.align.is_some_and(u32::is_power_of_two),
                "`align` must be a power of two",
            ),
            (
                layout.constant_id.is_some(),
                is_constant,
                "`constant_id` is for scalar constants",
            ),
            (
                layout.packing.is_some(),
                in_buffer && site != Site::BlockMember,
                "a packing such as `std140` is for a whole uniform or storage block",
            ),
            (
                layout.packing == Some(Packing::Std430),
                storage == Storage::Buffer || flags.has(Flags::PUSH_CONSTANT),
                "`std430` is for storage blocks and push constants",
            ),
            (
                layout.matrix_order.is_some(),
                in_buffer,
                "the order of matrices is for blocks and their members",
            ),
            (layout.format.is_some(), is_image, "a format is for images"),
            (
                layout.depth.is_some(),
                false,
                "a depth layout is for `gl_FragDepth`",
            ),
            (
                has_conventions,
                false,
                "coordinate conventions are for `gl_FragCoord`",
            ),
            (
                flags.has(Flags::PUSH_CONSTANT),
                site == Site::Block && storage == Storage::Uniform,
                "`push_constant` is for uniform blocks",
            ),
            (
                flags.has(Flags::COLOR),
                is_uniform && is_color_vector,
                "`layout(color)` is for uniforms of three or four floats",
            ),
            (
                has_size,
                is_setting && self.dialect.stage == Stage::Compute,
                "a work group's size is written `layout(...) in;`, in a compute shader",
            ),
            (
                settings.early_fragment_tests,
                is_setting && self.dialect.stage == Stage::Fragment,
                "`early_fragment_tests` is written `layout(...) in;`, in a fragment shader",
            ),
        ];
        if let Some(&(.., rule)) = rules
            .iter()
            .find(|&&(is_written, fits, _)| is_written && !fits)
        {
            self.error(span, rule);
            return;
        }
        if layout.location.is_some() {
            let feature = match (storage, self.dialect.stage) {
                _ if site == Site::BlockMember && !self.dialect.is_es() => ENHANCED_LAYOUTS,
                (Storage::Uniform, _) => features::UNIFORM_LOCATIONS,
                (Storage::Input, Stage::Vertex) | (Storage::Output, Stage::Fragment) => {
                    features::ATTRIBUTE_LOCATIONS
                }
                _ => features::VARYING_LOCATIONS,
            };
            self.require_layout(feature, "location", span);
        }
        if let Some(component) = layout.component {
            let fits = element
                .basic()
                .is_some_and(|basic| !basic.is_matrix() && component + basic.count() <= 4);
            if !fits {
                self.error(
                    span,
                    "`component` needs a scalar or vector that ends within its location",
                );
            } else if layout.location.is_none() && site == Site::Global {
                self.error(span, "`component` needs a `location`");
            }
        }
        if let (Some(format), Type::Texture(texture)) = (layout.format, element)
            && format_kind(&self.tree[format]).is_some_and(|(kind, _)| kind != texture.kind)
        {
            self.error(
                span,
                format!(
                    "`{}` does not suit `{}`",
                    &self.tree[format],
                    self.spell(element)
                ),
            );
        }
    }

    /// A declaration of qualifiers alone, such as `layout(local_size_x = 64) in;`.
    pub(super) fn defaults(&mut self, list: &[ast::Qualifier], span: Span) {
        let written = self.qualifiers(list, Site::Defaults);
        let storage = written.qualifiers.storage;
        if !self.scopes.is_global()
            || written.storage.is_none()
            || written.layout_span == Span::default()
        {
            self.error(span, "this declares nothing");
            return;
        }
        self.check_layout(&written, Site::Defaults, storage, Type::Void);
        if let Some(defaults) = self.interface.block_defaults(storage) {
            let layout = written.qualifiers.layout;
            defaults.packing = layout.packing.or(defaults.packing);
            defaults.matrix_order = layout.matrix_order.or(defaults.matrix_order);
        } else if self.dialect.stage == Stage::Compute && storage == Storage::Input {
            self.set_local_size(written.settings, span);
        }
    }

    fn set_local_size(&mut self, settings: Settings, span: Span) {
        let earlier = self.unit.local_size;
        let only_specializes = settings.local_size == [None; 3];
        let size: [u32; 3] = std::array::from_fn(|axis| {
            let kept = earlier
                .filter(|_| only_specializes)
                .map(|(size, _)| size[axis]);
            let specialized = settings.local_size_id[axis].and_then(|id| self.specialized(id));
            specialized
                .or(settings.local_size[axis])
                .or(kept)
                .unwrap_or(1)
        });
        let invocations = size
            .iter()
            .fold(1, |product: u32, &size| product.saturating_mul(size));
        if !(1..=limits::WORK_GROUP).contains(&invocations) {
            let limit = limits::WORK_GROUP;
            self.error(
                span,
                format!("a work group must have from 1 to {limit} invocations"),
            );
        } else if let Some((other, place)) = earlier.filter(|_| !only_specializes)
            && other != size
        {
            self.error(span, "the work group's size is given twice, differently")
                .note(place, "first given here");
        }
        self.unit.local_size = Some((size, span));
    }

    /// The bits that the caller gave a specialisation constant.
    pub(super) fn specialized(&self, id: u32) -> Option<u32> {
        let mut given = self.options.specialization.iter();
        given.find(|entry| entry.0 == id).map(|entry| entry.1)
    }
}
