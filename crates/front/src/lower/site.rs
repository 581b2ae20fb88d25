//! The markers from which a run's NaNs and undefined operations are found.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Site, SiteKind, SiteType, Value};

use super::Lowering;
use super::place::Place;
use crate::resources::Fallible;
use crate::scalar::Operand;
use crate::tree::{Expr, ExprId, ExprKind, Precision, Storage, VariableId};
use crate::types::{Basic, Scalar, Type};

impl Lowering<'_> {
    fn mark(&mut self, site: Site, values: impl IntoIterator<Item = Value>) {
        let info = &mut self.trace.get_or_insert_default().info;
        info.mark(&mut self.builder, site, values);
    }

    /// `results` start with the expression's value.
    pub(super) fn trace_site(
        &mut self,
        expr: &Expr,
        kind: SiteKind,
        operands: &[Operand],
        results: &[Value],
    ) {
        let mut scalars = operands
            .iter()
            .map(|own| own.ty.scalar)
            .chain(expr.ty.scalar());
        if !self.traces(expr.span) || scalars.any(Scalar::is_wide) {
            return;
        }
        let result = expr.ty.basic().map(Basic::traced);
        let site = Site {
            span: expr.span,
            kind,
            operands: operands.iter().map(|given| given.ty.traced()).collect(),
            result,
        };
        let results = &results[..result.map_or(0, SiteType::scalars)];
        let operands = operands.iter().flat_map(|given| &given.values);
        let values = Vec::from_iter(operands.chain(results).copied());
        self.mark(site.clone(), values.iter().copied());
        if let (SiteKind::Operation(name), Some(Precision::Low | Precision::Medium), true) =
            (kind, expr.precision, self.rounds_halves)
        {
            self.mark(
                Site {
                    kind: SiteKind::Rounded(name),
                    ..site
                },
                values,
            );
        }
    }

    /// An operation that the checker has worked out, if that gave a NaN or an infinity.
    pub(super) fn trace_folded(&mut self, expr: &Expr, values: &[Value]) {
        let is_float = (expr.ty.basic()).is_some_and(|ty| ty.scalar.kind() == ScalarKind::Float);
        let is_wild = |&value| (self.known(value)).is_some_and(|b| !f32::from_bits(b).is_finite());
        let is_named = matches!(expr.kind, ExprKind::Variable(_));
        if self.traces(expr.span) && is_float && !is_named && values.iter().any(is_wild) {
            self.trace_site(expr, SiteKind::Operation(""), &[], values);
        }
    }

    pub(super) fn trace_conversion(&mut self, expr: &Expr, operands: &[Operand], values: &[Value]) {
        let kind = expr.ty.basic().map(|basic| basic.scalar.kind());
        if matches!(kind, Some(ScalarKind::Int | ScalarKind::Uint))
            && (operands.iter()).any(|given| given.kind() == ScalarKind::Float)
        {
            self.trace_site(expr, SiteKind::Conversion, operands, values);
        }
    }

    pub(super) fn trace_index(&mut self, expr: &Expr, base: &Place, ty: Type, index: Value) {
        let Some(basic) = ty.basic().filter(|_| self.traces(expr.span)) else {
            return;
        };
        let known = self.known(index).zip(self.fixed_length(base.ty));
        if known.is_some_and(|(index, length)| index < length) {
            return;
        }
        let length = self.length_of(base);
        let site = Site {
            span: expr.span,
            kind: SiteKind::Index,
            operands: vec![basic.traced(); 2],
            result: None,
        };
        self.mark(site, [index, length]);
    }

    /// Marks a read of a variable that may not have been set.
    pub(super) fn trace_read(&mut self, id: ExprId, place: &Place) -> Fallible {
        let span = self.tree[id].span;
        let Some(root) = self.traces(span).then(|| self.tree.root(id)).flatten() else {
            return Ok(());
        };
        let variable = &self.tree[self.program.variable(root)];
        let may_be_unset = variable.initializer.is_none()
            && matches!(
                variable.qualifiers.storage,
                Storage::Local | Storage::Global | Storage::OutParameter | Storage::Output
            );
        let Some((first, _)) = may_be_unset
            .then(|| self.slot_of(self.program.variable(root)))
            .transpose()?
            .flatten()
        else {
            return Ok(());
        };
        let start = place
            .slot
            .map(|own| own.1)
            .filter(|at| at.dynamic.is_none())
            .map(|at| at.constant);
        let choices = place.selection.as_ref().map(|own| &own.choices[..]);
        let bit = |at: u32| 1u32.checked_shl(at).unwrap_or(0);
        let scalars = match (start, place.ty.basic(), choices) {
            (Some(start), Some(ty), None) => {
                Some((0..ty.count()).fold(0, |all, at| all | bit(start + at)))
            }
            (Some(start), Some(ty), Some([only])) => {
                let components = only.components.iter().take(ty.count() as usize);
                Some(components.fold(0, |all, &at| all | bit(start + u32::from(at))))
            }
            _ => None,
        };
        let kind = SiteKind::Read {
            first,
            scalars: scalars.unwrap_or(u32::MAX),
            is_aggregate: scalars.is_none(),
        };
        self.mark(
            Site {
                span,
                kind,
                operands: Vec::new(),
                result: None,
            },
            [],
        );
        Ok(())
    }

    /// One end of the life of an `out` parameter, of a variable with no initialiser, or of a stage's output.
    pub(super) fn trace_output(&mut self, id: VariableId, end: fn(u32) -> SiteKind) -> Fallible {
        let span = self.tree[id].span;
        if self.traces(span)
            && let Some((first, _)) = self.slot_of(id)?
        {
            let site = Site {
                span,
                kind: end(first),
                operands: Vec::new(),
                result: None,
            };
            self.mark(site, []);
        }
        Ok(())
    }
}
