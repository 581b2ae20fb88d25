//! Reads `layout(...)`.

use shadelane_ir::interface::ScalarKind;

use super::Checker;
use super::qualifier::Written;

use crate::ast::{self, Identifier};
use crate::diagnostic::did_you_mean;
use crate::dialect::Since;
use crate::features::{self, ENHANCED_LAYOUTS};
use crate::source::Span;
use crate::tree::{Flags, MatrixOrder, Packing};

/// The parts of a layout that are about the whole shader.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Settings {
    pub local_size: [Option<u32>; 3],
    /// The specialisation constant that may replace each size.
    pub local_size_id: [Option<u32>; 3],
    pub early_fragment_tests: bool,
}

const COMMON_NAMES: &str = "location binding offset component std140 std430 row_major \
    column_major local_size_x local_size_y local_size_z push_constant constant_id rgba8 rgba32f";

/// The kind of texel in an image format such as `rgba8ui`, and whether GLSL ES has the format.
pub(super) fn format_kind(format: &str) -> Option<(ScalarKind, bool)> {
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

    pub(super) fn require_layout(&mut self, feature: Since, name: &str, span: Span) {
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
            "scalar" => {
                layout.packing = Some(Packing::Scalar);
                features::SCALAR_LAYOUT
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
}
