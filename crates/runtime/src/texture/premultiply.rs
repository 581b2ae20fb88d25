//! SkSL filters premultiplied colours, and picture files hold straight ones.

use super::{Texture, mipmap};
use crate::{Buffer, Error, Format};

/// The texture with its colours multiplied by their alpha. An opaque one is not copied.
pub(super) fn premultiplied(texture: Texture) -> Result<Texture, Error> {
    let format = texture.layout.format;
    if (0..texture.layout.height).all(|y| is_opaque(&texture.row(y, 0), format)) {
        return Ok(texture);
    }
    let tight = texture.layout.with_stride(texture.layout.width);
    let mut words = vec![0; tight.words()?];
    mipmap::for_each_row(&mut words, &tight, |row, y, _| {
        row.copy_from_slice(&texture.row(y, 0));
        match format {
            Format::Rgba8 => multiply_bytes(row),
            _ => multiply_floats(row, format),
        }
    });
    Ok(Texture {
        texels: Buffer::owned(words),
        layout: tight,
        ..texture
    })
}

fn is_opaque(row: &[u32], format: Format) -> bool {
    let alpha = |texel: &[u32]| format.decode(|word| texel[word as usize])[3];
    match format {
        Format::Rgba8 => row.iter().fold(!0, |all, word| all & word) >> 24 == 255,
        _ => row.chunks(format.words()).all(|texel| alpha(texel) == 1.0),
    }
}

fn multiply_floats(row: &mut [u32], format: Format) {
    for texel in row.chunks_mut(format.words()) {
        let [r, g, b, a] = format.decode(|word| texel[word as usize]);
        texel.copy_from_slice(&format.encode([r * a, g * a, b * a, a])[..format.words()]);
    }
}

/// Gives what [`multiply_floats`] would, in a form that the compiler vectorises.
fn multiply_bytes(row: &mut [u32]) {
    for texel in row {
        let [r, g, b, a] = texel.to_le_bytes();
        let scaled = |channel: u8| {
            let product = u16::from(channel) * u16::from(a) + 128;
            ((product + (product >> 8)) >> 8) as u8
        };
        *texel = u32::from_le_bytes([scaled(r), scaled(g), scaled(b), a]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_multiply_as_floats_do() {
        let texels = (0..=u16::MAX).map(u16::to_le_bytes);
        let texels = texels.map(|[level, alpha]| u32::from_le_bytes([level, !level, level, alpha]));
        let mut by_bytes: Vec<_> = texels.collect();
        let mut by_floats = by_bytes.clone();
        multiply_bytes(&mut by_bytes);
        multiply_floats(&mut by_floats, Format::Rgba8);
        assert!(by_bytes == by_floats);
    }
}
