//! The typed tree to IR.
//!
//! Everything becomes scalars. A variable is one memory for each scalar of its innermost parts,
//! as long as the arrays around that part, so a vector of invocations finds one component side by
//! side. A value that is never assigned again needs no memory. Operators come out as they were
//! written, with nothing shared, because the uses of a product decide whether it is fused.

mod access;
mod call;
mod discard;
mod entry;
mod expression;
mod half;
mod place;
mod precise;
mod site;
mod statement;
mod texture;
mod trace;
mod variable;

use rustc_hash::FxHashMap;
use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, Builder, Label, MemoryId, Module, Table, Value};

use crate::link::{Entry, Program};
use crate::printing::Printer;
use crate::resources::{Fallible, Resources, refuse};
use crate::scalar::{self, Math, Scalars};
use crate::source::Span;
use crate::tree::{List, Tree, VariableId};
use crate::types::Type;
use crate::{Options, SourceMap, limits};
use call::Instance;
use discard::Discards;
use place::Home;
use trace::Trace;

/// Where a `break`, `continue` or `return` goes.
#[derive(Clone, Copy)]
struct Target {
    label: Label,
    /// The depth of the trace's scopes there.
    scopes: u32,
}

/// The state of the function being lowered.
#[derive(Default)]
struct Body {
    on_break: Option<Target>,
    on_continue: Option<Target>,
    on_return: Option<Target>,
    scopes: u32,
    /// The trace slot of its result.
    result_slot: Option<u32>,
    has_precise_result: bool,
    /// The values that reach `precise` variables.
    precise: Vec<Value>,
}

struct Lowering<'a> {
    tree: &'a Tree,
    program: &'a Program,
    sources: &'a SourceMap,
    resources: Resources<'a>,
    builder: Builder,
    body: Body,
    /// Each function that has been called, in order. Those past `functions` are yet to be lowered.
    called: Vec<Instance>,
    function_ids: FxHashMap<Instance, ir::FunctionId>,
    functions: Table<ir::FunctionId, ir::Function>,
    homes: Table<VariableId, Option<Home>>,
    /// The scalars that [`Home::Values`] points into.
    values: Vec<Value>,
    /// The memories of the constants that are indexed at run time.
    tables: FxHashMap<List<u32>, MemoryId>,
    trace: Option<Trace>,
    discards: Option<Discards>,
    printer: Option<Printer>,
    /// Whether indices are clamped and arrays start as zero.
    is_checked: bool,
    rounds_halves: bool,
    /// The instructions of the finished functions, and the scalars that were only passed on.
    work_done: usize,
    variable_scalars: u64,
    shared_scalars: u64,
}

/// Lowers what the entry point reaches.
pub(crate) fn lower(
    tree: &Tree,
    program: &Program,
    entry: Entry,
    sources: &SourceMap,
    options: &Options,
) -> Fallible<Module> {
    let mut lowering = Lowering {
        tree,
        program,
        sources,
        resources: Resources::new(tree, program, sources)?,
        builder: Builder::new(""),
        body: Body::default(),
        called: Vec::new(),
        function_ids: FxHashMap::default(),
        functions: Table::default(),
        homes: Table::filled(None, tree.variables.len()),
        values: Vec::new(),
        tables: FxHashMap::default(),
        trace: options.trace.then(Trace::default),
        discards: None,
        printer: None,
        is_checked: !options.unchecked,
        rounds_halves: options.half,
        work_done: 0,
        variable_scalars: 0,
        shared_scalars: 0,
    };
    lowering.prepare_discards();
    let ports = lowering.entry_point(entry)?;
    let mut module = Module {
        jobs: Default::default(),
        stage: program.stage().to_ir(program.local_size),
        entry: ir::FunctionId::from(lowering.functions.len() - 1),
        functions: lowering.functions,
        inputs: ports.inputs,
        outputs: ports.outputs,
        memories: lowering.resources.memories,
        interface: lowering.resources.interface,
        debug: lowering.trace.map(|trace| trace.info).unwrap_or_default(),
    };
    module.share_writability();
    Ok(module)
}

fn ir_type(kind: ScalarKind) -> ir::Type {
    match kind {
        ScalarKind::Bool => ir::Type::Bool,
        _ => ir::Type::Word,
    }
}

impl Lowering<'_> {
    fn math(&mut self) -> Math<'_> {
        Math::Emit(&mut self.builder)
    }

    fn known(&self, value: Value) -> Option<u32> {
        self.builder.function().constant(value)
    }

    fn scalar_count(&self, ty: Type) -> usize {
        self.tree.types.scalars(ty) as usize
    }

    fn is_too_large(&self) -> bool {
        self.work_done + self.builder.function().insts.len() > limits::INSTRUCTIONS
    }

    /// Refuses to handle a value of this type if the program would grow past its limit.
    fn afford(&mut self, ty: Type, span: Span) -> Fallible {
        if ty.basic().is_none() {
            self.work_done += self.scalar_count(ty);
        }
        if self.is_too_large() {
            let limit = limits::INSTRUCTIONS;
            return refuse(
                span,
                format!("the program passes the limit of {limit} instructions"),
            );
        }
        Ok(())
    }

    fn ir_types(&self, ty: Type) -> impl Iterator<Item = ir::Type> + use<> {
        scalar::kinds(&self.tree.types, ty).into_iter().map(ir_type)
    }

    fn constants(&mut self, ty: Type, words: List<u32>) -> Scalars {
        let typed = self.ir_types(ty).zip(&self.tree[words]);
        typed
            .map(|(ty, &bits)| self.builder.constant(ty, bits))
            .collect()
    }

    fn zeros(&mut self, ty: Type) -> Scalars {
        let types = self.ir_types(ty);
        types.map(|ty| self.builder.constant(ty, 0)).collect()
    }

    fn begin_function(&mut self, name: &str, span: Span) {
        const USUAL_INSTRUCTIONS: usize = 64;
        self.builder = Builder::new(name);
        self.builder.reserve(USUAL_INSTRUCTIONS);
        self.builder.span = span;
    }

    fn end_function(&mut self, results: &[Value]) -> Fallible<ir::Function> {
        self.afford(Type::Void, self.builder.span)?;
        let builder = std::mem::replace(&mut self.builder, Builder::new(""));
        let mut function = builder.finish(results);
        precise::spread(&mut function, std::mem::take(&mut self.body).precise);
        if self.rounds_halves {
            half::round_steps(&mut function);
        }
        self.values.clear();
        self.work_done += function.insts.len();
        Ok(function)
    }
}
