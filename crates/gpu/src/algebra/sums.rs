//! Regroups sums of products, where the parts are used nowhere else.
//!
//! Every product that can be is fused, and `(A * B) * v` becomes `A * (B * v)`. The second is seen
//! in the scalars: the sums that make a row of `A * B` all have that row of `A` among their
//! factors.

use shadelane_ir::{Function, Inst, Node, Op, Precision, Region, Table, Type, Value};

/// How deep a sum is taken apart.
const MAX_DEPTH: u32 = 6;

/// `±value`, or `±value * factor`.
#[derive(Clone, Copy)]
struct Term {
    is_negated: bool,
    value: Value,
    factor: Option<Value>,
}

/// A sum taken apart, and how many adds and products it was.
#[derive(Default)]
struct Sum {
    terms: Vec<Term>,
    cost: usize,
}

/// Says whether anything changed. The function must have no dead code, and is left with some.
pub fn regroup(function: &mut Function) -> bool {
    let mut is_addend = Table::filled(false, function.insts.len());
    function.walk_insts(|_, inst| match inst.op {
        Op::FAdd | Op::FSub => inst.args().iter().for_each(|&arg| is_addend[arg] = true),
        Op::Fma => is_addend[inst.operands[2]] = true,
        _ => {}
    });
    let mut regrouper = Regrouper {
        is_addend,
        uses: function.use_counts(),
        regions: Table::filled(0, function.insts.len()),
        insts: &mut function.insts,
        region: 0,
        region_count: 0,
        nodes: Vec::new(),
        changed: false,
    };
    regrouper.visit(&mut function.body);
    regrouper.changed
}

struct Regrouper<'a> {
    insts: &'a mut Table<Value, Inst>,
    uses: Table<Value, u32>,
    is_addend: Table<Value, bool>,
    /// The region of each instruction so far. Nothing is pulled into a loop from outside it.
    regions: Table<Value, u32>,
    region: u32,
    region_count: u32,
    /// The nodes of the region so far.
    nodes: Vec<Node>,
    changed: bool,
}

impl Regrouper<'_> {
    fn visit(&mut self, region: &mut Region) {
        self.region_count += 1;
        let outer_region = std::mem::replace(&mut self.region, self.region_count);
        let outer_nodes = std::mem::take(&mut self.nodes);
        for mut node in std::mem::take(&mut region.nodes) {
            if let Node::Inst(value) = node {
                self.regions[value] = self.region;
                self.improve(value);
            }
            node.regions_mut().for_each(|inner| self.visit(inner));
            self.nodes.push(node);
        }
        region.nodes = std::mem::replace(&mut self.nodes, outer_nodes);
        self.region = outer_region;
    }

    fn improve(&mut self, root: Value) {
        let inst = self.insts[root];
        if !matches!(inst.op, Op::FAdd | Op::FSub | Op::Fma) || inst.precision == Precision::Precise
        {
            return;
        }
        let sum = self.take_apart(root);
        let products = sum
            .terms
            .iter()
            .filter(|term| term.factor.is_some())
            .count();
        let fused_cost = products + (sum.terms.len() - products).saturating_sub(1);
        let is_whole = !self.is_addend[root] || self.uses[root] > 1;
        let factored = is_whole.then(|| self.factor_rows(&inst, &sum.terms));
        let terms = match factored.flatten() {
            Some(terms) => terms,
            None if fused_cost < sum.cost => sum.terms,
            None => return,
        };
        // The last instruction of the new sum takes the old one's place.
        let total = self.add_up(&inst, &terms);
        self.insts[root] = self.insts[total];
        self.nodes.pop();
        self.changed = true;
    }

    fn take_apart(&self, root: Value) -> Sum {
        let mut sum = Sum::default();
        self.open(root, &self.insts[root], false, MAX_DEPTH, &mut sum);
        sum
    }

    /// Whether `value` is only a part of `whole`, and may be rearranged with it.
    fn is_part(&self, value: Value, whole: &Inst) -> bool {
        let inst = &self.insts[value];
        // For the CPU, `cross` keeps its products rounded. All its ops have one span.
        let is_own_product = |&side: &Value| {
            let side = &self.insts[side];
            side.op == Op::FMul && side.span == whole.span
        };
        let is_cross = whole.op == Op::FSub && whole.args().iter().all(is_own_product);
        let is_loose = inst.precision != Precision::Precise || is_cross;
        is_loose && self.uses[value] == 1 && self.regions[value] == self.region
    }

    fn open(&self, value: Value, inst: &Inst, is_negated: bool, depth: u32, sum: &mut Sum) {
        let [a, b, c, _] = inst.operands;
        let product = Term {
            is_negated,
            value: a,
            factor: Some(b),
        };
        sum.cost += usize::from(inst.op != Op::FNeg);
        let mut add = |part, is_negated| self.add_part(part, inst, is_negated, depth, sum);
        match inst.op {
            Op::FNeg => add(a, !is_negated),
            Op::FAdd | Op::FSub => {
                add(a, is_negated);
                add(b, is_negated != (inst.op == Op::FSub));
            }
            Op::Fma => {
                add(c, is_negated);
                sum.terms.push(product);
            }
            Op::FMul => sum.terms.push(product),
            _ => sum.terms.push(Term {
                value,
                factor: None,
                ..product
            }),
        }
    }

    fn add_part(&self, value: Value, whole: &Inst, is_negated: bool, depth: u32, sum: &mut Sum) {
        let (count, cost) = (sum.terms.len(), sum.cost);
        if depth > 0 && self.is_part(value, whole) {
            self.open(value, &self.insts[value], is_negated, depth - 1, sum);
        }
        // A sum with no product in it keeps its own order.
        if sum.terms[count..].iter().all(|term| term.factor.is_none()) {
            sum.terms.truncate(count);
            sum.cost = cost;
            sum.terms.push(Term {
                is_negated,
                value,
                factor: None,
            });
        }
    }

    /// Turns `Σj (Σk a[k] * b[k][j]) * v[j]` into `Σk a[k] * (Σj b[k][j] * v[j])`.
    fn factor_rows(&mut self, root: &Inst, terms: &[Term]) -> Option<Vec<Term>> {
        let is_loose_part = |&value: &Value| self.is_part(value, root);
        let column = |term: &Term| {
            let sides = [
                (Some(term.value), term.factor),
                (term.factor, Some(term.value)),
            ];
            sides.into_iter().find_map(|(inner, weight)| {
                let inner = self.take_apart(inner.filter(is_loose_part)?).terms;
                let are_products = inner.iter().all(|term| term.factor.is_some());
                (inner.len() > 1 && are_products).then_some((inner, weight, term.is_negated))
            })
        };
        let (columns, rest): (Vec<_>, Vec<_>) = terms
            .iter()
            .map(|term| (column(term), *term))
            .partition(|(column, _)| column.is_some());
        let columns: Vec<_> = columns
            .into_iter()
            .filter_map(|(column, _)| column)
            .collect();
        let (first, ..) = columns.first().filter(|_| columns.len() > 1)?;
        if columns.iter().any(|(inner, ..)| inner.len() != first.len()) {
            return None;
        }
        let other_factor = |term: &Term, shared: Value| match term.factor? {
            factor if factor == shared => Some(term.value),
            factor => (term.value == shared).then_some(factor),
        };
        let row = |k: usize, shared: Value| {
            let parts = columns.iter().map(|(inner, weight, is_negated)| {
                Some(Term {
                    is_negated: inner[k].is_negated != *is_negated,
                    // The gain is that the other rows share the new inner sums.
                    value: other_factor(&inner[k], shared).filter(|&b| self.uses[b] > 1)?,
                    factor: *weight,
                })
            });
            Some((shared, parts.collect::<Option<Vec<_>>>()?))
        };
        let rows = first
            .iter()
            .enumerate()
            .map(|(k, term)| row(k, term.value).or_else(|| row(k, term.factor?)));
        let mut rows: Vec<(Value, Vec<Term>)> = rows.collect::<Option<_>>()?;

        // A column whose weight is 1 has been merged into the sum already.
        let mut terms = Vec::new();
        for (_, term) in rest {
            let found = rows
                .iter_mut()
                .find_map(|(a, parts)| Some((other_factor(&term, *a)?, parts)));
            match found {
                Some((value, parts)) => parts.push(Term {
                    value,
                    factor: None,
                    ..term
                }),
                None => terms.push(term),
            }
        }
        for (shared, parts) in rows {
            terms.push(Term {
                is_negated: false,
                value: shared,
                factor: Some(self.add_up(root, &parts)),
            });
        }
        Some(terms)
    }

    fn emit(&mut self, like: &Inst, op: Op, args: &[Value]) -> Value {
        let value = self.insts.push(Inst {
            span: like.span,
            precision: like.precision,
            ..Inst::new(op, Type::Word, 0, args)
        });
        self.uses.push(1);
        self.regions.push(self.region);
        self.nodes.push(Node::Inst(value));
        value
    }

    /// Sums two or more terms: the plain ones first, so that every product after them fuses.
    fn add_up(&mut self, like: &Inst, terms: &[Term]) -> Value {
        let (plain, products): (Vec<Term>, Vec<Term>) =
            terms.iter().partition(|t| t.factor.is_none());
        let mut total = None;
        for term in plain.into_iter().chain(products) {
            let value = match term.is_negated {
                true => self.emit(like, Op::FNeg, &[term.value]),
                false => term.value,
            };
            total = Some(match (term.factor, total) {
                (None, None) => value,
                (None, Some(total)) => self.emit(like, Op::FAdd, &[total, value]),
                (Some(factor), None) => self.emit(like, Op::FMul, &[value, factor]),
                (Some(factor), Some(total)) => self.emit(like, Op::Fma, &[value, factor, total]),
            });
        }
        total.expect("a sum has terms")
    }
}
