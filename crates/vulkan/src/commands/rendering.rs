//! Passes. Their draws are gathered, and go to the rasteriser together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use ash::vk::{self, ImageAspectFlags as Aspect};
use shadelane::Rect;
use shadelane::raster::{Attachment, Draw, Pass};

use super::draw::explain;
use super::{Done, Executor, record, record_fallible};
use crate::abi::{self, Handle};
use crate::fixed_function::rect;
use crate::image::View;
use crate::render_pass::share_views;
use crate::report::Account;
use crate::settings::SETTINGS;

/// So many draws are drawn without waiting for the pass to end, to bound the memory.
const MAX_DRAWS: usize = 1 << 14;

/// One aspect of an attachment.
#[derive(Clone)]
pub struct Target {
    view: Arc<View>,
    aspect: Aspect,
    clear: [u32; 4],
    /// A bit for each view that is still to be cleared. With no multiview, bit 0 is for all layers.
    pub cleared_views: u32,
    pub is_kept: bool,
    pub resolve: Option<Arc<View>>,
}

impl Target {
    /// `None` if the view lacks the aspect.
    pub fn new(view: Arc<View>, aspect: Aspect, clear: Option<&vk::ClearValue>) -> Option<Self> {
        view.format.plane(aspect)?;
        Some(Self {
            clear: clear.map_or([0; 4], |own| {
                view.format.clear_texel(aspect, abi::clear_bits(own))
            }),
            cleared_views: if clear.is_some() { u32::MAX } else { 0 },
            view,
            aspect,
            is_kept: true,
            resolve: None,
        })
    }

    fn attachment(&self, layer: u32, view: u32, is_end: bool) -> Option<Attachment<'static>> {
        Some(Attachment {
            surface: self.view.surface(self.aspect, layer)?,
            clear: (self.cleared_views >> view & 1 == 1).then_some(self.clear),
            is_kept: self.is_kept || !is_end,
            resolve: self
                .resolve
                .as_ref()
                .filter(|_| is_end)
                .and_then(|own| own.surface(self.aspect, layer)),
        })
    }
}

#[derive(Clone)]
pub struct Rendering {
    pub area: Rect,
    pub layers: u32,
    pub view_mask: u32,
    pub colors: Vec<Option<Target>>,
    pub depth: Option<Target>,
    pub stencil: Option<Target>,
}

impl Rendering {
    fn targets(&mut self) -> impl Iterator<Item = &mut Target> {
        self.colors
            .iter_mut()
            .chain([&mut self.depth, &mut self.stencil])
            .flatten()
    }

    /// Each layer, with its view. With no multiview, there are so many layers from `first` on.
    fn layers(&self, first: u32, count: u32) -> Vec<[u32; 2]> {
        match self.view_mask {
            0 => (first..first + count).map(|layer| [layer, 0]).collect(),
            mask => (0..u32::BITS)
                .filter(|view| mask >> view & 1 == 1)
                .map(|view| [view; 2])
                .collect(),
        }
    }
}

pub(super) struct OpenPass {
    /// The subpass that is being drawn, and those to come.
    subpasses: VecDeque<Rendering>,
    /// What the pipelines say, for a pass with no attachments.
    samples: u32,
    draws: Vec<Draw<'static>>,
    accounts: Vec<Arc<Account>>,
    deferred: Vec<Box<dyn FnOnce()>>,
}

impl Executor<'_> {
    fn begin_pass(&mut self, subpasses: VecDeque<Rendering>) {
        self.pass = Some(OpenPass {
            subpasses,
            samples: 1,
            draws: Vec::new(),
            accounts: Vec::new(),
            deferred: Vec::new(),
        });
    }

    pub fn views(&self) -> u32 {
        self.pass
            .as_ref()
            .map_or(1, |pass| pass.subpasses[0].view_mask.count_ones().max(1))
    }

    /// Does something once all the draws so far are done.
    pub fn after_draws(&mut self, action: impl FnOnce() + 'static) {
        match &mut self.pass {
            Some(pass) => pass.deferred.push(Box::new(action)),
            None => action(),
        }
    }

    pub(super) fn add_draw(
        &mut self,
        draw: Draw<'static>,
        samples: u32,
        account: Arc<Account>,
    ) -> Done {
        let pass = self.pass.as_mut().ok_or("a draw is outside any pass")?;
        pass.samples = samples;
        pass.draws.push(draw);
        pass.accounts.push(account);
        if pass.draws.len() < MAX_DRAWS {
            Ok(())
        } else {
            self.flush_draws()
        }
    }

    pub(super) fn flush_draws(&mut self) -> Done {
        self.rasterize(false)
    }

    fn rasterize(&mut self, is_end: bool) -> Done {
        let Some(OpenPass {
            subpasses,
            samples,
            draws,
            accounts,
            deferred,
        }) = &mut self.pass
        else {
            return Ok(());
        };
        let (rendering, start) = (&mut subpasses[0], Instant::now());
        let samples = rendering
            .targets()
            .next()
            .map_or(*samples, |target| target.view.image.samples);
        for [layer, view] in rendering.layers(0, rendering.layers) {
            let attachment =
                |target: &Option<Target>| target.as_ref()?.attachment(layer, view, is_end);
            let pass = Pass {
                samples,
                colors: rendering.colors.iter().map(attachment).collect(),
                depth: attachment(&rendering.depth),
                stencil: attachment(&rendering.stencil),
                view,
                ..Pass::new(rendering.area)
            };
            let done = self.rasterizer.draw(
                &pass,
                if layer == view { draws } else { &[] },
                &SETTINGS.run,
            );
            done.map_err(|error| explain(describe(accounts), error))?;
        }
        rendering
            .targets()
            .for_each(|target| target.cleared_views = 0);

        // The threads' times say how to share out the time that passed.
        let times = || {
            draws
                .iter()
                .filter_map(|draw| Some(draw.time_spent.as_ref()?.load(Relaxed) as f64))
        };
        let (elapsed, total) = (start.elapsed(), times().sum::<f64>().max(1.0));
        accounts
            .drain(..)
            .zip(times())
            .for_each(|(account, time)| account.charge(elapsed.mul_f64(time / total)));
        draws.clear();
        deferred.drain(..).for_each(|action| action());
        Ok(())
    }

    fn clear(&mut self, attachment: &vk::ClearAttachment, rects: &[vk::ClearRect]) -> Done {
        let rendering = &self
            .pass
            .as_ref()
            .ok_or("a clear is outside any pass")?
            .subpasses[0];
        let color = rendering
            .colors
            .get(attachment.color_attachment as usize)
            .unwrap_or(&None);
        let targets = [color, &rendering.depth, &rendering.stencil]
            .into_iter()
            .flatten();
        for Target { view, aspect, .. } in
            targets.filter(|own| attachment.aspect_mask.contains(own.aspect))
        {
            let target = Target::new(Arc::clone(view), *aspect, Some(&attachment.clear_value));
            for own in rects {
                for [layer, _] in rendering.layers(own.base_array_layer, own.layer_count) {
                    let pass = Pass {
                        samples: view.image.samples,
                        colors: vec![
                            target
                                .as_ref()
                                .and_then(|own| own.attachment(layer, 0, false)),
                        ],
                        ..Pass::new(rect(own.rect))
                    };
                    self.rasterizer
                        .draw(&pass, &[], &SETTINGS.run)
                        .map_err(|error| explain("a clear", error))?;
                }
            }
        }
        Ok(())
    }
}

fn describe(accounts: &[Arc<Account>]) -> String {
    let mut names = Vec::from_iter(accounts.iter().map(ToString::to_string));
    names.sort();
    names.dedup();
    format!("a pass that draws with {}", names.join(" and "))
}

pub fn begin_render_pass(commands: vk::CommandBuffer, info: &vk::RenderPassBeginInfo) {
    let (framebuffer, given) = (
        info.framebuffer.get(),
        abi::find::<vk::RenderPassAttachmentBeginInfo>(info.p_next),
    );
    let views = framebuffer
        .views
        .clone()
        .or_else(|| given.map(|own| share_views(own.p_attachments, own.attachment_count)));
    let clears = abi::list(info.p_clear_values, info.clear_value_count);
    let subpasses = info.render_pass.get().renderings(
        &views.unwrap_or_default(),
        clears,
        rect(info.render_area),
        framebuffer.layers,
    );
    record(commands, move |executor| {
        executor.begin_pass(subpasses.clone().into())
    });
}

pub fn begin_rendering(commands: vk::CommandBuffer, info: &vk::RenderingInfo) {
    let is_resumed = info.flags.contains(vk::RenderingFlags::RESUMING);
    let is_suspended = info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let target = |own: &vk::RenderingAttachmentInfo, aspect| {
        let clears = own.load_op == vk::AttachmentLoadOp::CLEAR && !is_resumed;
        let resolves = !own.resolve_mode.is_empty() && !is_suspended;
        Some(Target {
            is_kept: own.store_op != vk::AttachmentStoreOp::DONT_CARE || is_suspended,
            resolve: resolves.then(|| own.resolve_image_view.share()),
            ..Target::new(
                own.image_view.try_share()?,
                aspect,
                clears.then_some(&own.clear_value),
            )?
        })
    };
    let colors = abi::list(info.p_color_attachments, info.color_attachment_count);
    let rendering = Rendering {
        area: rect(info.render_area),
        layers: info.layer_count,
        view_mask: info.view_mask,
        colors: colors
            .iter()
            .map(|own| target(own, Aspect::COLOR))
            .collect(),
        depth: abi::optional(info.p_depth_attachment).and_then(|own| target(own, Aspect::DEPTH)),
        stencil: abi::optional(info.p_stencil_attachment)
            .and_then(|own| target(own, Aspect::STENCIL)),
    };
    record(commands, move |executor| {
        executor.begin_pass([rendering.clone()].into())
    });
}

/// After the last subpass, or dynamic rendering's only one, the pass is over.
pub fn end_subpass(commands: vk::CommandBuffer) {
    record_fallible(commands, |executor| {
        executor.rasterize(true)?;
        executor
            .pass
            .take_if(|pass| pass.subpasses.pop_front().is_some() && pass.subpasses.is_empty());
        Ok(())
    });
}

pub fn clear_attachments(
    commands: vk::CommandBuffer,
    count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    let (attachments, rects) = (
        abi::list(attachments, count).to_vec(),
        abi::list(rects, rect_count).to_vec(),
    );
    record_fallible(commands, move |executor| {
        executor.flush_draws()?;
        attachments
            .iter()
            .try_for_each(|own| executor.clear(own, &rects))
    });
}
