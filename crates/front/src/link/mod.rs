//! Linking: which declarations of several units are one thing, and whether they agree.

mod agree;
mod functions;
mod locations;
mod stages;

use rustc_hash::FxHashMap;

use crate::check::check_colors;
use crate::hosts::Convention;
use crate::layout::{Layouts, Rules};
use crate::names::Name;
use crate::source::Span;
use crate::tree::{BuiltinVariable, Flags, FunctionId, Storage, Tree, Unit, Variable, VariableId};
use crate::types::Type;
use crate::{Diagnostics, Dialect, Language, Stage, Version, recursion};

pub(crate) use locations::location_count;
pub(crate) use stages::join_stages;

/// Where a program starts.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Main(FunctionId),
    /// One that the caller named, with inputs for arguments and outputs for results.
    Function(FunctionId),
}

/// What the units are linked for.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    pub entry: Option<&'a str>,
    /// Whether they need not make a whole program.
    pub is_library: bool,
}

/// The units of one stage, as one.
pub(crate) struct Program {
    /// That of the unit with the latest version.
    dialect: Dialect,
    pub convention: Convention,
    /// `None` only for a library.
    pub entry: Option<Entry>,
    pub local_size: [u32; 3],
    /// The declaration that stands for each global.
    pub globals: Vec<VariableId>,
    /// The output of the stage before that feeds each input, where their names may differ.
    pub fed_by: FxHashMap<VariableId, VariableId>,
    aliases: FxHashMap<VariableId, VariableId>,
    definitions: FxHashMap<FunctionId, FunctionId>,
}

impl Program {
    pub fn stage(&self) -> Stage {
        self.dialect.stage
    }

    pub fn language(&self) -> Language {
        self.dialect.version.language()
    }

    /// The declaration that stands for a variable.
    pub fn variable(&self, id: VariableId) -> VariableId {
        self.aliases.get(&id).copied().unwrap_or(id)
    }

    /// The definition of a function, if any unit has one.
    pub fn function(&self, id: FunctionId) -> FunctionId {
        self.definitions.get(&id).copied().unwrap_or(id)
    }

    fn builtin<'a>(&self, tree: &'a Tree, builtin: BuiltinVariable) -> Option<&'a Variable> {
        let mut globals = self.globals.iter().map(|&id| &tree[id]);
        globals.find(|variable| variable.builtin == Some(builtin))
    }
}

/// What makes two globals one. A block goes by its own name, within its kind of storage.
type Key = (Name, Option<Storage>);

fn key(tree: &Tree, variable: &Variable) -> Key {
    match tree.types.as_struct(tree.types.innermost(variable.ty)) {
        Some(block) if block.is_block => (block.name, Some(variable.qualifiers.storage)),
        _ => (variable.name, None),
    }
}

/// Links the tree's units from `first` on, of which there is at least one.
pub(crate) fn join_units(
    tree: &mut Tree,
    first: usize,
    goal: Goal,
    diagnostics: &mut Diagnostics,
) -> Program {
    let units = tree.units.split_off(first);
    let latest = units
        .iter()
        .max_by_key(|unit| unit.dialect.version.number());
    let mut program = Program {
        dialect: latest.expect("a unit").dialect,
        convention: Convention::Plain,
        entry: None,
        local_size: [1; 3],
        globals: Vec::new(),
        fed_by: FxHashMap::default(),
        aliases: FxHashMap::default(),
        definitions: FxHashMap::default(),
    };
    check_offsets(tree, &units, diagnostics);
    if units.len() == 1 || goal.is_library {
        program
            .globals
            .extend(units.iter().flat_map(|unit| &unit.globals));
    } else {
        for unit in &units {
            check_versions(unit.dialect.version, program.dialect.version, diagnostics);
        }
        check_frag_coord(tree, &units, diagnostics);
        join_globals(tree, &units, &mut program, diagnostics);
        if program.stage() == Stage::Fragment {
            check_colors(tree, &program.globals, diagnostics);
        }
        program.definitions =
            functions::find_definitions(tree, &units, &program.dialect, diagnostics);
        // The checker has found the cycles within one unit.
        let roots = program.definitions.values().copied();
        recursion::check(tree, roots, |id| program.function(id), None, diagnostics);
    }
    if !goal.is_library {
        for error in units.iter().flat_map(|unit| &unit.link_errors) {
            diagnostics.push(error.clone());
        }
        program.entry = functions::find_entry(tree, &units, goal.entry, diagnostics);
        join_local_sizes(&units, &mut program, diagnostics);
        locations::check_stage(tree, &program, diagnostics);
    }
    tree.units.extend(units);
    program
}

fn check_offsets(tree: &Tree, units: &[Unit], diagnostics: &mut Diagnostics) {
    let mut layouts = Layouts::new(&tree.types);
    for variable in units
        .iter()
        .flat_map(|unit| &unit.globals)
        .map(|&id| &tree[id])
    {
        if let Type::Struct(id) = tree.types.innermost(variable.ty)
            && tree[id].is_block
            && matches!(
                variable.qualifiers.storage,
                Storage::Uniform | Storage::Buffer
            )
            && !variable.qualifiers.flags.has(Flags::PUSH_CONSTANT)
        {
            layouts.check_offsets(
                id,
                Rules::of_block(&variable.qualifiers, tree.types.contents(variable.ty)),
                diagnostics,
            );
        }
    }
}

/// Desktop versions mix freely. One of GLSL ES goes only with itself.
fn check_versions(a: Version, b: Version, diagnostics: &mut Diagnostics) {
    if a != b && !matches!((a, b), (Version::Desktop(_), Version::Desktop(_))) {
        diagnostics.error(Span::default(), format!("{a} cannot be linked with {b}"));
    }
}

/// If one unit lays `gl_FragCoord` out, all that use it must do so alike.
fn check_frag_coord(tree: &Tree, units: &[Unit], diagnostics: &mut Diagnostics) {
    let layout = Flags::REDECLARED | Flags::ORIGIN_UPPER_LEFT | Flags::PIXEL_CENTER_INTEGER;
    let globals = units
        .iter()
        .flat_map(|unit| &unit.globals)
        .map(|&id| &tree[id]);
    let mut uses = globals.filter(|variable| variable.builtin == Some(BuiltinVariable::FragCoord));
    let layout_of = |variable: &Variable| variable.qualifiers.flags & layout;
    if let Some(first) = uses.next()
        && let Some(other) = uses.find(|other| layout_of(other) != layout_of(first))
    {
        let message = "each unit that uses `gl_FragCoord` must declare it with the same layout";
        diagnostics.error(first.span.max(other.span), message);
    }
}

fn join_globals(
    tree: &mut Tree,
    units: &[Unit],
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) {
    let mut firsts = FxHashMap::default();
    for &id in units.iter().flat_map(|unit| &unit.globals) {
        let first = *firsts.entry(key(tree, &tree[id])).or_insert(id);
        if first == id {
            program.globals.push(id);
        } else {
            agree::merge(tree, first, id, &program.dialect, diagnostics);
            program.aliases.insert(id, first);
        }
    }
}

fn join_local_sizes(units: &[Unit], program: &mut Program, diagnostics: &mut Diagnostics) {
    let mut sizes = units.iter().filter_map(|unit| unit.local_size);
    if let Some((size, first)) = sizes.next() {
        program.local_size = size;
        for (_, span) in sizes.filter(|&(other, _)| other != size) {
            let error = diagnostics.error(span, "the size of the work group differs between units");
            error.note(first, "the other size");
        }
    } else if program.stage() == Stage::Compute && matches!(program.entry, Some(Entry::Main(_))) {
        let error = diagnostics.error(
            Span::default(),
            "the compute shader gives no size for its work group",
        );
        error.help("add a line such as `layout(local_size_x = 64) in;`");
    }
}
