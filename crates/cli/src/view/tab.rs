//! What one page has to itself: its scene with its buffers, and its trace.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use shadelane::RunOptions;
use shadelane::debug::{Fault, Player, Stepper};

use super::frame::Canvas;
use super::scene::{Part, Scene};
use super::session::Answer;
use super::settings::{History, Settings};
use super::stepper;
use crate::faults;

/// A long seek shows how far it has come this often.
const SEEK_SLICE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Tab<'a> {
    /// With the version of the files that it was loaded from.
    pub scene: Option<(u64, Scene<'a>)>,
    history: History,
    canvas: Canvas,
    faults: Vec<Fault>,
    stepper: Option<Stepper>,
}

impl Tab<'_> {
    pub fn answer(&mut self, path: &str, request: &Value, options: &RunOptions) -> Result<Answer> {
        if path == "/step" {
            return stepper::step(
                self.stepper.as_mut().context("pick a pixel first")?,
                request,
            )
            .map(Answer::Json);
        }
        let (_, scene) = self
            .scene
            .as_mut()
            .context("the shader has not compiled yet")?;
        let mut settings = Settings::deserialize(request).context("the settings make no sense")?;
        let most = if path == "/frame" {
            SEEK_SLICE
        } else {
            Duration::MAX
        };
        settings.time = scene.advance(&settings, &mut self.history, most, options)?;
        Ok(match path {
            "/frame" => {
                let (instance, size) =
                    scene.prepare(&settings, &self.history, &Part::default(), options)?;
                Answer::Frame(
                    self.canvas
                        .draw(&instance, size, request["marksNan"] != false, options)?,
                    settings.time,
                )
            }
            "/faults" => {
                let target = self.canvas.target(scene.size)?;
                self.faults = scene
                    .find_faults(&settings, &self.history, &target, options)?
                    .faults;
                Answer::Json(
                    self.faults
                        .iter()
                        .map(|fault| faults::to_json(fault, faults::Subject::Pixel))
                        .collect(),
                )
            }
            _ => {
                let (part, pixel) = (
                    Part::deserialize(request)?,
                    <[u32; 2]>::deserialize(&request["pixel"]).context("which pixel?")?,
                );
                let debugger = scene.debugger(&part)?;
                let (instance, mut size) =
                    scene.prepare(&settings, &self.history, &part, options)?;
                if part.child.is_some() {
                    // A child is evaluated wherever its parent likes.
                    size = [0, 1].map(|axis| size[axis].max(pixel[axis].saturating_add(1)));
                }
                let traced = debugger.trace_pixel(&instance, pixel, size, options)?;
                let fault = request["fault"]
                    .as_u64()
                    .and_then(|index| self.faults.get(index as usize));
                let position = fault
                    .map(|own| debugger.position_of(own, &instance, pixel, size, options))
                    .transpose()?;
                let answer = json!({
                    "color": traced.color.map(|color| color.map(|channel| format!("{channel:?}"))),
                    "length": traced.trace.events().len(),
                    "faultPosition": position.flatten(),
                });
                self.stepper = Some(Stepper::new(Player::new(traced.trace)));
                Answer::Json(answer)
            }
        })
    }
}
