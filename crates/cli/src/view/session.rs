//! What the page can ask for, and the state behind the answers.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use shadelane::RunOptions;
use shadelane::debug::Player;
use shadelane::files::read_text;
use shadelane::project::is_project;

use super::frame::{Canvas, Frame};
use super::scene::{Scene, Settings, Subject};
use super::stepper;
use super::watcher::Watcher;
use crate::{console, diagnostics, faults};

pub enum Answer {
    Json(Value),
    Frame(Frame),
    Unknown,
}

pub struct Session<'a> {
    subject: Subject<'a>,
    watcher: &'a Watcher,
    options: RunOptions<'a>,
    /// How often the files have been loaded.
    version: u64,
    /// The text and the problems of the last save.
    state: Value,
    scene: Option<Scene<'a>>,
    canvas: Canvas,
    player: Option<Player>,
}

impl<'a> Session<'a> {
    /// Fails only if the file cannot be read. Faults within it are for the page to show.
    pub fn new(
        subject: Subject<'a>,
        watcher: &'a Watcher,
        options: RunOptions<'a>,
    ) -> Result<Self> {
        if is_project(subject.path) {
            read_text(subject.path)?;
        } else {
            subject.source.read(subject.path)?;
        }
        let mut session = Self {
            subject,
            watcher,
            options: RunOptions {
                cancelled: Some(&watcher.has_changed),
                ..options
            },
            version: 0,
            state: Value::Null,
            scene: None,
            canvas: Canvas::default(),
            player: None,
        };
        session.load();
        Ok(session)
    }

    pub fn answer(&mut self, path: &str, request: &Value) -> Result<Answer> {
        Ok(Answer::Json(match path {
            "/state" => self.state(request),
            "/frame" => return self.frame(request).map(Answer::Frame),
            "/faults" => self.faults(request)?,
            "/trace" => self.trace(request)?,
            "/step" => {
                let player = self.player.as_mut().context("click a pixel first")?;
                stepper::step(player, request)?
            }
            _ => return Ok(Answer::Unknown),
        }))
    }

    fn load(&mut self) {
        let path = self.subject.path;
        self.watcher.watch(path);
        let text = read_text(path).unwrap_or_default();
        let loaded = Scene::load(self.subject, self.watcher);
        let problems = match &loaded {
            Ok(scene) => {
                (scene.shader()).map_or(Vec::new(), |s| diagnostics::to_json(s.warnings()))
            }
            Err(error) => match error.downcast_ref() {
                Some(errors) => diagnostics::to_json(errors),
                None => diagnostics::placeless(error),
            },
        };
        self.version += 1;
        self.state = json!({
            "version": format!("{}-{}", std::process::id(), self.version),
            "file": path.to_string_lossy(),
            "text": text.trim_start_matches('\u{feff}'),
            "startTime": self.subject.inputs.time,
            "problems": problems,
            "scene": loaded.as_ref().ok().map(|scene| &scene.facts),
        });
        self.player = None;
        match loaded {
            Ok(scene) => self.scene = Some(scene),
            Err(error) => _ = console::report(error),
        }
    }

    /// Null if the page has the latest version.
    fn state(&mut self, request: &Value) -> Value {
        if self.watcher.take_change() {
            self.load();
        }
        match request["version"] == self.state["version"] {
            true => Value::Null,
            false => self.state.clone(),
        }
    }

    fn frame(&mut self, request: &Value) -> Result<Frame> {
        let scene = self.scene.as_mut().context(NO_SCENE)?;
        let size = scene.size;
        let (instance, _) = scene.prepare(&Settings::read(request)?, &self.options)?;
        let marks_nan = request["marksNan"] != false;
        self.canvas.draw(&instance, size, marks_nan, &self.options)
    }

    fn faults(&mut self, request: &Value) -> Result<Value> {
        let scene = self.scene.as_mut().context(NO_SCENE)?;
        let target = self.canvas.target(scene.size)?;
        let (instance, debugger) = scene.prepare(&Settings::read(request)?, &self.options)?;
        let report = debugger?.render_finding_faults(&instance, &target, &self.options)?;
        let describe = |fault| faults::to_json(fault, faults::Subject::Pixel);
        Ok(report.faults.iter().map(describe).collect())
    }

    fn trace(&mut self, request: &Value) -> Result<Value> {
        let scene = self.scene.as_mut().context(NO_SCENE)?;
        let size = scene.size;
        let pixel = serde_json::from_value(request["pixel"].clone()).context("which pixel?")?;
        let (instance, debugger) = scene.prepare(&Settings::read(request)?, &self.options)?;
        let traced = debugger?.trace_pixel(&instance, pixel, size, &self.options)?;
        let answer = json!({
            "color": traced.color.map(|color| color.map(|channel| format!("{channel:?}"))),
            "source": traced.trace.source(),
            "length": traced.trace.events().len(),
        });
        self.player = Some(Player::new(traced.trace));
        Ok(answer)
    }
}

const NO_SCENE: &str = "the shader has not compiled yet";
