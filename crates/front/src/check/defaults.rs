//! Declarations of qualifiers alone, which set defaults or describe the whole shader.

use super::Checker;
use super::layout::Settings;
use super::qualifier::Site;
use crate::source::Span;
use crate::tree::Storage;
use crate::types::Type;
use crate::{Stage, ast, limits};

impl Checker<'_> {
    /// Such as `layout(local_size_x = 64) in;`.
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
