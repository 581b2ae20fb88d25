//! The inputs of a project.

use anyhow::{Result, bail, ensure};
use shadelane::interface::Convention;
use shadelane::media::Footage;
use shadelane::project::{Player, Project};
use shadelane::{Format, Layout, Sampling, Timeline};

use super::paint::LoadedPaint;
use super::{DEFAULT_SIZE, InputArguments, footage_in, leading_size};
use crate::console::{self, Usage};
use crate::numbers::Setting;
use crate::source::{SourceArguments, SourceFile};

/// A compiled project, and its inputs with their files read.
pub struct Production<'a> {
    pub project: Project,
    arguments: &'a InputArguments,
    paints: Vec<LoadedPaint>,
    pass: Option<String>,
}

impl InputArguments {
    /// `None` if the file is a lone shader.
    pub fn load_project(
        &self,
        file: &SourceFile,
        source: &SourceArguments,
    ) -> Result<Option<Production<'_>>> {
        let Some(sources) =
            file.passes(|name| self.paints.iter().any(|paint| paint.name == name))?
        else {
            return Ok(None);
        };
        let has_operands = self.src.is_some() || self.dst.is_some();
        ensure!(
            !has_operands && self.buffers.is_empty() && self.images.is_empty(),
            Usage("a project's inputs are -u and -i".to_owned())
        );
        let project = file.compile_project(sources)?;
        project
            .passes()
            .for_each(|(_, shader)| console::show(shader.warnings()));
        project.notes().iter().for_each(console::warn);
        let paints = self
            .paints
            .iter()
            .map(|paint| paint.value.load(&paint.name, source));
        let (paints, pass) = (
            paints.collect::<Result<_>>()?,
            file.pass().map(str::to_owned),
        );
        Ok(Some(Production {
            project,
            arguments: self,
            paints,
            pass,
        }))
    }
}

impl Production<'_> {
    /// What the command line gave, and not what the project names.
    pub fn footage(&mut self) -> Vec<&mut Footage> {
        footage_in(self.paints.iter_mut())
    }

    /// Binds its inputs, and warns of those that it lacks.
    pub fn play(&mut self, size: Option<[u32; 2]>, timeline: Timeline) -> Result<Player> {
        let size = size
            .or(leading_size(self.paints.iter_mut(), Convention::Shadertoy)?)
            .unwrap_or(DEFAULT_SIZE);
        let mut player = Player::new(&self.project, size, timeline)?;
        player.show_pass(self.pass.as_deref())?;
        for (name, paint) in self
            .arguments
            .paints
            .iter()
            .map(|paint| &paint.name)
            .zip(&mut self.paints)
        {
            paint.fit_to(size)?;
            match paint {
                LoadedPaint::Picture(picture, sampling, _) => {
                    player.set_picture(name, &picture.words, picture.layout, *sampling)?
                }
                LoadedPaint::Footage(feed, sampling) => player.set_feed(feed, *sampling)?,
                LoadedPaint::Color(color) => {
                    let (texel, layout) =
                        (color.map(f32::to_bits), Layout::new(Format::Rgba32, 1, 1));
                    player.set_picture(name, &texel, layout, Sampling::default())?;
                }
                LoadedPaint::Effect(_) => bail!("`{name}` takes a picture or a colour"),
            }
        }
        if self.arguments.stand_ins {
            player.use_stand_ins()?;
        }
        player.open_pictures()?;
        for uniform in &self.arguments.uniforms {
            match &uniform.value {
                Setting::Numbers(numbers) => player.set_uniform(&uniform.name, numbers)?,
                Setting::Color(color) => player.set_color(&uniform.name, *color)?,
            }
        }
        player.gaps().iter().for_each(console::warn);
        Ok(player)
    }
}
