//! What the view draws, as it was at one save.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use shadelane::debug::{Debugger, Report};
use shadelane::files::read_text;
use shadelane::interface::Convention;
use shadelane::media::Feed;
use shadelane::project::Player;
use shadelane::{Diagnostics, Instance, Moment, RunOptions, Shader, Stage, Target, Timeline};

use super::controls::Survey;
use super::settings::{History, Hosted, Mouse, Settings};
use crate::inputs::{InputArguments, Inputs};
use crate::source::{SourceArguments, SourceFile};

/// How long a transition takes. It then runs backwards.
const TRANSITION_SECONDS: f64 = 2.0;

/// What the command line asked to see.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub path: &'a Path,
    pub size: Option<[u32; 2]>,
    pub inputs: &'a InputArguments,
    pub source: &'a SourceArguments,
}

/// Is told of each file that a scene is made of, with its text if it is a source.
pub type Witness<'w> = &'w mut dyn FnMut(&str, Option<&str>);

pub struct Scene<'a> {
    pub size: [u32; 2],
    pub facts: Value,
    pub warnings: Vec<Diagnostics>,
    subject: Subject<'a>,
    file: SourceFile<'a>,
    hosted: Vec<Hosted>,
    content: Content<'a>,
}

enum Content<'a> {
    Shader {
        shader: Shader,
        inputs: Box<Inputs<'a>>,
        feeds: Vec<Feed>,
    },
    Project(Box<Player>),
}

/// The shader that is stepped through, if it is not the one that is seen.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    pub pass: Option<String>,
    pub child: Option<String>,
}

impl<'a> Scene<'a> {
    /// Reads and compiles everything. The witness hears of the files even if that fails.
    pub fn load(subject: Subject<'a>, witness: Witness) -> Result<Self> {
        let name = subject.path.to_string_lossy();
        witness(&name, None);
        let text = read_text(subject.path).ok();
        let file = subject.source.read(subject.path);
        let sources = file
            .as_ref()
            .ok()
            .and_then(|file| file.passes(|_| false).ok()?);
        let mut texts = Vec::from_iter(
            sources
                .iter()
                .flat_map(|own| own.texts())
                .map(|(name, text)| (name.to_owned(), text.to_owned())),
        );
        texts.sort_by_key(|own| own.0 != name && !own.0.ends_with("(image)"));
        if texts.is_empty() {
            texts.extend(text.map(|text| (name.to_string(), text)));
        }
        let children = subject.inputs.children().filter_map(|(_, path)| {
            Some((path.to_string_lossy().into_owned(), read_text(path).ok()?))
        });
        texts.extend(children);
        let others = sources
            .iter()
            .flat_map(|own| own.files())
            .chain(subject.inputs.files());
        others.for_each(|path| witness(&path.to_string_lossy(), None));
        texts
            .iter()
            .for_each(|(name, text)| witness(name, Some(text)));
        let file = file?;
        let uses = |word: &str| {
            let included = file.included().into_values().flatten();
            texts.iter().any(|own| own.1.contains(word))
                || included.into_iter().any(|own| own.contains(word))
        };
        let scene = Self::compile(subject, file.clone(), &uses);
        file.included()
            .iter()
            .for_each(|(name, text)| witness(name, text.as_deref()));
        scene
    }

    fn compile(
        subject: Subject<'a>,
        file: SourceFile<'a>,
        uses: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut survey = Survey::default();
        if let Some(mut production) = subject.inputs.load_project(&file, subject.source)? {
            let player = production.play(subject.size, Timeline::new(Moment::USUAL_RATE))?;
            player
                .instances()
                .for_each(|(_, instance)| survey.add(&instance, "", subject.inputs, uses));
            survey.warnings.extend(
                player
                    .gaps()
                    .into_iter()
                    .filter(|gap| !gap.contains("is not set")),
            );
            survey.is_animated = true;
            let mut facts = survey.facts();
            facts["passes"] = Value::from_iter(production.project.passes().map(|own| own.0));
            // No frame may be skipped, so time goes by frames and not by the clock.
            facts["secondsAFrame"] = player
                .has_feedback()
                .then_some(1.0 / Moment::USUAL_RATE)
                .into();
            let warnings = production
                .project
                .passes()
                .map(|own| own.1.warnings().clone())
                .collect();
            let (size, content) = (player.shown_size(), Content::Project(Box::new(player)));
            return Ok(Self {
                size,
                facts,
                warnings,
                subject,
                file,
                hosted: survey.hosted,
                content,
            });
        }
        let (shader, mut inputs) = subject.inputs.load_for(&file, subject.source)?;
        if let Stage::Compute { .. } | Stage::Vertex = shader.stage() {
            bail!("only a shader that draws a picture can be viewed");
        }
        let (size, feeds) = (
            subject.size.unwrap_or_else(|| inputs.default_size()),
            inputs.feeds(),
        );
        let mut instance = inputs.bind(&shader, size)?;
        let children = subject
            .inputs
            .children()
            .map(|(path, _)| format!("{path}."));
        for prefix in [String::new()].into_iter().chain(children) {
            let (owner, _) = instance.owner_of(&prefix);
            survey.add(owner, &prefix, subject.inputs, uses);
            survey.add_unbound(owner, &prefix);
        }
        survey.is_animated |= !feeds.is_empty();
        let warnings = vec![shader.warnings().clone()];
        let content = Content::Shader {
            shader,
            inputs: Box::new(inputs),
            feeds,
        };
        Ok(Self {
            size,
            facts: survey.facts(),
            warnings,
            subject,
            file,
            hosted: survey.hosted,
            content,
        })
    }

    /// Plays a project with feedback towards the settings' time, for about so long at most. Gives the
    /// time that it has reached.
    pub fn advance(
        &mut self,
        settings: &Settings,
        history: &mut History,
        most: Duration,
        options: &RunOptions,
    ) -> Result<f64> {
        let (start, frame) = (Instant::now(), settings.moment().frame as u32);
        let Content::Project(player) = &mut self.content else {
            return Ok(settings.time);
        };
        if !player.has_feedback() {
            return Ok(settings.time);
        }
        if player.reached() > Some(frame) {
            player.restart();
        }
        let first = player
            .reached()
            .map_or(0, |reached| reached.saturating_add(1));
        if first == frame {
            history.record(frame, settings.mouse);
        }
        for next in first..=frame {
            set_inputs(player, &self.hosted, settings, history.at(next), next)?;
            player.catch_up(next, options, || {})?;
            if next < frame && start.elapsed() > most {
                return Ok(f64::from(next) / Moment::USUAL_RATE);
            }
        }
        Ok(settings.time)
    }

    /// An instance that is ready to draw, and its size. A project must have been advanced.
    pub fn prepare(
        &mut self,
        settings: &Settings,
        history: &History,
        part: &Part,
        options: &RunOptions,
    ) -> Result<(Instance<'_>, [u32; 2])> {
        let (mut moment, size) = (settings.moment(), self.size);
        match &mut self.content {
            Content::Shader {
                shader,
                inputs,
                feeds,
            } => {
                let mut instance = inputs.bind(shader, size)?;
                if Convention::of(shader.interface()) == Convention::Transition {
                    let phase = (settings.time / TRANSITION_SECONDS).rem_euclid(2.0);
                    moment.progress = Some(1.0 - (1.0 - phase).abs());
                }
                Feed::bind_all(feeds, &mut instance, size, moment, moment)?;
                let hosted = self.hosted.iter().map(|own| {
                    (
                        &own.path,
                        own.values(settings.mouse, settings.date, settings.time, size),
                    )
                });
                for (path, values) in hosted.chain(
                    settings
                        .uniforms
                        .iter()
                        .map(|(path, values)| (path, values.clone())),
                ) {
                    let (owner, name) = instance.owner_of(path);
                    owner.set_uniform(name, &values)?;
                }
                if let Some(child) = &part.child {
                    instance = instance.owner_of(&format!("{child}.")).0.clone();
                }
                Ok((instance, size))
            }
            Content::Project(player) => {
                let frame = moment.frame as u32;
                let mouse = if player.has_feedback() {
                    history.at(frame)
                } else {
                    settings.mouse
                };
                set_inputs(player, &self.hosted, settings, mouse, frame)?;
                player.show_pass(part.pass.as_deref().or(self.file.pass()))?;
                let size = player.shown_size();
                Ok((player.frame(frame, options)?, size))
            }
        }
    }

    pub fn debugger(&self, part: &Part) -> Result<Debugger> {
        if let Some(child) = &part.child {
            let (_, path) = self
                .subject
                .inputs
                .children()
                .find(|own| own.0 == child)
                .context("there is no such child")?;
            return self.subject.source.for_child().read(path)?.debugger();
        }
        self.file
            .clone()
            .of_pass(part.pass.as_deref().or(self.file.pass()))?
            .debugger()
    }

    /// A project with feedback is played again from its start, in a copy.
    pub fn find_faults(
        &mut self,
        settings: &Settings,
        history: &History,
        target: &Target,
        options: &RunOptions,
    ) -> Result<Report> {
        let Content::Project(player) = &self.content else {
            let children = self.subject.inputs.child_debuggers(self.subject.source)?;
            let debugger = self.file.debugger()?;
            let (instance, _) = self.prepare(settings, history, &Part::default(), options)?;
            return Ok(debugger
                .render_finding_faults_in_children(&instance, &children, target, options)?);
        };
        let passes = self.file.each_pass()?;
        let debuggers = SourceFile::debuggers(&passes)?;
        let debuggers = Vec::from_iter(debuggers.iter().map(|(name, debugger)| (*name, debugger)));
        let (mut player, mut report, last) = (
            Player::clone(player),
            Report::default(),
            settings.moment().frame as u32,
        );
        player.show_pass(self.file.pass())?;
        player.restart();
        let has_feedback = player.has_feedback();
        for frame in if has_feedback { 0 } else { last }..=last {
            set_inputs(
                &mut player,
                &self.hosted,
                settings,
                if has_feedback {
                    history.at(frame)
                } else {
                    settings.mouse
                },
                frame,
            )?;
            report.add_later(
                player.render_finding_faults(frame, &debuggers, target, options)?,
                None,
            );
        }
        Ok(report)
    }
}

fn set_inputs(
    player: &mut Player,
    hosted: &[Hosted],
    settings: &Settings,
    mouse: Mouse,
    frame: u32,
) -> Result<()> {
    for own in hosted {
        let values = own.values(
            mouse,
            settings.date,
            f64::from(frame) / Moment::USUAL_RATE,
            player.size(),
        );
        player.set_uniform(&own.path, &values)?;
    }
    Ok(settings
        .uniforms
        .iter()
        .try_for_each(|(name, values)| player.set_uniform(name, values))?)
}
