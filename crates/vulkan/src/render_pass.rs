//! Render passes and framebuffers. Each subpass comes to what dynamic rendering would describe.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect};
use shadelane::Rect;

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::commands::{Rendering, Target};
use crate::image::View;

/// Whether an attachment is cleared, and whether it is stored.
type Ops = (bool, bool);

/// Its places are in the list of attachments, and may be `ATTACHMENT_UNUSED`.
struct Subpass {
    inputs: Vec<u32>,
    colors: Vec<u32>,
    resolves: Vec<u32>,
    depth_stencil: u32,
    /// For the depth, and for the stencil values.
    depth_stencil_resolves: [u32; 2],
    view_mask: u32,
}

pub struct RenderPass {
    /// For each attachment: those of its colour or depth, and those of its stencil values.
    ops: Vec<[Ops; 2]>,
    subpasses: Vec<Subpass>,
}

pub struct Framebuffer {
    /// `None` if they are given when a pass begins.
    pub views: Option<Vec<Arc<View>>>,
    pub layers: u32,
}

impl Subpass {
    fn uses(&self, attachment: u32) -> bool {
        let lists = [
            &self.inputs[..],
            &self.colors,
            &self.resolves,
            &[self.depth_stencil],
            &self.depth_stencil_resolves,
        ];
        lists.iter().any(|list| list.contains(&attachment))
    }
}

impl RenderPass {
    /// Whether a subpass has colour attachments, and whether it has a depth or stencil one.
    pub fn attachments_of(&self, subpass: u32) -> [bool; 2] {
        let own = &self.subpasses[subpass as usize];
        [
            own.colors
                .iter()
                .any(|&color| color != vk::ATTACHMENT_UNUSED),
            own.depth_stencil != vk::ATTACHMENT_UNUSED,
        ]
    }

    pub fn renderings(
        &self,
        views: &[Arc<View>],
        clears: &[vk::ClearValue],
        area: Rect,
        layers: u32,
    ) -> Vec<Rendering> {
        let rendering = |(number, subpass): (usize, &Subpass)| {
            let (earlier, later) = (&self.subpasses[..number], &self.subpasses[number + 1..]);
            let target = |attachment: u32, resolve: u32, aspect: Aspect| {
                let (index, view) = (attachment as usize, views.get(attachment as usize)?);
                let (is_cleared, is_stored) =
                    self.ops[index][usize::from(aspect == Aspect::STENCIL)];
                let clear = clears.get(index).filter(|_| is_cleared);
                let mut target = Target::new(Arc::clone(view), aspect, clear)?;
                for own in earlier.iter().filter(|own| own.uses(attachment)) {
                    target.cleared_views &= if own.view_mask == 0 {
                        0
                    } else {
                        !own.view_mask
                    };
                }
                target.is_kept = is_stored || later.iter().any(|own| own.uses(attachment));
                target.resolve = views.get(resolve as usize).cloned();
                Some(target)
            };
            let resolves = subpass
                .resolves
                .iter()
                .copied()
                .chain(std::iter::repeat(vk::ATTACHMENT_UNUSED));
            Rendering {
                area,
                layers,
                view_mask: subpass.view_mask,
                colors: subpass
                    .colors
                    .iter()
                    .zip(resolves)
                    .map(|(&own, resolve)| target(own, resolve, Aspect::COLOR))
                    .collect(),
                depth: target(
                    subpass.depth_stencil,
                    subpass.depth_stencil_resolves[0],
                    Aspect::DEPTH,
                ),
                stencil: target(
                    subpass.depth_stencil,
                    subpass.depth_stencil_resolves[1],
                    Aspect::STENCIL,
                ),
            }
        };
        self.subpasses.iter().enumerate().map(rendering).collect()
    }
}

/// Reads what both versions of the description have, under the same names.
macro_rules! read {
    ($info:expr) => {{
        let ops = |load, store| {
            (
                load == vk::AttachmentLoadOp::CLEAR,
                store != vk::AttachmentStoreOp::DONT_CARE,
            )
        };
        let attachments = abi::list($info.p_attachments, $info.attachment_count).iter();
        let subpasses = abi::list($info.p_subpasses, $info.subpass_count)
            .iter()
            .map(|own| {
                let [inputs, colors, resolves, depth_stencil] = [
                    abi::list(own.p_input_attachments, own.input_attachment_count),
                    abi::list(own.p_color_attachments, own.color_attachment_count),
                    abi::list(own.p_resolve_attachments, own.color_attachment_count),
                    abi::list(own.p_depth_stencil_attachment, 1),
                ]
                .map(|list| Vec::from_iter(list.iter().map(|reference| reference.attachment)));
                Subpass {
                    inputs,
                    colors,
                    resolves,
                    depth_stencil: depth_stencil
                        .first()
                        .copied()
                        .unwrap_or(vk::ATTACHMENT_UNUSED),
                    depth_stencil_resolves: [vk::ATTACHMENT_UNUSED; 2],
                    view_mask: 0,
                }
            });
        let both = attachments.map(|own| {
            [
                ops(own.load_op, own.store_op),
                ops(own.stencil_load_op, own.stencil_store_op),
            ]
        });
        RenderPass {
            ops: both.collect(),
            subpasses: subpasses.collect(),
        }
    }};
}

pub fn create(
    _: vk::Device,
    info: &vk::RenderPassCreateInfo,
    _: Allocator,
    handle: &mut vk::RenderPass,
) -> Outcome {
    let mut pass = read!(info);
    if let Some(own) = abi::find::<vk::RenderPassMultiviewCreateInfo>(info.p_next) {
        for (subpass, &mask) in pass
            .subpasses
            .iter_mut()
            .zip(abi::list(own.p_view_masks, own.subpass_count))
        {
            subpass.view_mask = mask;
        }
    }
    *handle = Handle::new(pass);
    Ok(())
}

pub fn create2(
    _: vk::Device,
    info: &vk::RenderPassCreateInfo2,
    _: Allocator,
    handle: &mut vk::RenderPass,
) -> Outcome {
    let mut pass = read!(info);
    for (subpass, given) in pass
        .subpasses
        .iter_mut()
        .zip(abi::list(info.p_subpasses, info.subpass_count))
    {
        subpass.view_mask = given.view_mask;
        if let Some(own) = abi::find::<vk::SubpassDescriptionDepthStencilResolve>(given.p_next)
            && let Some(reference) = abi::optional(own.p_depth_stencil_resolve_attachment)
        {
            let place = |mode: vk::ResolveModeFlags| {
                if mode.is_empty() {
                    vk::ATTACHMENT_UNUSED
                } else {
                    reference.attachment
                }
            };
            subpass.depth_stencil_resolves =
                [own.depth_resolve_mode, own.stencil_resolve_mode].map(place);
        }
    }
    *handle = Handle::new(pass);
    Ok(())
}

pub fn granularity(_: vk::Device, _: vk::RenderPass, granularity: &mut vk::Extent2D) {
    *granularity = vk::Extent2D {
        width: 1,
        height: 1,
    };
}

pub fn share_views(first: *const vk::ImageView, count: u32) -> Vec<Arc<View>> {
    abi::list(first, count)
        .iter()
        .map(|view| view.share())
        .collect()
}

pub fn create_framebuffer(
    _: vk::Device,
    info: &vk::FramebufferCreateInfo,
    _: Allocator,
    handle: &mut vk::Framebuffer,
) -> Outcome {
    let has_views = !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
    let views = has_views.then(|| share_views(info.p_attachments, info.attachment_count));
    *handle = Handle::new(Framebuffer {
        views,
        layers: info.layers,
    });
    Ok(())
}
