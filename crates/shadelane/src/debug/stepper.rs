//! A player with expressions: conditions on breakpoints, breakpoints on functions, and watches.

use shadelane_ir::interface::ScalarKind;

use super::expression::{Settled, Value, settle};
use super::{Move, Player};

/// Steps through a trace, and stops where its breakpoints and watches say.
#[derive(Clone, Debug)]
pub struct Stepper {
    /// Where it is.
    pub player: Player,
    /// Any of them halts a move.
    pub breakpoints: Vec<Breakpoint>,
    /// So does a change in any of these.
    pub watches: Vec<Watch>,
}

/// A place to stop at, if its condition holds there.
#[derive(Clone, Debug, PartialEq)]
pub struct Breakpoint {
    /// Where it is.
    pub spot: Spot,
    /// A bool expression.
    pub condition: Option<String>,
}

/// Where a breakpoint is.
#[derive(Clone, Debug, PartialEq)]
pub enum Spot {
    /// A line of the trace's source.
    Line(u32),
    /// The first line of each call of a function.
    Function(String),
}

/// An expression whose value is followed.
#[derive(Clone, Debug)]
pub struct Watch {
    /// As it was written.
    pub expression: String,
    /// Its value when it was last in scope, with what that was worked out from.
    last: Option<(Settled, Value)>,
}

impl Watch {
    /// Says whether its value is another than when it was last in scope.
    fn update(&mut self, player: &Player) -> bool {
        let Ok(settled) = settle(&self.expression, &|name| player.variable(name)) else {
            return false;
        };
        if self.last.as_ref().is_some_and(|last| last.0 == settled) {
            return false;
        }
        let Ok(value) = settled.value() else {
            return false;
        };
        self.last
            .replace((settled, value.clone()))
            .is_none_or(|last| last.1.text != value.text)
    }
}

impl Breakpoint {
    fn holds(&self, player: &Player) -> Result<bool, String> {
        let is_here = match &self.spot {
            Spot::Line(line) => player.line() == Some(*line) && !player.has_returned(),
            Spot::Function(name) => player
                .just_entered()
                .is_some_and(|own| player.trace().function_name(own) == name),
        };
        let Some(condition) = self.condition.as_ref().filter(|_| is_here) else {
            return Ok(is_here);
        };
        // A loop's line is reached once before its counter exists.
        let Ok(settled) = settle(condition, &|name| player.variable(name)) else {
            return Ok(false);
        };
        match settled.value().map(|value| value.scalar) {
            Ok(Some((ScalarKind::Bool, bits))) => Ok(bits != 0),
            Ok(_) => Err(format!("`{condition}` is not a bool")),
            Err(why) => Err(format!("in `{condition}`: {why}")),
        }
    }
}

impl Stepper {
    /// With no breakpoints and no watches.
    pub fn new(player: Player) -> Self {
        Self {
            player,
            breakpoints: Vec::new(),
            watches: Vec::new(),
        }
    }

    /// The value of an expression here, such as `p.xy` or `length(lights[i].at) < 2`.
    pub fn evaluate(&self, expression: &str) -> Result<String, String> {
        self.evaluate_in(self.player.stack().len().saturating_sub(1), expression)
    }

    /// The same, in a frame of [`Player::stack`].
    pub fn evaluate_in(&self, frame: usize, expression: &str) -> Result<String, String> {
        let scope = |name: &str| self.player.variable_in(frame, name);
        match scope(expression) {
            Some(variable) => Ok(variable.value),
            None => Ok(settle(expression, &scope)?.value()?.text),
        }
    }

    /// Fails if an expression names a variable that the trace has nowhere.
    pub fn check(&self, expression: &str) -> Result<(), String> {
        let words = expression.split_inclusive(|letter: char| {
            !letter.is_ascii_alphanumeric() && !"_.".contains(letter)
        });
        let names = words
            .filter(|word| !word.ends_with('('))
            .filter_map(|word| {
                word.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                    .next()
            });
        let slots = self.player.trace().slots();
        let is_known = |name: &&str| {
            !name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
                || matches!(*name, "true" | "false")
                || slots
                    .iter()
                    .any(|slot| slot.name.split(['.', '[']).next() == Some(name))
        };
        names
            .into_iter()
            .find(|name| !is_known(name))
            .map_or(Ok(()), |name| Err(format!("this run has no `{name}`")))
    }

    /// Makes each move halt when an expression's value changes.
    pub fn watch(&mut self, expression: &str) {
        let mut watch = Watch {
            expression: expression.to_owned(),
            last: None,
        };
        watch.update(&self.player);
        self.watches.push(watch);
    }

    /// Moves. A condition that makes no sense halts it there, with an error.
    pub fn go(&mut self, how: Move) -> Result<(), String> {
        let mut fault = None;
        for watch in &mut self.watches {
            watch.update(&self.player);
            watch.last.take_if(|_| how == Move::RunBack);
        }
        self.player.go(how, |player| {
            let changes = self
                .watches
                .iter_mut()
                .filter_map(|watch| watch.update(player).then_some(()));
            let mut holds = self.breakpoints.iter().map(|own| own.holds(player));
            changes.count() > 0
                || holds.any(|holds| holds.map_err(|why| fault = Some(why)).unwrap_or(true))
        });
        fault.map_or(Ok(()), Err)
    }
}
