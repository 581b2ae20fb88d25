//! What is known of a function's variables at one point.

use shadelane_front::tree::VariableId;

use crate::range::Range;

/// A state is copied at each branch, so it forgets the oldest variable when it has this many.
const MOST_KNOWN: usize = 48;

/// `None` where the program cannot get to.
pub type Flow = Option<State>;

pub fn join(a: Flow, b: Flow) -> Flow {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.join(&b);
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

/// The variables that are not [`Range::ANY`], in order.
#[derive(Clone, Default, PartialEq)]
pub struct State(Vec<(VariableId, Range)>);

impl State {
    pub fn get(&self, variable: VariableId) -> Range {
        self.find(variable).map_or(Range::ANY, |at| self.0[at].1)
    }

    pub fn set(&mut self, variable: VariableId, range: Range) {
        match (self.find(variable), range == Range::ANY) {
            (Ok(at), true) => _ = self.0.remove(at),
            (Ok(at), false) => self.0[at].1 = range,
            (Err(_), true) => {}
            (Err(at), false) => self.0.insert(at, (variable, range)),
        }
        if self.0.len() > MOST_KNOWN {
            self.0.remove(0);
        }
    }

    pub fn join(&mut self, other: &State) {
        self.0.retain_mut(|(variable, range)| {
            *range = range.join(other.get(*variable));
            *range != Range::ANY
        });
    }

    fn find(&self, variable: VariableId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&variable, |entry| entry.0)
    }
}
