//! Members, swizzles, elements and lengths.

use super::Checker;

use crate::ast::Identifier;
use crate::diagnostic::did_you_mean;
use crate::source::Span;
use crate::tree::{ExprId, ExprKind, Lane, Storage, Swizzle};
use crate::types::{Array, Basic, Member, Scalar, Type};
use crate::{features, limits};

impl Checker<'_> {
    pub(super) fn member(&mut self, base: ExprId, member: Identifier, span: Span) -> ExprId {
        let ty = self.ty(base);
        let members = match ty {
            Type::Error => return self.poison(span),
            Type::Basic(basic) if !basic.is_matrix() => {
                return self.swizzle(base, basic, member, span);
            }
            Type::Struct(id) => &self.tree[id].members[..],
            _ => &[],
        };
        if let Some(index) = members.iter().position(|one| one.name == member.name) {
            return self.member_at(base, index as u32, span);
        }
        let spelling = &self.tree[member.name];
        let help = match (ty, spelling) {
            (Type::Child(_), _) => Some("call it with `.eval(...)`".to_owned()),
            (Type::Array(_), "length") if !self.is_sksl() => Some("write `.length()`".to_owned()),
            _ => did_you_mean(spelling, members.iter().map(|one| &self.tree[one.name])),
        };
        let message = format!("`{}` has no member `{spelling}`", self.spell(ty));
        self.error(member.span, message).help = help;
        self.poison(span)
    }

    pub(super) fn member_of(&self, base: ExprId, index: u32) -> &Member {
        match self.ty(base) {
            Type::Struct(id) => &self.tree[id].members[index as usize],
            _ => unreachable!("only a struct has members"),
        }
    }

    pub(super) fn member_at(&mut self, base: ExprId, index: u32, span: Span) -> ExprId {
        if self.is_poison(base) {
            return base;
        }
        let ty = self.member_of(base, index).ty;
        self.add(ExprKind::Member(base, index), ty, span)
    }

    fn swizzle(&mut self, base: ExprId, basic: Basic, mask: Identifier, span: Span) -> ExprId {
        if basic.is_scalar()
            && !self.require(features::PACK_420.sksl(100), "swizzles of scalars", span)
        {
            return self.poison(span);
        }
        let letters = self.tree[mask.name].trim_start_matches('.');
        match read_swizzle(letters, basic.rows, self.is_sksl()) {
            Ok(swizzle) => {
                let ty = Type::vector(basic.scalar, swizzle.len);
                self.add(ExprKind::Swizzle(base, swizzle), ty, span)
            }
            Err(problem) => {
                let ty = self.spell_type_of(base);
                self.fail(
                    mask.span,
                    format!("`.{letters}` is not a swizzle of `{ty}`: {problem}"),
                )
            }
        }
    }

    pub(super) fn index(&mut self, base: ExprId, index: ExprId, span: Span) -> ExprId {
        if self.is_poison(base) {
            return self.poison(span);
        }
        let Some(Array { element, length }) = self.tree.types.indexed(self.ty(base)) else {
            let ty = self.spell_type_of(base);
            return self.fail(span, format!("`{ty}` cannot be indexed"));
        };
        if !self.is_integer(index) {
            return self.coerce(index, Type::INT);
        }
        match self.integer(index) {
            Some(value) if value < 0 || length.is_some_and(|length| value >= length.into()) => {
                let message = format!(
                    "index {value} is out of range for `{}`",
                    self.spell_type_of(base)
                );
                return self.fail(self.span(index), message);
            }
            Some(value) if length.is_none() => self.note_index(base, value as u32),
            Some(_) => {}
            None => self.check_varying_index(base, index, length),
        }
        let index = match self.ty(index).scalar().is_some_and(Scalar::is_wide) {
            true => self.convert(index, Type::UINT),
            false => index,
        };
        self.add(ExprKind::Index(base, index), element, span)
    }

    /// Records an index into an array whose length follows from its uses.
    fn note_index(&mut self, array: ExprId, index: u32) {
        let member = match self.tree[array].kind {
            ExprKind::Member(_, member) => Some(member),
            _ => None,
        };
        if let Some(variable) = self.tree.root(array) {
            let highest = self.highest_indices.entry((variable, member)).or_default();
            *highest = index.max(*highest);
        }
    }

    fn check_varying_index(&mut self, base: ExprId, index: ExprId, length: Option<u32>) {
        let span = self.span(index);
        if !self.has(features::DYNAMIC_FLOW) {
            return self.check_sksl_index(index);
        }
        let element = self.tree.types.innermost(self.ty(base));
        let is_block = self
            .tree
            .types
            .as_struct(element)
            .is_some_and(|own| own.is_block);
        if length.is_none()
            && (is_block || element.is_opaque())
            && self.has(features::OPEN_RESOURCE_ARRAYS)
        {
            self.note_index(base, limits::OPEN_RESOURCES - 1);
        } else if length.is_none() && self.storage(base) != Some(Storage::Buffer) {
            let error = self.error(span, "an array with no length needs a constant index");
            error.help("declare it with a length");
        }
        let is_resource = match element {
            Type::Texture(texture) if texture.is_image => self.dialect.is_es(),
            Type::Texture(_) => self.has(features::MODERN),
            Type::Struct(id) if self.tree[id].is_block => {
                matches!(self.storage(base), Some(Storage::Uniform | Storage::Buffer))
            }
            _ => false,
        };
        if is_resource {
            let what = "variable indices into arrays of samplers, images or blocks";
            self.require(features::GPU_SHADER5, what, span);
        }
    }

    /// `base.length()`.
    pub(super) fn length(&mut self, base: ExprId, span: Span) -> ExprId {
        let ty = self.ty(base);
        let Some(Array { length, .. }) = self.tree.types.indexed(ty) else {
            return self.fail(span, format!("`{}` has no length", self.spell(ty)));
        };
        let (feature, what) = match ty.is_array() {
            true => (features::ARRAY_LENGTH, "`.length()`"),
            false => (features::VECTOR_LENGTH, "`.length()` of a vector or matrix"),
        };
        self.require_or(feature, what, span, "keep the length in a `const int`");
        let waits_for_linking = self.has(features::STORAGE_BLOCKS);
        if length.is_none() && !waits_for_linking {
            return self.fail(span, "this array has no length yet");
        }
        let path: Vec<_> = self.tree.path(base).collect();
        self.unread.extend(path);
        let id = self.add(ExprKind::Length(base), Type::INT, span);
        self.tree.exprs[id].value = length.map(|length| self.tree.words.add([length]));
        id
    }
}

fn read_swizzle(letters: &str, size: u8, is_sksl: bool) -> Result<Swizzle, String> {
    const SETS: [&str; 4] = ["xyzw", "rgba", "stpq", "LTRB"];
    let sets = if is_sksl { &SETS[..] } else { &SETS[..3] };
    let mut swizzle = Swizzle {
        lanes: [Lane::Zero; 4],
        len: 0,
    };
    let mut chosen_set = None;
    for letter in letters.chars() {
        let lane = match sets
            .iter()
            .find_map(|set| Some((*set, set.find(letter)? as u8)))
        {
            None if is_sksl && letter == '0' => Lane::Zero,
            None if is_sksl && letter == '1' => Lane::One,
            None => return Err(format!("`{letter}` names no component")),
            Some((_, component)) if component >= size => {
                return Err(format!("it has no `{letter}`"));
            }
            Some((set, component)) => match chosen_set.replace(set) {
                Some(earlier) if earlier != set => {
                    return Err(format!("it mixes `{earlier}` with `{set}`"));
                }
                _ => Lane::Component(component),
            },
        };
        let slot = swizzle.lanes.get_mut(usize::from(swizzle.len));
        *slot.ok_or("it has more than four components")? = lane;
        swizzle.len += 1;
    }
    chosen_set.ok_or("it takes no component of the value")?;
    Ok(swizzle)
}
