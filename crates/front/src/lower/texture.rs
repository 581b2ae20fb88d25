//! Calls to the texture and image functions.

use shadelane_ir::{
    self as ir, Callee, Level, Op, SamplerId, TextureAction, TextureId, TextureOp, Value,
};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use super::call::atomic_for;
use crate::Stage;
use crate::builtin::texture::{Form, Offsets, Role, coordinate_count};
use crate::resources::{Fallible, refuse};
use crate::scalar::Scalars;
use crate::tree::{Expr, ExprId, ExprKind};
use crate::types::{Texture, Type};

/// A call's operands, in the groups that [`TextureOp`] orders.
#[derive(Default)]
struct Operands {
    coordinates: Scalars,
    depth: Option<Value>,
    level: Scalars,
    offsets: Scalars,
    data: Scalars,
}

impl Operands {
    fn in_order(&self, offset: &[Value]) -> Vec<Value> {
        [
            &self.coordinates,
            self.depth.as_slice(),
            &self.level,
            offset,
            &self.data,
        ]
        .concat()
    }
}

impl Lowering<'_> {
    pub(super) fn texture(
        &mut self,
        expr: &Expr,
        form: &Form,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        let types: SmallVec<[Type; 6]> = args.iter().map(|&arg| self.tree[arg].ty).collect();
        let (Type::Texture(texture), Some(signature)) = (types[0], form.signature(&types)) else {
            unreachable!("the checker found this overload");
        };
        let (named, samplers) = match self.tree[args[0]].kind {
            ExprKind::Construct(parts) => {
                (self.tree[parts][0], self.samplers_for(self.tree[parts][1])?)
            }
            _ => (args[0], vec![(None, None)]),
        };
        let handle = self.expression(named)?[0];
        let has_quads = self.program.stage() == Stage::Fragment;
        let mut op = TextureOp {
            sampler: None,
            texture: TextureId::default(),
            action: form.action,
            level: match form.level {
                Level::Implicit if !has_quads => Level::Base,
                level => level,
            },
            compares: false,
            offset: form.offsets != Offsets::None,
        };
        let mut operands = Operands::default();
        for (&(role, _), &arg) in signature.roles.iter().zip(&args[1..]) {
            let values = self.expression(arg)?;
            match role {
                Role::Coordinates => operands.coordinates = values,
                Role::Depth => operands.depth = Some(values[0]),
                Role::Bias => (op.level, operands.level) = (Level::Bias, values),
                Role::Level => (op.level, operands.level) = (Level::Explicit, values),
                Role::Gradient => operands.level.extend(values),
                Role::Offset => operands.offsets = values,
                Role::Channel => match self.known(values[0]) {
                    Some(channel @ 0..4) => op.action = TextureAction::Gather(channel as u8),
                    _ => return refuse(self.tree[arg].span, "the channel must be 0, 1, 2 or 3"),
                },
                Role::Sample => {}
                Role::Data => operands.data.extend(values),
            }
        }
        self.locate(expr);
        match op.action {
            TextureAction::Sample => self.split_coordinates(form, texture, &mut operands),
            TextureAction::Atomic(atomic) => {
                op.action = TextureAction::Atomic(atomic_for(atomic, texture.kind));
                operands.data = self.value_and_expected(&operands.data)[..].into();
            }
            _ => {}
        }
        op.compares = operands.depth.is_some();
        if form.offsets == Offsets::Four && operands.offsets.len() != 8 {
            return refuse(expr.span, "the offsets must be an `ivec2[4]`");
        }

        let is_comparison = op.compares && op.action == TextureAction::Sample;
        let count = if is_comparison {
            1
        } else {
            self.scalar_count(expr.ty)
        };
        let cases = self.textures_for(handle, self.tree[named].ty);
        let results = self.choose(cases, count, |this, texture| {
            this.resources.interface.textures[texture].is_shadow |= op.compares;
            this.choose(samplers.clone(), count, |this, sampler| {
                this.access(
                    TextureOp {
                        texture,
                        sampler,
                        ..op
                    },
                    form,
                    &operands,
                    count,
                )
            })
        });
        Ok(match results[..] {
            [lit] if is_comparison && expr.ty != Type::FLOAT => {
                smallvec![lit, lit, lit, self.builder.float(1.0)]
            }
            _ => results,
        })
    }

    /// Takes the divisor and the depth out of a sample's coordinates.
    fn split_coordinates(&mut self, form: &Form, texture: Texture, operands: &mut Operands) {
        let count = coordinate_count(texture);
        let given = &mut operands.coordinates;
        if form.projects
            && let Some(divisor) = given.pop()
        {
            for value in given.iter_mut() {
                *value = self.builder.op(Op::FDiv, &[*value, divisor]);
            }
        }
        if texture.is_shadow && operands.depth.is_none() {
            operands.depth = Some(given[count.max(2)]);
        }
        given.truncate(count);
    }

    /// The textures that a handle may name, and when it does.
    fn textures_for(&mut self, handle: Value, ty: Type) -> Vec<(Option<Value>, TextureId)> {
        let textures = &self.resources.textures;
        if let Some(known) = self.builder.function().constant(handle) {
            let found = textures.binary_search_by_key(&known, |&(handle, _)| handle);
            return Vec::from_iter(found.ok().map(|index| (None, index.into())));
        }
        let of_type = textures
            .entries()
            .filter(|(_, entry)| Type::Texture(entry.1) == ty);
        let case = |(id, &(candidate, _)): (TextureId, &(u32, Texture))| {
            let candidate = self.builder.word(candidate);
            (Some(self.builder.op(Op::IEq, &[handle, candidate])), id)
        };
        of_type.map(case).collect()
    }

    /// The separate samplers that an expression may name, and when it does.
    fn samplers_for(&mut self, id: ExprId) -> Fallible<Vec<(Option<Value>, Option<SamplerId>)>> {
        let handle = self.expression(id)?[0];
        let known = self.known(handle);
        let all = self.resources.samplers.entries();
        let possible = all.filter(|&(_, &own)| known.is_none_or(|known| known == own));
        let case = |(id, &own)| {
            let own = self.builder.word(own);
            (
                known
                    .is_none()
                    .then(|| self.builder.op(Op::IEq, &[handle, own])),
                Some(id),
            )
        };
        Ok(possible.map(case).collect())
    }

    fn access(&mut self, op: TextureOp, form: &Form, operands: &Operands, count: usize) -> Scalars {
        let types = &[ir::Type::Word; 4][..count];
        let mut call = |offset| {
            self.builder
                .call(Callee::Texture(op), &operands.in_order(offset), types)
        };
        match form.offsets {
            // The last texel of a gather is the one at its own corner.
            Offsets::Four => operands
                .offsets
                .chunks(2)
                .map(|offset| call(offset)[3])
                .collect(),
            _ => call(&operands.offsets).into(),
        }
    }
}
