//! Steps through a trace, forwards and backwards.
//!
//! It stops where Skia's player does: just after a line event, and just after a function's exit.

use std::collections::{BTreeMap, BTreeSet};

use crate::variable::{assemble, extent, root_name};
use crate::{Event, Trace, Variable};

/// Replays a [`Trace`]. It starts before the first event.
#[derive(Clone, Debug)]
pub struct Player {
    trace: Trace,
    state: State,
    breakpoints: BTreeSet<u32>,
}

/// How far a command goes, unless it meets a breakpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// As [`Player::step`].
    Into,
    /// As [`Player::step_over`].
    Over,
    /// As [`Player::step_out`].
    Out,
    /// As [`Player::run`].
    Run,
    /// As [`Player::run_back`].
    RunBack,
}

/// A call in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The function's declaration.
    pub function: &'a str,
    /// The line that it has reached, if it has reached one.
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Default)]
struct Call {
    function: u32,
    line: Option<u32>,
    /// The first slots of the variables that it shows.
    shown: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct SlotState {
    bits: u32,
    /// One past the event that last wrote it.
    written: usize,
    /// The same for its whole variable. Like `scope`, it is kept in the first slot.
    variable_written: usize,
    /// The shallowest scope that wrote its variable, while that scope lasts.
    scope: Option<i64>,
}

#[derive(Clone, Debug)]
struct State {
    /// How many events have been played.
    position: usize,
    /// The position when the last command began.
    previous: usize,
    slots: Vec<SlotState>,
    /// The first stands for the globals.
    calls: Vec<Call>,
    scope: i64,
    /// The variables that end with each open scope.
    scopes: BTreeMap<i64, Vec<usize>>,
}

impl Event {
    fn is_stop(self) -> bool {
        matches!(self, Event::Line(_) | Event::Exit(_))
    }
}

impl State {
    fn new(trace: &Trace) -> Self {
        Self {
            position: 0,
            previous: 0,
            slots: vec![SlotState::default(); trace.slots.len()],
            calls: vec![Call::default()],
            scope: 0,
            scopes: BTreeMap::new(),
        }
    }

    /// Plays the next event, if there is one.
    fn advance(&mut self, trace: &Trace) -> Option<Event> {
        let event = *trace.events.get(self.position)?;
        self.position += 1;
        let depth = self.calls.len() - 1;
        match event {
            Event::Line(line) => self.calls[depth].line = Some(line),
            Event::Write { slot, bits } => self.write(trace, slot as usize, bits),
            Event::Enter(function) => self.calls.push(Call {
                function,
                ..Call::default()
            }),
            Event::Exit(_) => self.calls.truncate(depth),
            Event::Scope(change) => {
                self.scope += i64::from(change);
                let ended = self.scopes.split_off(&(self.scope + 1));
                for first in ended.into_values().flatten() {
                    let scope = &mut self.slots[first].scope;
                    if scope.take_if(|scope| *scope > self.scope).is_some() {
                        self.calls[depth].shown.remove(&first);
                    }
                }
            }
        }
        Some(event)
    }

    fn write(&mut self, trace: &Trace, slot: usize, bits: u32) {
        (self.slots[slot].bits, self.slots[slot].written) = (bits, self.position);
        let first = slot - trace.slots[slot].place as usize;
        let variable = &mut self.slots[first];
        variable.variable_written = self.position;
        let mut depth = self.calls.len() - 1;
        if trace.slots[first].is_return_value {
            depth = depth.saturating_sub(1);
        } else if variable.scope.is_none_or(|scope| self.scope < scope) {
            variable.scope = Some(self.scope);
            self.scopes.entry(self.scope).or_default().push(first);
        }
        self.calls[depth].shown.insert(first);
    }

    fn line(&self) -> Option<u32> {
        self.calls.last()?.line
    }
}

impl Player {
    /// A player at the start, with no breakpoints.
    pub fn new(trace: Trace) -> Self {
        Self {
            state: State::new(&trace),
            trace,
            breakpoints: BTreeSet::new(),
        }
    }

    /// What is being replayed.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Goes to the next line, which may be in a function that this one calls.
    pub fn step(&mut self) {
        self.go(Move::Into, |_| false);
    }

    /// Goes to the next line of this function, or to a breakpoint on the way.
    pub fn step_over(&mut self) {
        self.go(Move::Over, |_| false);
    }

    /// Goes to the end of this function, or to a breakpoint on the way.
    pub fn step_out(&mut self) {
        self.go(Move::Out, |_| false);
    }

    /// Goes to the next breakpoint, or to the end.
    pub fn run(&mut self) {
        self.go(Move::Run, |_| false);
    }

    /// Undoes a [`Player::step`].
    pub fn step_back(&mut self) {
        self.seek(self.stop_before(self.state.position, Event::is_stop));
    }

    /// Goes back to the latest breakpoint, or to the start.
    pub fn run_back(&mut self) {
        self.go(Move::RunBack, |_| false);
    }

    /// Goes to the start, and keeps the breakpoints.
    pub fn restart(&mut self) {
        self.seek(0);
    }

    /// How many events have been played.
    pub fn position(&self) -> usize {
        self.state.position
    }

    /// Goes to where this many events have been played, as if by a step.
    pub fn seek(&mut self, position: usize) {
        let position = position.min(self.trace.events.len());
        if position < self.state.position {
            self.state = State::new(&self.trace);
        }
        while self.state.position < position {
            self.state.advance(&self.trace);
        }
        self.state.previous = self.stop_before(position, Event::is_stop);
    }

    /// Whether every event has been played.
    pub fn is_finished(&self) -> bool {
        self.state.position == self.trace.events.len()
    }

    /// Whether the last command ended as a function returned, and not at the start of a line.
    pub fn has_returned(&self) -> bool {
        let played = &self.trace.events[..self.state.position];
        matches!(played.last(), Some(Event::Exit(_)))
    }

    /// The line that is about to run, or that a call has just returned to.
    pub fn line(&self) -> Option<u32> {
        self.state.line()
    }

    /// The lines that [`Player::run`] and [`Player::run_back`] stop on.
    pub fn breakpoints(&self) -> &BTreeSet<u32> {
        &self.breakpoints
    }

    /// The lines at which every command but a step backwards halts.
    pub fn breakpoints_mut(&mut self) -> &mut BTreeSet<u32> {
        &mut self.breakpoints
    }

    /// For each line that is still to be reached, how many more times it will be.
    pub fn visits_left(&self) -> BTreeMap<u32, usize> {
        let mut visits = BTreeMap::new();
        for event in &self.trace.events[self.state.position..] {
            if let Event::Line(line) = event {
                *visits.entry(*line).or_default() += 1;
            }
        }
        visits
    }

    /// The calls in progress, the outermost first.
    pub fn stack(&self) -> Vec<Frame<'_>> {
        let frames = self.state.calls[1..].iter().map(|call| Frame {
            function: &self.trace.functions[call.function as usize],
            line: call.line,
        });
        frames.collect()
    }

    /// What is in scope in a frame of [`Player::stack`], with the latest written first. The result
    /// of a call shows in its caller until the next command.
    pub fn variables(&self, frame: usize) -> Vec<Variable> {
        self.shown_by(self.state.calls.get(frame.saturating_add(1)), "")
    }

    /// The variables of the innermost call.
    pub fn locals(&self) -> Vec<Variable> {
        self.shown_by(self.state.calls[1..].last(), "")
    }

    /// The uniforms, inputs, outputs and other globals.
    pub fn globals(&self) -> Vec<Variable> {
        self.shown_by(self.state.calls.first(), "")
    }

    /// The local or else the global with this path, such as `lights[1].color`.
    pub fn variable(&self, path: &str) -> Option<Variable> {
        self.variable_in(self.state.calls.len().saturating_sub(2), path)
    }

    /// The same, in a frame of [`Player::stack`].
    pub fn variable_in(&self, frame: usize, path: &str) -> Option<Variable> {
        let calls = [
            self.state.calls.get(frame.saturating_add(1)),
            self.state.calls.first(),
        ];
        let mut all = calls.into_iter().flat_map(|call| self.shown_by(call, path));
        all.find_map(|variable| variable.find(path).cloned())
    }

    /// The function whose first line is about to run, by its place in [`Trace::functions`].
    pub fn just_entered(&self) -> Option<u32> {
        let (last, earlier) = self.trace.events[..self.state.position].split_last()?;
        match (
            last,
            earlier
                .iter()
                .rfind(|event| event.is_stop() || matches!(event, Event::Enter(_)))?,
        ) {
            (Event::Line(_), &Event::Enter(function)) => Some(function),
            _ => None,
        }
    }

    /// With a path, only the variables that it may be of.
    fn shown_by(&self, call: Option<&Call>, path: &str) -> Vec<Variable> {
        let (slots, state) = (&self.trace.slots, &self.state);
        let written = |first: usize| state.slots[first].variable_written;
        let is_stale =
            |first: usize| slots[first].is_return_value && written(first) <= state.previous;
        let shown = call.into_iter().flat_map(|call| &call.shown).copied();
        let mut shown: Vec<_> = shown
            .filter(|&first| {
                !is_stale(first) && (path.is_empty() || path.starts_with(root_name(&slots[first])))
            })
            .collect();
        shown.sort_by_key(|&first| std::cmp::Reverse(written(first)));
        let slot_state = |slot: usize| {
            let SlotState { bits, written, .. } = state.slots[slot];
            (bits, written > state.previous)
        };
        let variable = |first| {
            let name = root_name(&slots[first]);
            assemble(name, slots, extent(slots, first), &slot_state)
        };
        shown.into_iter().map(variable).collect()
    }

    fn breaks_at(&self, event: Event) -> bool {
        matches!(event, Event::Line(line) if self.breakpoints.contains(&line))
    }

    /// The latest position ahead of `position` that follows an event which passes the test.
    fn stop_before(&self, position: usize, test: impl Fn(Event) -> bool) -> usize {
        let earlier = &self.trace.events[..position.saturating_sub(1)];
        let found = earlier.iter().rposition(|&event| test(event));
        found.map_or(0, |index| index + 1)
    }

    /// Moves, and also halts wherever `breaks` says so. That is asked at each stopping point in order,
    /// and for a move backwards from the start on.
    pub fn go(&mut self, how: Move, mut breaks: impl FnMut(&Self) -> bool) {
        let (start, depth) = (self.state.position, self.state.calls.len());
        if how == Move::RunBack {
            let mut latest = 0;
            self.restart();
            while let Some(event) = self
                .state
                .advance(&self.trace)
                .filter(|_| self.state.position < start)
            {
                if event.is_stop() && (breaks(self) || self.breaks_at(event)) {
                    latest = self.state.position;
                }
            }
            return self.seek(latest);
        }
        if self.is_finished() {
            return;
        }
        self.state.previous = start;
        let mut before = depth;
        while let Some(event) = self.state.advance(&self.trace) {
            let after = self.state.calls.len();
            let has_arrived = match how {
                Move::Into => true,
                // From the start there is no function to stay in.
                Move::Over => before <= depth.max(2),
                Move::Out => after < depth,
                Move::Run | Move::RunBack => false,
            };
            if event.is_stop() && (breaks(self) || has_arrived || self.breaks_at(event)) {
                break;
            }
            before = after;
        }
    }
}
