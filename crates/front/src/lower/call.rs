//! Functions, and calls to them, to built-in functions and to children.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, AtomicOp, Callee, Op, SiteKind, Value};
use smallvec::smallvec;

use super::Lowering;
use super::expression::operand;
use super::place::Place;
use crate::builtin::{Body, Builtin, CounterOp};
use crate::printing::Printer;
use crate::resources::{Binding, Counters, Fallible, Resources, refuse};
use crate::scalar::{self, Scalars};
use crate::source::Span;
use crate::tree::{Expr, ExprId, Flags, FunctionId, Storage, Variable, VariableId};
use crate::types::Type;

/// A function, for the textures and counters that a call passes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    function: FunctionId,
    /// The constant scalars of the arguments that hold opaque values, by position.
    constants: Vec<(usize, u32)>,
}

pub(super) fn is_passed_in(parameter: &Variable) -> bool {
    parameter.qualifiers.storage != Storage::OutParameter
}

fn is_passed_out(parameter: &Variable) -> bool {
    parameter.qualifiers.storage != Storage::InParameter
}

/// An unsigned operand needs the unsigned form of a comparison.
pub(super) fn atomic_for(op: AtomicOp, kind: ScalarKind) -> AtomicOp {
    match (op, kind) {
        (AtomicOp::SMin, ScalarKind::Uint) => AtomicOp::UMin,
        (AtomicOp::SMax, ScalarKind::Uint) => AtomicOp::UMax,
        _ => op,
    }
}

impl Lowering<'_> {
    /// Gives a function its id. It is lowered later, so a long chain of calls takes no stack.
    pub(super) fn request(
        &mut self,
        function: FunctionId,
        constants: Vec<(usize, u32)>,
    ) -> ir::FunctionId {
        let instance = Instance {
            function,
            constants,
        };
        *self
            .function_ids
            .entry(instance)
            .or_insert_with_key(|instance| {
                self.called.push(instance.clone());
                ir::FunctionId::from(self.called.len() - 1)
            })
    }

    pub(super) fn lower_requested(&mut self) -> Fallible {
        while let Some(instance) = self.called.get(self.functions.len()).cloned() {
            let function = self.function(&instance)?;
            self.functions.push(function);
        }
        Ok(())
    }

    /// It takes the scalars of its `in` parameters, and gives its result and then its `out`s.
    fn function(&mut self, instance: &Instance) -> Fallible<ir::Function> {
        let tree = self.tree;
        let function = &tree[instance.function];
        self.begin_function(&tree[function.name], function.span);
        self.body.has_precise_result = function.result_qualifiers.flags.has(Flags::PRECISE);
        let traced_as = self.trace_enter(instance.function)?;

        let mut constants = instance.constants.iter().peekable();
        for &id in &tree[function.parameters] {
            self.afford(tree[id].ty, tree[id].span)?;
            self.builder.span = tree[id].span;
            self.set_precision(tree[id].precision());
            let types = self.ir_types(tree[id].ty);
            let receive = |ty| {
                let position = self.builder.function().params.len();
                let param = self.builder.param(ty);
                let constant = constants.next_if(|(at, _)| *at == position);
                constant.map_or(param, |&(_, bits)| self.builder.constant(ty, bits))
            };
            let values: Option<Scalars> =
                is_passed_in(&tree[id]).then(|| types.map(receive).collect());
            self.define(id, values.as_deref())?;
            if values.is_none() {
                self.trace_output(id, SiteKind::OutputBegins)?;
            }
        }

        let body = function.body.expect("only a definition is requested");
        let mut results = self.function_body(body, function.result)?;
        for &id in &tree[function.parameters] {
            if !is_passed_in(&tree[id]) {
                self.trace_output(id, SiteKind::OutputEnds)?;
            }
            if is_passed_out(&tree[id]) {
                let place = self.variable(id)?;
                results.extend(self.read(&place));
            }
        }
        self.trace_exit(traced_as);
        self.end_function(&results)
    }

    /// The types of what [`Lowering::function`] gives.
    pub(super) fn result_types(&mut self, id: FunctionId, span: Span) -> Fallible<Vec<ir::Type>> {
        let tree = self.tree;
        let parameters = tree[tree[id].parameters].iter().map(|&id| &tree[id]);
        let outs = parameters.filter(|parameter| is_passed_out(parameter));
        let mut types = Vec::new();
        for ty in std::iter::once(tree[id].result).chain(outs.map(|out| out.ty)) {
            self.afford(ty, span)?;
            types.extend(self.ir_types(ty));
        }
        Ok(types)
    }

    pub(super) fn call(
        &mut self,
        expr: &Expr,
        id: FunctionId,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        let tree = self.tree;
        let id = self.program.function(id);
        if tree[id].body.is_none() {
            return refuse(
                expr.span,
                format!("`{}` is never defined", &tree[tree[id].name]),
            );
        }
        let (mut values, mut constants, mut outs) = (Vec::new(), Vec::new(), Vec::new());
        for (&parameter, &arg) in tree[tree[id].parameters].iter().zip(args) {
            let (parameter, start) = (&tree[parameter], values.len());
            if is_passed_out(parameter) {
                let place = self.place(arg)?;
                if is_passed_in(parameter) {
                    self.afford(place.ty, expr.span)?;
                    let current = self.read(&place);
                    values.extend(self.converted(current, place.ty, parameter.ty));
                }
                outs.push((place, parameter.ty));
            } else {
                let given = self.expression(arg)?;
                values.extend(self.converted(given, tree[arg].ty, parameter.ty));
            }
            if tree.types.contents(parameter.ty).has_opaque {
                let known = (start..values.len()).map(|at| Some((at, self.known(values[at])?)));
                constants.extend(known.flatten());
            }
        }
        let callee = Callee::Function(self.request(id, constants));
        let types = self.result_types(id, expr.span)?;
        self.locate(expr);
        let results = self.builder.call(callee, &values, &types);
        Ok(self.copy_out(&results, expr.ty, &outs))
    }

    /// Stores the scalars that follow a result in the `out` arguments, and gives the result.
    fn copy_out(&mut self, results: &[Value], ty: Type, outs: &[(Place, Type)]) -> Scalars {
        let (result, mut rest) = results.split_at(self.scalar_count(ty));
        for (place, ty) in outs {
            let (values, later) = rest.split_at(self.scalar_count(*ty));
            let values = self.converted(values.into(), *ty, place.ty);
            self.write(place, &values);
            rest = later;
        }
        result.into()
    }

    fn converted(&mut self, values: Scalars, from: Type, to: Type) -> Scalars {
        match to {
            Type::Basic(basic) if from != to => {
                scalar::construct(&mut self.math(), basic, &[operand(from, values)])
            }
            _ => values,
        }
    }

    pub(super) fn eval(
        &mut self,
        expr: &Expr,
        child: VariableId,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        let Some(&Binding::Child(child)) = self.resources.bindings.get(&child) else {
            unreachable!("a child is a uniform");
        };
        let values = self.flatten(args)?;
        self.locate(expr);
        let color = [ir::Type::Word; 4];
        Ok(self
            .builder
            .call(Callee::Child(child), &values, &color)
            .into())
    }

    pub(super) fn print(
        &mut self,
        expr: &Expr,
        quoted: &str,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        let operands = self.operands(args)?;
        self.locate(expr);
        let Resources {
            memories,
            interface,
            ..
        } = &mut self.resources;
        let printer = self
            .printer
            .get_or_insert_with(|| Printer::new(memories, interface));
        printer.print(&mut self.builder, interface, unquote(quoted), &operands);
        Ok(Scalars::new())
    }

    pub(super) fn builtin(
        &mut self,
        expr: &Expr,
        builtin: Builtin,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        match builtin.body() {
            Body::Texture(form) => self.texture(expr, form, args),
            &Body::Atomic(op) => self.atomic_function(expr, op, args),
            &Body::Counter(op) => self.counter_function(expr, op, args),
            &Body::Effect(op) => {
                self.locate(expr);
                self.builder.op(op, &[]);
                Ok(Scalars::new())
            }
            _ => self.computation(expr, builtin, args),
        }
    }

    fn computation(&mut self, expr: &Expr, builtin: Builtin, args: &[ExprId]) -> Fallible<Scalars> {
        let ins = (0..args.len())
            .take_while(|&index| !builtin.writes(index))
            .count();
        let operands = self.operands(&args[..ins])?;
        let mut outs = Vec::new();
        for (index, &arg) in args.iter().enumerate().skip(ins) {
            outs.push((self.place(arg)?, builtin.out_type(index, operands[0].ty)));
        }
        self.locate(expr);
        let results = builtin.apply(&mut self.math(), &operands, expr.ty);
        let kind = SiteKind::Operation(builtin.name());
        self.trace_site(expr, kind, &operands, &results);
        Ok(self.copy_out(&results, expr.ty, &outs))
    }

    fn atomic_function(&mut self, expr: &Expr, op: AtomicOp, args: &[ExprId]) -> Fallible<Scalars> {
        let place = self.place(args[0])?;
        let given = self.flatten(&args[1..])?;
        self.locate(expr);
        let op = atomic_for(op, scalar::kinds(&self.tree.types, expr.ty)[0]);
        let operands = self.value_and_expected(&given);
        Ok(smallvec![self.atomic(op, &place, operands)])
    }

    /// GLSL passes the expected value first, and only to a compare-and-swap.
    pub(super) fn value_and_expected(&mut self, given: &[Value]) -> [Value; 2] {
        match *given {
            [expected, value] => [value, expected],
            _ => [given[0], self.builder.word(0)],
        }
    }

    fn counter_function(
        &mut self,
        expr: &Expr,
        op: CounterOp,
        args: &[ExprId],
    ) -> Fallible<Scalars> {
        let handle = self.expression(args[0])?[0];
        let given = self.flatten(&args[1..])?;
        self.locate(expr);
        let known = self.known(handle);
        let mut cases = Vec::new();
        for index in 0..self.resources.counters.len() {
            let Counters {
                first_handle,
                count,
                memory,
                offset,
            } = self.resources.counters[index];
            if let Some(handle) = known {
                let position = handle.wrapping_sub(first_handle);
                if position < count {
                    cases.push((None, (memory, self.builder.word(offset + position))));
                }
            } else {
                let m = &mut self.math();
                let position = m.with_word(Op::ISub, handle, first_handle);
                let is_inside = m.with_word(Op::ULt, position, count);
                cases.push((
                    Some(is_inside),
                    (memory, m.with_word(Op::IAdd, position, offset)),
                ));
            }
        }
        let [zero, one, minus_one] = [0, 1, u32::MAX].map(|bits| self.builder.word(bits));
        let (atomic, [value, expected]) = match op {
            CounterOp::Read | CounterOp::Increment => (AtomicOp::Add, [one, zero]),
            CounterOp::Decrement => (AtomicOp::Add, [minus_one, zero]),
            CounterOp::Subtract => (
                AtomicOp::Add,
                [self.builder.op(Op::ISub, &[zero, given[0]]), zero],
            ),
            CounterOp::Apply(atomic) => (atomic, self.value_and_expected(&given)),
        };
        let old = self.choose(cases, 1, |this, (memory, index)| {
            smallvec![match op {
                CounterOp::Read => this.builder.load(ir::Type::Word, memory, index),
                _ => this
                    .builder
                    .atomic(atomic, memory, [index, value, expected]),
            }]
        });
        Ok(match op {
            CounterOp::Decrement => smallvec![self.builder.op(Op::IAdd, &[old[0], value])],
            _ => old,
        })
    }
}

/// The text between quotes, with its escapes read.
fn unquote(quoted: &str) -> String {
    let inner = quoted.strip_prefix('"').unwrap_or(quoted);
    let mut letters = inner.strip_suffix('"').unwrap_or(inner).chars();
    let next = || match letters.next()? {
        '\\' => letters.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            other => other,
        }),
        letter => Some(letter),
    };
    std::iter::from_fn(next).collect()
}
