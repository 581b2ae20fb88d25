//! The rules for what a shader shares with the outside: inputs, outputs, uniforms and counters.

use rustc_hash::FxHashMap;
use shadelane_ir::interface::{Interpolation, ScalarKind};

use super::Checker;
use super::qualifier::Written;
use crate::dialect::Version;
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Flags, Layout, Qualifiers, Storage};
use crate::types::{Scalar, Type};
use crate::words::Modifier;
use crate::{Stage, features};

/// How many bindings atomic counters may use.
pub(super) const COUNTER_BINDINGS: u32 = 32;

/// What earlier declarations mean for later ones.
#[derive(Default)]
pub(super) struct State {
    uniform_defaults: Layout,
    buffer_defaults: Layout,
    /// The byte at which each binding's next counter goes.
    counter_offsets: FxHashMap<u32, u32>,
    pub block_names: FxHashMap<(Name, Storage), Span>,
    pub builtin_structs: FxHashMap<Name, Type>,
    /// Where `gl_PerVertex` was declared again, which hides the members that it left out.
    pub per_vertex: Option<Span>,
}

impl State {
    pub fn block_defaults(&mut self, storage: Storage) -> Option<&mut Layout> {
        match storage {
            Storage::Uniform => Some(&mut self.uniform_defaults),
            Storage::Buffer => Some(&mut self.buffer_defaults),
            _ => None,
        }
    }
}

impl Checker<'_> {
    /// Checks that the stage and version have the storage qualifier of a global.
    pub(super) fn check_storage_word(&mut self, written: &Written, span: Span) {
        let stage = self.dialect.stage;
        let is_const = written.qualifiers.flags.has(Flags::CONST);
        let problem = match written.storage {
            Some(_) if is_const => "`const` cannot go with another storage qualifier",
            Some(Modifier::Attribute) if stage != Stage::Vertex => {
                "only a vertex shader has attributes"
            }
            Some(Modifier::Shared) if stage != Stage::Compute => {
                "only a compute shader has `shared` variables"
            }
            Some(Modifier::In | Modifier::Out | Modifier::Varying) if stage == Stage::Compute => {
                "a compute shader has no inputs or outputs of its own"
            }
            Some(Modifier::Buffer) => "a `buffer` variable must be in a block",
            Some(Modifier::Varying)
                if written.qualifiers.interpolation.is_some() && !self.dialect.is_lenient =>
            {
                "an interpolation qualifier goes with `in` or `out`, not `varying`"
            }
            Some(Modifier::In | Modifier::Out) => {
                let instead = "write `attribute` or `varying`";
                self.require_or(
                    features::IN_AND_OUT,
                    "`in` and `out` globals",
                    span,
                    instead,
                );
                return;
            }
            _ => return,
        };
        self.error(span, problem);
    }

    /// Whether a value passes from the vertex stage to the fragment stage.
    fn is_interpolated(&self, storage: Storage) -> bool {
        matches!(
            (self.dialect.stage, storage),
            (Stage::Vertex, Storage::Output) | (Stage::Fragment, Storage::Input)
        )
    }

    pub(super) fn may_be_invariant(&self, storage: Storage) -> bool {
        let version = self.dialect.version;
        match storage {
            Storage::Input => {
                let is_late = matches!(version, Version::Es(300..) | Version::Desktop(430..));
                self.is_interpolated(storage) && (!is_late || self.dialect.is_lenient)
            }
            Storage::Output => self.is_interpolated(storage) || version != Version::Desktop(120),
            _ => false,
        }
    }

    /// Checks the qualifiers and type of a global, parameter or block member against its storage.
    pub(super) fn check_storage(&mut self, qualifiers: &Qualifiers, ty: Type, span: Span) {
        let (storage, flags) = (qualifiers.storage, qualifiers.flags);
        let element = self.tree.types.innermost(ty);
        let is_image = matches!(element, Type::Texture(texture) if texture.is_image);
        let interpolates =
            qualifiers.interpolation.is_some() || flags.has(Flags::CENTROID | Flags::SAMPLE);
        let may_be_opaque =
            storage == Storage::Uniform || storage == Storage::InParameter && !self.is_sksl();
        let problem = if ty == Type::Error {
            return;
        } else if matches!(ty, Type::Child(_)) && storage.is_in_function() {
            format!(
                "a `{}` cannot be passed or copied: name the uniform itself",
                self.spell(ty)
            )
        } else if self.contents(ty).has_opaque && !may_be_opaque {
            format!("`{}` must be a uniform", self.spell(ty))
        } else if interpolates && !self.is_interpolated(storage) {
            "only a vertex output or a fragment input is interpolated".to_owned()
        } else if flags.has(Flags::INVARIANT) && !self.may_be_invariant(storage) {
            "only an output can be `invariant`".to_owned()
        } else if flags.has(Flags::MEMORY) && !is_image && storage != Storage::Buffer {
            "memory qualifiers are for images and storage blocks".to_owned()
        } else {
            return match storage {
                Storage::Input | Storage::Output => self.check_varying(qualifiers, ty, span),
                Storage::Uniform if self.is_sksl() => self.check_sksl_uniform(ty, span),
                Storage::Uniform if is_image => self.check_image(qualifiers, span),
                _ => {}
            };
        };
        self.error(span, problem);
    }

    fn check_varying(&mut self, qualifiers: &Qualifiers, ty: Type, span: Span) {
        let contents = self.contents(ty);
        let has_struct = contents.struct_depth > 0;
        let (is_es, is_input) = (self.dialect.is_es(), qualifiers.storage == Storage::Input);
        let is_interpolated = self.is_interpolated(qualifiers.storage);
        let is_allowed = match () {
            _ if contents.has_bool || is_es && contents.depth > 1 => false,
            _ if contents.has_integer && !self.has(features::MODERN) => false,
            _ if is_interpolated => !has_struct || self.has(features::VARYING_STRUCTS),
            _ if is_input => {
                !has_struct && (!ty.is_array() || self.has(features::ATTRIBUTE_ARRAYS))
            }
            _ => !has_struct && !contents.has_matrix,
        };
        let must_be_flat =
            is_interpolated && (is_input || self.dialect.version == Version::Es(300));
        if !is_allowed {
            let what = if is_input { "an input" } else { "an output" };
            let message = format!(
                "`{}` cannot be {what} of this stage in {}",
                self.spell(ty),
                self.dialect.version
            );
            self.error(span, message);
        } else if contents.has_integer
            && must_be_flat
            && qualifiers.interpolation != Some(Interpolation::Flat)
        {
            self.error(span, "integers cannot be interpolated")
                .help("declare it `flat`");
        }
    }

    fn check_sksl_uniform(&mut self, ty: Type, span: Span) {
        let instead = match self.tree.types.innermost(ty) {
            Type::Basic(basic) if basic.scalar == Scalar::Bool => {
                "pass an `int` or a `float`, and compare it with 0"
            }
            Type::Basic(basic)
                if basic.scalar.kind() != ScalarKind::Float && basic.scalar != Scalar::Int =>
            {
                "use `int`"
            }
            Type::Basic(basic) if basic.is_matrix() && basic.columns != basic.rows => {
                "pass a vector for each column"
            }
            Type::Struct(_) => "make each member a uniform of its own",
            _ => return,
        };
        self.error(span, format!("`{}` cannot be a uniform", self.spell(ty)))
            .help(instead);
    }

    fn check_image(&mut self, qualifiers: &Qualifiers, span: Span) {
        let (flags, is_es) = (qualifiers.flags, self.dialect.is_es());
        let is_one_way = flags.has(Flags::READ_ONLY | Flags::WRITE_ONLY);
        match qualifiers.layout.format.map(|format| &self.tree[format]) {
            None if is_es
                || !(flags.has(Flags::WRITE_ONLY) || self.has(features::FORMATLESS_IMAGES)) =>
            {
                self.error(span, "this image needs a format")
                    .help("give one, such as `layout(rgba8)`");
            }
            Some(format) if is_es && !is_one_way && !format.starts_with("r32") => {
                self.error(
                    span,
                    "an image of this format must be `readonly` or `writeonly`",
                );
            }
            _ => {}
        }
    }

    /// Gives `count` atomic counters their offset, and moves their binding's next offset on.
    pub(super) fn place_counters(&mut self, layout: &mut Layout, count: u32, span: Span) {
        let Some(binding) = layout.binding.filter(|&binding| binding < COUNTER_BINDINGS) else {
            self.error(
                span,
                format!("an atomic counter needs a `binding` below {COUNTER_BINDINGS}"),
            );
            return;
        };
        let next = self.interface.counter_offsets.entry(binding).or_default();
        let offset = *layout.offset.get_or_insert(*next);
        *next = offset.saturating_add(count.saturating_mul(4));
        if !offset.is_multiple_of(4) {
            self.error(span, "an atomic counter's `offset` must be a multiple of 4");
        }
    }
}
