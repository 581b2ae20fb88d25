//! The ranges of expressions, and what a condition tells of its variables.

use shadelane_front::tree::{BinaryOp, ExprId, ExprKind, Storage, UnaryOp, VariableId};
use shadelane_front::types::{Scalar, Type};

use super::Counter;
use super::state::{Flow, State, join};
use crate::range::Range;
use crate::walk;

impl Counter<'_> {
    /// Runs an expression.
    pub(super) fn value(&mut self, id: ExprId, state: &mut State) -> Range {
        let tree = self.tree;
        let scalar = tree.types.innermost(tree[id].ty).scalar();
        self.spend(1);
        if let Some(words) = tree.constant(id) {
            return scalar.map_or(Range::ANY, |scalar| Range::of_constant(scalar, words));
        }
        let range = match tree[id].kind {
            ExprKind::Variable(variable) => self.read(variable, state),
            ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                self.choose(id, state, |_, holds, _| Range::point(holds.into()))
            }
            ExprKind::Binary(op, ..) if opposite(op).is_some() => {
                self.choose(id, state, |_, holds, _| Range::point(holds.into()))
            }
            ExprKind::Select(condition, a, b) => {
                self.choose(condition, state, |this, holds, state| {
                    this.value(if holds { a } else { b }, state)
                })
            }
            ExprKind::Unary(op, place) if op.writes() => self.step(op, place, state),
            ExprKind::Assign(op, place, value) => {
                let mut range = self.value(value, state);
                let old = self.value(place, state);
                if let Some(op) = op {
                    range = self.operate(op, [place, value], [old, range]);
                }
                self.write(place, range, state);
                range
            }
            _ => self.of_operands(id, state),
        };
        scalar.map_or(Range::ANY, |scalar| range.stored_as(scalar))
    }

    /// An expression that runs all its operands in turn.
    fn of_operands(&mut self, id: ExprId, state: &mut State) -> Range {
        let tree = self.tree;
        let operands = tree.operands(id).into_iter();
        let ranges: Vec<_> = operands.map(|id| self.value(id, state)).collect();
        for place in walk::targets(tree, id) {
            self.write(place, Range::ANY, state);
        }
        match tree[id].kind {
            ExprKind::Unary(UnaryOp::Negate, _) => ranges[0].negated(),
            ExprKind::Unary(UnaryOp::Plus, _)
            | ExprKind::Swizzle(..)
            | ExprKind::Index(..)
            | ExprKind::Convert(_) => ranges[0],
            ExprKind::Sequence(..) => ranges[1],
            ExprKind::Binary(op, a, b) => self.operate(op, [a, b], [ranges[0], ranges[1]]),
            ExprKind::Construct(_) if !is_matrix(tree.types.innermost(tree[id].ty)) => {
                ranges.into_iter().reduce(Range::join).unwrap_or(Range::ANY)
            }
            ExprKind::Builtin(builtin, _) => Range::builtin(builtin.name(), &ranges),
            ExprKind::Call(function, _) if !self.is_trying => {
                for (&parameter, range) in tree[tree[function].parameters].iter().zip(ranges) {
                    let is_given = tree[parameter].qualifiers.storage != Storage::OutParameter;
                    let range = if is_given { range } else { Range::ANY };
                    let seen = self.settled.entry(parameter).or_insert(range);
                    *seen = seen.join(range);
                }
                Range::ANY
            }
            _ => Range::ANY,
        }
    }

    fn operate(&self, op: BinaryOp, operands: [ExprId; 2], [a, b]: [Range; 2]) -> Range {
        let types = operands.map(|id| self.tree[id].ty);
        match types[0].scalar() {
            Some(scalar) if !types.into_iter().any(is_matrix) => a.binary(op, b, scalar),
            _ => Range::ANY,
        }
    }

    fn step(&mut self, op: UnaryOp, place: ExprId, state: &mut State) -> Range {
        let by = Range::point(if op.spelling() == "++" { 1.0 } else { -1.0 });
        let old = self.value(place, state);
        let new = self.operate(BinaryOp::Add, [place; 2], [old, by]);
        self.write(place, new, state);
        match op {
            UnaryOp::PostIncrement | UnaryOp::PostDecrement => old,
            _ => new,
        }
    }

    /// Whether only the function in hand can change a variable.
    fn is_own(&self, id: VariableId) -> bool {
        use Storage::{InOutParameter, InParameter, Local, OutParameter};
        let storage = self.tree[id].qualifiers.storage;
        matches!(storage, Local | InParameter | OutParameter | InOutParameter)
    }

    fn read(&self, id: VariableId, state: &State) -> Range {
        let variable = &self.tree[id];
        match (variable.qualifiers.storage, &self.tree[variable.name]) {
            _ if self.is_own(id) => state.get(id),
            (Storage::Uniform, "iFrame") => Range::NOT_NEGATIVE,
            _ => self.settled.get(&id).copied().unwrap_or(Range::ANY),
        }
    }

    fn write(&self, place: ExprId, range: Range, state: &mut State) {
        match (self.tree.root(place), self.tree.variable(place)) {
            (Some(root), None) if self.is_own(root) => state.set(root, state.get(root).join(range)),
            (Some(root), _) if self.is_own(root) => state.set(root, range),
            _ => {}
        }
    }

    /// Runs `arm` for each outcome that a condition can have, and joins what they give.
    fn choose(
        &mut self,
        condition: ExprId,
        state: &mut State,
        mut arm: impl FnMut(&mut Self, bool, &mut State) -> Range,
    ) -> Range {
        let mut flows = self.branch(condition, state.clone());
        let arms = flows.iter_mut().zip([true, false]);
        let ranges = arms.filter_map(|(flow, holds)| Some(arm(self, holds, flow.as_mut()?)));
        let range = ranges.reduce(Range::join).unwrap_or(Range::ANY);
        let [holds, fails] = flows;
        *state = join(holds, fails).unwrap_or_default();
        range
    }

    /// Runs a condition, and gives the state where it holds and the one where it fails.
    pub(super) fn branch(&mut self, id: ExprId, mut state: State) -> [Flow; 2] {
        let tree = self.tree;
        let then = |this: &mut Self, id, flow: Flow| {
            flow.map_or([None, None], |state| this.branch(id, state))
        };
        self.spend(4);
        match tree[id].kind {
            _ if tree[id].value.is_some() => {}
            ExprKind::Unary(UnaryOp::Not, a) => {
                let [holds, fails] = self.branch(a, state);
                return [fails, holds];
            }
            ExprKind::Binary(BinaryOp::And, a, b) => {
                let [first_holds, first_fails] = self.branch(a, state);
                let [holds, fails] = then(self, b, first_holds);
                return [holds, join(first_fails, fails)];
            }
            ExprKind::Binary(BinaryOp::Or, a, b) => {
                let [first_holds, first_fails] = self.branch(a, state);
                let [holds, fails] = then(self, b, first_fails);
                return [join(first_holds, holds), fails];
            }
            ExprKind::Sequence(a, b) => {
                self.value(a, &mut state);
                return self.branch(b, state);
            }
            ExprKind::Binary(op, a, b) if opposite(op).is_some() => {
                return self.compare(op, a, b, state);
            }
            _ => {}
        }
        let truth = self.value(id, &mut state);
        let holds = (truth.high > 0.0).then(|| state.clone());
        [holds, (truth.low < 1.0).then_some(state)]
    }

    fn compare(&mut self, op: BinaryOp, a: ExprId, b: ExprId, mut state: State) -> [Flow; 2] {
        let tree = self.tree;
        let [left, right] = [a, b].map(|id| self.value(id, &mut state));
        let Some(basic) = tree[a].ty.basic().filter(|basic| basic.is_scalar()) else {
            return [Some(state.clone()), Some(state)];
        };
        [Some(op), opposite(op)].map(|op| {
            let narrowed = left.given(op?, right, basic.scalar != Scalar::Float)?;
            let mut state = state.clone();
            if tree.variable(a).is_some() && !walk::may_have_effects(tree, b) {
                self.write(a, narrowed, &mut state);
            }
            Some(state)
        })
    }
}

fn is_matrix(ty: Type) -> bool {
    ty.basic().is_some_and(|basic| basic.is_matrix())
}

/// The comparison that holds where another fails, if no operand is NaN.
fn opposite(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    let pairs = [
        (Less, GreaterEqual),
        (LessEqual, Greater),
        (Equal, NotEqual),
    ];
    let other = |(a, b)| (a == op).then_some(b).or((b == op).then_some(a));
    pairs.into_iter().find_map(other)
}
