//! Binds everything at once by set and binding, as Vulkan does.

use shadelane_ir::interface::BlockKind;

use crate::{BoundTexture, Buffer, Instance, SamplerState};

/// The set, the binding and the place in its array.
pub type Slot = [u32; 3];

/// Where an instance finds its resources. What is lacking stays unbound.
pub trait Descriptors<'a> {
    /// For a uniform or storage block.
    fn buffer(&self, slot: Slot) -> Option<Buffer<'a>>;
    /// For a texture or a storage image, with its sampler if the two are combined.
    fn texture(&self, slot: Slot) -> Option<BoundTexture<'a>>;
    /// For a separate sampler.
    fn sampler(&self, slot: Slot) -> Option<SamplerState>;
}

impl<'a> Instance<'a> {
    /// Binds each resource that has a binding, and takes the loose uniforms from `push_constants`.
    /// Memory that is not writable is left out.
    pub fn set_descriptors(&mut self, descriptors: &impl Descriptors<'a>, push_constants: &[u32]) {
        let interface = self.program.interface();
        for (bound, block) in self.blocks.iter_mut().zip(&interface.blocks) {
            if let Some(binding) = block.binding.filter(|_| block.kind != BlockKind::Prints) {
                *bound = descriptors
                    .buffer([block.set, binding, block.element])
                    .filter(Buffer::is_writable);
            }
        }
        for (bound, own) in self.textures.iter_mut().zip(interface.textures.iter()) {
            let found = own
                .binding
                .and_then(|binding| descriptors.texture([own.set, binding, own.element]));
            *bound = found.filter(|texture| texture.texels.is_writable());
        }
        for (bound, own) in self.samplers.iter_mut().zip(interface.samplers.iter()) {
            *bound = own
                .binding
                .and_then(|binding| descriptors.sampler([own.set, binding, own.element]));
        }
        self.uniforms
            .iter_mut()
            .zip(push_constants)
            .for_each(|(word, &new)| *word = new);
    }
}
