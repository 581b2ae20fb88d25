//! The texture messages. A workload's textures have one level, so every sample reads that.

use shadelane_gpu::Texture;

use super::operand::pack_halves;
use super::world::World;
use crate::binary::{DualTexture, TextureDescriptor};
use crate::isa::{Flag, Opcode, Operation};

/// Where a cube's face lies in the word that `CUBEFACE2` gives.
const FACE_SHIFT: u32 = 29;

fn words(texel: [f32; 4], is_half: bool) -> Vec<u32> {
    let words = texel.map(f32::to_bits);
    if is_half {
        pack_halves(&words)
    } else {
        words.to_vec()
    }
}

/// A sample of a 2D texture at the first two components of a varying.
pub fn at_varying(
    world: &World,
    [varying, texture]: [u32; 2],
    invocation: usize,
    is_half: bool,
) -> Result<Vec<u32>, String> {
    let [s, t, ..] = world.input(varying, invocation)?.map(f32::from_bits);
    Ok(words(
        world.texture(texture)?.sample([s, t], 0, [0, 0]),
        is_half,
    ))
}

/// One thread's result of a texture instruction. `data` is what its staging registers hold.
pub fn sample(
    operation: &Operation,
    [s, t, third, _]: [u32; 4],
    data: &[u32],
    invocation: usize,
    world: &World,
) -> Result<Vec<u32>, String> {
    let immediates = operation.immediates.map(u32::from);
    let is_half = operation.has(Flag::F16);
    let simple = |texture, layer| {
        let texel = world
            .texture(texture)?
            .sample([s, t].map(f32::from_bits), layer, [0, 0]);
        Ok(words(texel, is_half))
    };
    match operation.opcode {
        Opcode::VarTex => at_varying(world, immediates, invocation, is_half),
        Opcode::Texs2d => simple(immediates[0], 0),
        Opcode::TexsCube => simple(immediates[1], third >> FACE_SHIFT),
        _ => {
            let descriptors = match DualTexture::decode(third) {
                Some(dual) => dual.samples.to_vec(),
                None => TextureDescriptor::decode(third).into_iter().collect(),
            };
            let mut result = Vec::new();
            for descriptor in descriptors {
                let texture = world.texture(descriptor.texture)?;
                result.extend(described(&descriptor, texture, [s, t], data)?);
            }
            Ok(result)
        }
    }
}

fn described(
    descriptor: &TextureDescriptor,
    texture: &Texture,
    [s, t]: [u32; 2],
    data: &[u32],
) -> Result<Vec<u32>, String> {
    let mut data = data.iter().copied();
    let inputs = descriptor
        .inputs()
        .map(|is_read| is_read.then(|| data.next()).flatten());
    let [z, _level, depth, layer, offset] = inputs;
    let [x_offset, y_offset, ..] = offset.unwrap_or(0).to_le_bytes();
    let offset = [x_offset, y_offset].map(|byte| i32::from(byte as i8));
    let layer = layer.unwrap_or(0);
    let (at, layer) = match descriptor.dimensions {
        // The face takes the top bits of s, which are always 001 for a float from 0 to 1.
        0 => (
            [s << 3 >> 3 | 1 << FACE_SHIFT, t],
            layer.saturating_mul(6).saturating_add(s >> FACE_SHIFT),
        ),
        1 => ([s, 0], layer),
        _ => ([s, t], layer),
    };
    if z.is_some() || depth.is_some() || descriptor.channels != 15 {
        return Err("3D textures, depth comparisons and write masks are not simulated".into());
    }
    let texel = match (descriptor.action, descriptor.mode) {
        (TextureDescriptor::SAMPLE, TextureDescriptor::LEVEL_EXPLICIT..) => {
            texture.sample(at.map(f32::from_bits), layer, offset)
        }
        (TextureDescriptor::FETCH, TextureDescriptor::FETCH_TEXEL) => texture.fetch(
            [0, 1].map(|axis| offset[axis].wrapping_add(at[axis] as i32)),
            layer,
        ),
        (TextureDescriptor::FETCH, gather @ TextureDescriptor::FETCH_GATHER_RED..) => {
            let channel = (gather - TextureDescriptor::FETCH_GATHER_RED) as usize;
            texture
                .gather(at.map(f32::from_bits), layer, offset)
                .map(|texel| texel[channel])
        }
        _ => return Err("gradient descriptors are not simulated".into()),
    };
    match descriptor.format {
        TextureDescriptor::FORMAT_F16 => Ok(words(texel, true)),
        TextureDescriptor::FORMAT_F32 => Ok(words(texel, false)),
        _ => Err("only float textures are simulated".into()),
    }
}
