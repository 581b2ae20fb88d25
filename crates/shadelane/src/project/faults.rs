//! Finds where a project first made each NaN. With feedback, that may be long before it shows.

use super::player::{Draw, Player};
use super::sources::Role;
use crate::debug::{Debugger, Occasion, Report};
use crate::media::Sample;
use crate::{Error, RunOptions, Target};

impl Player {
    /// Plays on up to `frame`, and then draws that in `target`. Each pass that has a
    /// debugger is searched: a buffer at every step, and the pass that is shown at the last.
    pub fn render_finding_faults(
        &mut self,
        frame: u32,
        debuggers: &[(&str, &Debugger)],
        target: &Target,
        options: &RunOptions,
    ) -> Result<Report, Error> {
        let passes = Vec::from_iter(self.passes.iter().map(|playing| {
            let (name, role) = (playing.pass.source.name.clone(), playing.pass.source.role);
            let debugger = debuggers.iter().find(|own| {
                super::sources::is_same_pass(own.0.split(':').next().unwrap_or_default(), &name)
            });
            (name, role, debugger.map(|own| own.1))
        }));
        let mut report = Report::default();
        let mut search = |draw: &Draw, options: &RunOptions| {
            let (name, role, Some(debugger)) = &passes[draw.place] else {
                return draw.instance.render(draw.target, options);
            };
            let pass = if *role == Role::Cube {
                format!("{name}:{}", draw.face)
            } else {
                name.clone()
            };
            let occasion = Occasion {
                pass: Some(pass),
                frame: draw.moment.frame as u64,
                seconds: draw.moment.seconds,
            };
            report.add_later(
                debugger.render_finding_faults(draw.instance, draw.target, options)?,
                Some(&occasion),
            );
            Ok(())
        };

        self.advance(
            Sample {
                frame,
                ..Sample::default()
            },
            options,
            &mut search,
            &mut || {},
        )?;
        let ((place, face), moment) = (self.shown(), self.moment(self.step_of(frame)));
        let instance = &self.frame(frame, options)?;
        search(
            &Draw {
                place,
                face,
                moment,
                instance,
                target,
            },
            options,
        )?;
        Ok(report)
    }
}
