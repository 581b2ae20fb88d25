//! What the view draws, as it was at the last save that compiled.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use shadelane::debug::Debugger;
use shadelane::files::folder_of;
use shadelane::interface::{Convention, ScalarKind, Uniform};
use shadelane::project::{self, Player};
use shadelane::{CompileOptions, Dialect, Instance, Moment, RunOptions, Shader, Stage, Timeline};

use super::watcher::Watcher;
use crate::inputs::{InputArguments, Inputs};
use crate::source::SourceArguments;

const MOUSE_UNIFORMS: [&str; 3] = ["iMouse", "u_mouse", "uMouse"];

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

pub struct Scene<'a> {
    pub size: [u32; 2],
    /// What the page needs to know: the uniforms, and how time passes.
    pub facts: Value,
    content: Content<'a>,
}

enum Content<'a> {
    Shader {
        shader: Shader,
        inputs: Inputs<'a>,
        debugger: Box<Result<Debugger>>,
    },
    Project(Box<Player>),
}

/// The time and the uniforms that the page has set.
pub struct Settings {
    seconds: f64,
    uniforms: Vec<(String, Vec<f64>)>,
}

impl Settings {
    pub fn read(request: &Value) -> Result<Self> {
        let uniforms = request["uniforms"].as_object().into_iter().flatten();
        let uniforms = uniforms.map(|(name, values)| {
            let numbers = serde_json::from_value(values.clone());
            Ok((
                name.clone(),
                numbers.with_context(|| format!("`{name}` takes numbers"))?,
            ))
        });
        Ok(Self {
            seconds: request["time"].as_f64().unwrap_or(0.0),
            uniforms: uniforms.collect::<Result<_>>()?,
        })
    }
}

impl<'a> Scene<'a> {
    /// Reads and compiles everything, and has `watcher` watch each file on the way.
    pub fn load(subject: Subject<'a>, watcher: &Watcher) -> Result<Self> {
        subject.inputs.files().for_each(|path| watcher.watch(path));
        match project::is_project(subject.path) {
            true => Self::load_project(subject, watcher),
            false => Self::load_shader(subject, watcher),
        }
    }

    fn load_shader(subject: Subject<'a>, watcher: &Watcher) -> Result<Self> {
        let file = subject.source.read(subject.path)?;
        let debugger = file.with_options(false, |units, options| {
            let include = |wanted: &str, includer: &str| {
                watcher.watch(&folder_of(Path::new(includer)).join(wanted));
                let found = options.include.ok_or("there are no includes")?(wanted, includer)?;
                watcher.watch(Path::new(&found.name));
                Ok(found)
            };
            let options = CompileOptions {
                include: Some(&include),
                ..*options
            };
            Debugger::compile(units, &options)
        });
        let (shader, mut inputs) = subject.inputs.load(subject.path, subject.source)?;
        if let Stage::Compute { .. } | Stage::Vertex = shader.stage() {
            bail!("only a shader that draws a picture can be viewed");
        }
        let size = subject.size.unwrap_or_else(|| inputs.default_size());
        let instance = inputs.bind(&shader, size)?;
        Ok(Self {
            size,
            facts: describe(&instance, subject.inputs),
            content: Content::Shader {
                debugger: Box::new(debugger.map_err(Into::into)),
                shader,
                inputs,
            },
        })
    }

    fn load_project(subject: Subject<'a>, watcher: &Watcher) -> Result<Self> {
        let neighbours = fs::read_dir(folder_of(subject.path))?.flatten();
        let shaders = neighbours
            .map(|entry| entry.path())
            .filter(|p| Dialect::of_file(p).is_some());
        shaders.for_each(|path| watcher.watch(&path));

        let file = subject.source.read(subject.path)?;
        let player = subject
            .inputs
            .load_project(&file, subject.source)?
            .context("no project")?
            .play(subject.size, Timeline::new(Moment::USUAL_RATE))?;
        Ok(Self {
            size: player.size(),
            facts: json!({
                "uniforms": [],
                "mouse": {"name": MOUSE_UNIFORMS[0], "count": 4, "isFlipped": true},
                "isAnimated": true,
                // No frame may be skipped, so time goes by frames and not by the clock.
                "secondsAFrame": player.has_feedback().then_some(1.0 / Moment::USUAL_RATE),
            }),
            content: Content::Project(Box::new(player)),
        })
    }

    pub fn shader(&self) -> Option<&Shader> {
        match &self.content {
            Content::Shader { shader, .. } => Some(shader),
            Content::Project(_) => None,
        }
    }

    /// An instance that is ready to draw, and the debugger for it.
    pub fn prepare(
        &mut self,
        settings: &Settings,
        options: &RunOptions,
    ) -> Result<(Instance<'_>, Result<&Debugger>)> {
        let mut moment = Moment::at(settings.seconds, Moment::USUAL_RATE);
        match &mut self.content {
            Content::Shader {
                shader,
                inputs,
                debugger,
            } => {
                let mut instance = inputs.bind(shader, self.size)?;
                if Convention::of(shader.interface()) == Convention::Transition {
                    let phase = (settings.seconds / TRANSITION_SECONDS).rem_euclid(2.0);
                    moment.progress = Some(1.0 - (1.0 - phase).abs());
                }
                instance.set_moment(self.size, moment);
                for (name, values) in &settings.uniforms {
                    instance.set_uniform(name, values)?;
                }
                let debugger = (**debugger).as_ref().map_err(|error| anyhow!("{error}"));
                Ok((instance, debugger))
            }
            Content::Project(player) => {
                for (name, values) in &settings.uniforms {
                    player.set_uniform(name, values)?;
                }
                let refusal = anyhow!("to step through a pass, view its own file");
                Ok((player.frame(moment.frame as u32, options)?, Err(refusal)))
            }
        }
    }
}

fn describe(instance: &Instance, given: &InputArguments) -> Value {
    let (interface, unset) = (instance.interface(), instance.unset_uniforms());
    let (mut controls, mut mouse, mut is_animated) = (Vec::new(), Value::Null, false);
    for uniform in &interface.uniforms {
        let (name, count) = (uniform.field.name.as_str(), uniform.field.scalar_count());
        let values = given.sets(name).then_some(&[][..]);
        if MOUSE_UNIFORMS.contains(&name) && values.is_none() && (2..=4).contains(&count) {
            let is_flipped = instance.stage() == Stage::Fragment;
            mouse = json!({"name": name, "count": count, "isFlipped": is_flipped});
        } else if values.is_some() || uniform.initial.is_some() || unset.contains(&name) {
            controls.push(control(uniform, values));
        } else {
            is_animated |= !name.ends_with("esolution");
        }
    }
    json!({
        "uniforms": controls,
        "mouse": mouse,
        "isAnimated": is_animated,
        "unbound": instance.unbound().iter().filter(|name| {
            !interface.textures.iter().any(|t| t.name == **name && t.is_built_in)
        }).collect::<Vec<_>>(),
    })
}

fn control(uniform: &Uniform, given: Option<&[f64]>) -> Value {
    let field = &uniform.field;
    let number = |&word: &u32| match field.kind {
        ScalarKind::Float => f64::from(f32::from_bits(word)),
        ScalarKind::Int => f64::from(word as i32),
        ScalarKind::Uint => f64::from(word),
        ScalarKind::Bool => f64::from(word != 0),
    };
    let initial = (uniform.initial.as_ref()).map(|words| words.iter().map(number).collect());
    let mut values: Vec<f64> = given.map(Vec::from).or(initial).unwrap_or_default();
    values.resize(field.scalar_count() as usize, 0.0);
    json!({
        "name": field.name,
        "type": field.type_name,
        "kind": format!("{:?}", field.kind).to_lowercase(),
        "isColor": uniform.is_color,
        "values": values,
    })
}
