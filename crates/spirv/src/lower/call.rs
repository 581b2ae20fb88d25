//! Functions and calls.
//!
//! A pointer to a small local is passed as its value, and copied back. A function that takes any other
//! pointer, an image or a sampler is lowered in the place of each call.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use shadelane_front::scalar::Scalars;
use shadelane_ir::{Builder, Callee, Function, FunctionId, Space, Type, Value};
use spirv::StorageClass;

use super::body::Plan;
use super::{Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::scopes;
use crate::types::Ty;
use crate::usage::{Survey, Usage};

/// A larger local is not worth copying.
const MOST_COPIED_WORDS: usize = 64;

/// A function's id, and whether each parameter is copied back.
type Instance = (u32, Vec<bool>);

#[derive(Default)]
pub struct Calls {
    plans: FxHashMap<u32, Rc<Plan>>,
    /// Each function that has been called, in order. Those past the module's are yet to be lowered.
    requested: Vec<Instance>,
    ids: FxHashMap<Instance, FunctionId>,
}

/// What a parameter passes as words, if it can.
fn passed(ty: &Ty) -> Option<&Ty> {
    match ty {
        Ty::Pointer(StorageClass::Function, pointee) if pointee.words() <= MOST_COPIED_WORDS => {
            Some(pointee)
        }
        Ty::Pointer(..) | Ty::Image(_) | Ty::Sampler => None,
        _ => Some(ty),
    }
}

impl Reader<'_> {
    pub(super) fn plan_of(&mut self, id: u32) -> Result<Rc<Plan>> {
        if !self.calls.plans.contains_key(&id) {
            let Item::Function(range) = self.item(id)?.clone() else {
                return Err(format!("%{id} is not a function"));
            };
            let (caller, plan) = (self.current, self.plan(range)?);
            self.current = caller;
            self.calls.plans.insert(id, plan);
        }
        Ok(self.calls.plans[&id].clone())
    }

    /// Gives a function its id. It is lowered later, so a long chain of calls takes no stack.
    pub(super) fn request(&mut self, instance: Instance) -> FunctionId {
        let Calls { requested, ids, .. } = &mut self.calls;
        *ids.entry(instance).or_insert_with_key(|instance| {
            requested.push(instance.clone());
            FunctionId::from(requested.len() - 1)
        })
    }

    pub(super) fn lower_requested(&mut self) -> Result {
        while let Some((id, copied_back)) = self
            .calls
            .requested
            .get(self.module.functions.len())
            .cloned()
        {
            let function = self.function(id, &copied_back)?;
            self.module.functions.push(function);
            self.is_shared_memory_clear = false;
        }
        self.refuse_recursion()
    }

    /// Takes away the functions that nothing left calls, until only rings could remain.
    fn refuse_recursion(&self) -> Result {
        let functions = &self.module.functions;
        let mut callers = vec![0; functions.len()];
        functions
            .iter()
            .for_each(|function| function.walk_callees(|callee| callers[callee.index()] += 1));
        let mut free = Vec::from_iter(functions.ids().filter(|id| callers[id.index()] == 0));
        while let Some(id) = free.pop() {
            functions[id].walk_callees(|callee| {
                callers[callee.index()] -= 1;
                free.extend((callers[callee.index()] == 0).then_some(callee));
            });
        }
        match functions
            .iter()
            .zip(callers)
            .find(|(_, callers)| *callers > 0)
        {
            Some((function, _)) => Err(format!(
                "`{}` is reached by recursion, which Vulkan forbids",
                function.name
            )),
            None => Ok(()),
        }
    }

    pub(super) fn begin_function(&mut self, name: &str) {
        self.builder = Builder::new(name);
        self.function += 1;
    }

    pub(super) fn end_function(&mut self, results: &[Value]) -> Function {
        let mut function = std::mem::replace(&mut self.builder, Builder::new("")).finish(results);
        scopes::close(&mut function, &mut self.module.memories);
        self.work_done += function.insts.len();
        function
    }

    /// Less the types that glslang adds to it.
    pub(super) fn function_name(&self, id: u32) -> String {
        let name = self
            .annotations
            .name(id)
            .and_then(|name| name.split('(').next());
        name.map_or_else(|| format!("function{id}"), str::to_owned)
    }

    fn function(&mut self, id: u32, copied_back: &[bool]) -> Result<Function> {
        let plan = self.plan_of(id)?;
        self.begin_function(&self.function_name(id));
        let (traced_as, mut outs) = (self.trace_enter(&plan), Vec::new());
        for ((id, ty), &is_copied_back) in plan.parameters.iter().zip(copied_back) {
            let held = passed(ty).expect("the call was not inlined");
            let values: Scalars = held
                .word_types()?
                .into_iter()
                .map(|ty| self.builder.param(ty))
                .collect();
            self.afford(0)?;
            if !matches!(ty, Ty::Pointer(..)) {
                self.trace_result(*id, ty, &values)?;
                self.set(*id, Item::Value(ty.clone(), values))?;
                continue;
            }
            let mut pointer = self.allocate(*id, held.clone(), Space::Local)?;
            pointer.slot = self.slots_of(*id, held)?;
            self.store(&pointer, &values)?;
            outs.extend(is_copied_back.then(|| pointer.clone()));
            self.set(*id, Item::Pointer(pointer))?;
        }
        let mut results = self.body(&plan)?;
        for pointer in &outs {
            results.extend(self.load(pointer)?);
        }
        self.trace_exit(traced_as);
        Ok(self.end_function(&results))
    }

    /// `usage` is that of the caller's variables.
    pub(super) fn call(&mut self, instruction: &Instruction, usage: &Survey) -> Result<Scalars> {
        let (plan, args) = (
            self.plan_of(instruction.take::<3>()?[2])?,
            instruction.from(3),
        );
        require!(
            args.len() == plan.parameters.len(),
            "the function takes {} arguments",
            plan.parameters.len()
        );
        let mut roots: Vec<u32> = args.iter().filter_map(|&arg| usage.root(arg)).collect();
        roots.sort_unstable();
        let has_aliases = roots.windows(2).any(|pair| pair[0] == pair[1]);
        if has_aliases || plan.parameters.iter().any(|(_, ty)| passed(ty).is_none()) {
            let results = self.inline(&plan, args)?;
            self.current = instruction.index;
            return Ok(results);
        }
        self.is_shared_memory_clear = false;
        let (mut values, mut copied_back, mut outs) = (Vec::new(), Vec::new(), Vec::new());
        for (&arg, (_, ty)) in args.iter().zip(&plan.parameters) {
            let pointer = matches!(ty, Ty::Pointer(..))
                .then(|| self.pointer(arg))
                .transpose()?;
            let given = match &pointer {
                Some(pointer) => self.load(pointer)?,
                None => self.value(arg)?.1,
            };
            self.check(passed(ty).unwrap_or(ty), &given)?;
            values.extend(given);
            let out = pointer.filter(|_| !usage.get(arg).is_some_and(Usage::is_argument));
            copied_back.push(out.is_some());
            outs.extend(out);
        }
        let mut types: Vec<Type> = plan.result.word_types()?;
        for pointer in &outs {
            types.extend(pointer.ty.word_types()?);
        }
        let callee = Callee::Function(self.request((plan.id, copied_back)));
        let results = self.builder.call(callee, &values, &types);
        let (result, mut rest) = results.split_at(plan.result.words());
        for pointer in &outs {
            self.store(
                pointer,
                rest.split_off(..pointer.ty.words())
                    .expect("its words were counted"),
            )?;
        }
        Ok(result.into())
    }

    fn inline(&mut self, plan: &Plan, args: &[u32]) -> Result<Scalars> {
        let (span, traced_as) = (self.builder.span, self.trace_enter(plan));
        for (&arg, &(id, _)) in args.iter().zip(&plan.parameters) {
            let item = match self.item(arg)?.clone() {
                Item::Variable(_) => Item::Pointer(self.pointer(arg)?),
                Item::Value(ty, values) => {
                    self.trace_result(id, &ty, &values)?;
                    Item::Value(ty, values)
                }
                other => other,
            };
            self.set(id, item)?;
        }
        let results = self.body(plan)?;
        self.trace_exit(traced_as);
        self.builder.span = span;
        Ok(results)
    }
}
