//! The inputs of a multipass Shadertoy.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use shadelane::interface::Convention;
use shadelane::project::Player;
use shadelane::{Format, Layout, Sampling, Timeline};

use super::paint::LoadedPaint;
use super::{DEFAULT_SIZE, InputArguments};
use crate::console::{self, Usage};
use crate::source::SourceArguments;

impl InputArguments {
    /// Compiles the project at `path`, binds its inputs, and warns of those that it lacks.
    pub fn play(
        &self,
        path: &Path,
        source: &SourceArguments,
        size: Option<[u32; 2]>,
        timeline: Timeline,
    ) -> Result<Player> {
        let has_operands = self.src.is_some() || self.dst.is_some();
        ensure!(
            !has_operands && self.buffers.is_empty() && self.images.is_empty(),
            Usage("a project's inputs are -u and -i".to_owned())
        );
        let project = source.project(path)?;
        (project.passes()).for_each(|(_, shader)| console::show(shader.warnings()));
        project.notes().iter().for_each(console::warn);

        let paints = self.paints.iter().map(|paint| paint.value.load(source));
        let paints: Vec<_> = paints.collect::<Result<_>>()?;
        let mut sizes = paints
            .iter()
            .filter_map(|paint| Some(paint.picture()?.size()));
        let size = size.or_else(|| sizes.find(|&size| Convention::Shadertoy.takes_size_from(size)));
        let mut player = Player::new(&project, size.unwrap_or(DEFAULT_SIZE), timeline)?;
        for (name, paint) in self.paints.iter().map(|paint| &paint.name).zip(&paints) {
            match paint {
                LoadedPaint::Picture(picture, sampling) => {
                    player.set_picture(name, &picture.words, picture.layout, *sampling)?;
                }
                LoadedPaint::Color(color) => {
                    let (texel, layout) =
                        (color.map(f32::to_bits), Layout::new(Format::Rgba32, 1, 1));
                    player.set_picture(name, &texel, layout, Sampling::default())?;
                }
                LoadedPaint::Effect(_) => bail!("`{name}` takes a picture or a colour"),
            }
        }
        player.open_pictures()?;
        for uniform in &self.uniforms {
            player.set_uniform(&uniform.name, &uniform.value.0)?;
        }
        player.gaps().iter().for_each(console::warn);
        Ok(player)
    }
}
