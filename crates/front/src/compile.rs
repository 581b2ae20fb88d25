//! From source text to an interface or a module.

use shadelane_ir::Module;
use shadelane_ir::interface::Interface;

use crate::check::{Options as UnitOptions, check_unit};
use crate::hosts::Convention;
use crate::hosts::table::TOY_ENTRIES;
use crate::link::{self, Program};
use crate::resources::Resources;
use crate::source::{FileId, Origin, Span};
use crate::state::Front;
use crate::token::Token;
use crate::tree::Tree;
use crate::{
    Diagnostic, Diagnostics, Dialect, Language, Options, Source, SourceMap, Stage, Version,
    convention, lexer, lower, older_skia,
};

/// What came of a compilation.
#[derive(Clone, Debug)]
pub struct Outcome<T> {
    /// The text that the spans of the diagnostics and of the module point into.
    pub sources: SourceMap,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if there is an error.
    pub value: Option<T>,
}

/// Finds the faults of one stage's units, and lists what the stage asks of its caller.
///
/// The memory ids in the interface belong to no module.
pub fn check(units: &[Source], options: &Options) -> Outcome<Interface> {
    Front::run(options, |front| {
        let program = front.stage(units, options.stage, options.library)?;
        if options.language == Language::Sksl {
            front.warn_of_older_skia(&units[0]);
        }
        // Only lowering knows which calls are reached, and how large the program comes out.
        if program.entry.is_some() {
            return Some(front.lower(&program)?.interface);
        }
        let resources = Resources::new(&front.tree, &program, &front.sources);
        let interface = resources.map(|resources| resources.interface);
        front.report(interface)
    })
}

/// Links the units of one stage, and lowers them.
pub fn compile(units: &[Source], options: &Options) -> Outcome<Module> {
    Front::run(options, |front| {
        let program = front.stage(units, options.stage, false)?;
        front.lower(&program)
    })
}

/// One checked unit, as it was written.
#[derive(Clone, Debug)]
pub struct Typed {
    pub tree: Tree,
    pub convention: Convention,
}

/// Checks a whole program of one unit, and gives its typed tree.
pub fn typed(unit: Source, options: &Options) -> Outcome<Typed> {
    Front::run(options, |front| {
        let program = front.stage(&[unit], options.stage, false)?;
        Some(Typed {
            tree: std::mem::take(&mut front.tree),
            convention: program.convention,
        })
    })
}

/// As [`check`] for a library, but short of lowering. It keeps all that it can of a faulty source.
pub(crate) fn survey(unit: Source, options: &Options) -> Outcome<(Tree, Vec<Span>)> {
    Front::run(options, |front| {
        front.macro_names = Some(Vec::new());
        let is_sound = front.checked(&[unit], options.stage, true).is_some();
        match (options.language, is_sound, front.sources.files().next()) {
            (Language::Sksl, true, _) => front.warn_of_older_skia(&unit),
            (Language::Glsl, false, Some(file)) => _ = front.blame_foreign_host(file),
            _ => {}
        }
        Some((std::mem::take(&mut front.tree), front.macro_names.take()?))
    })
}

/// Links a vertex stage with a fragment stage, and lowers both.
///
/// Each input of the second module has the name of the output that feeds it.
pub fn link(vertex: &[Source], fragment: &[Source], options: &Options) -> Outcome<[Module; 2]> {
    let options = Options {
        language: Language::Glsl,
        ..*options
    };
    Front::run(&options, |front| {
        let vertex = front.stage(vertex, Some(Stage::Vertex), false);
        let fragment = front.stage(fragment, Some(Stage::Fragment), false);
        let (vertex, mut fragment) = (vertex?, fragment?);
        link::join_stages(
            &mut front.tree,
            &vertex,
            &mut fragment,
            &mut front.diagnostics,
        );
        front.is_sound()?;
        Some([front.lower(&vertex)?, front.lower(&fragment)?])
    })
}

impl<'a> Front<'a> {
    fn run<T>(options: &'a Options<'a>, work: impl FnOnce(&mut Self) -> Option<T>) -> Outcome<T> {
        let mut front = Front::new(options);
        let value = work(&mut front);
        let mut diagnostics = front.diagnostics.into_sorted();
        front.macro_uses.annotate(&mut diagnostics);
        Outcome {
            sources: front.sources,
            diagnostics,
            value,
        }
    }

    fn is_sound(&self) -> Option<()> {
        (!self.diagnostics.has_errors()).then_some(())
    }

    /// The tokens of the preludes, and then of a unit.
    fn read_unit(&mut self, unit: &Source) -> Option<Vec<Token>> {
        let mut tokens = self.read(unit.name, unit.text, Origin::User)?;
        for prelude in self.options.preludes.iter().rev() {
            let mut before = self.read(prelude.name, prelude.text, Origin::User)?;
            before.pop();
            tokens.splice(..0, before);
        }
        Some(tokens)
    }

    fn stage(
        &mut self,
        units: &[Source],
        stage: Option<Stage>,
        is_library: bool,
    ) -> Option<Program> {
        let first_file = self.sources.files().count();
        let program = self.checked(units, stage, is_library);
        let has_failed = program.is_none() && self.options.language == Language::Glsl;
        if has_failed
            && !self
                .sources
                .files()
                .nth(first_file)
                .is_some_and(|file| self.blame_foreign_host(file))
        {
            self.suggest_version(units, |trial| {
                trial.checked(units, stage, is_library).is_some()
            });
        }
        program
    }

    fn checked(
        &mut self,
        units: &[Source],
        stage: Option<Stage>,
        is_library: bool,
    ) -> Option<Program> {
        self.check_options(units.len(), stage)?;
        let first = self.tree.units.len();
        let read = |unit: &Source| self.read_unit(unit);
        let mut units: Vec<_> = units.iter().map(read).collect::<Option<_>>()?;
        let stage = match &mut units[..] {
            [tokens] if self.options.language == Language::Glsl => self.keep_section(tokens, stage),
            _ => stage,
        };
        let mut convention = Convention::Plain;
        let (is_alone, options) = (units.len() == 1, self.options);
        let glsl_stage = stage.unwrap_or_else(|| convention::guess_stage(&self.tree.names));
        for mut tokens in units {
            let dialect;
            if options.language == Language::Glsl {
                (tokens, dialect, convention) = self.prepare(&tokens, glsl_stage, is_alone)?;
            } else {
                let version = options.version.unwrap_or(Version::Sksl(100));
                dialect = Dialect::new(version, stage.unwrap_or(Stage::Shader));
            }
            let options = UnitOptions {
                infer_stage: stage.is_none(),
                specialization: options.specialization,
                overrides: options.overrides,
                sources: &self.sources,
            };
            check_unit(
                &mut self.tree,
                &tokens,
                dialect,
                options,
                &mut self.diagnostics,
            );
        }
        for (name, _) in options.overrides {
            let mut constants = self
                .tree
                .variables
                .iter()
                .filter(|own| own.qualifiers.layout.constant_id.is_some());
            if !constants.any(|own| self.tree.names[own.name] == **name) {
                self.diagnostics
                    .error(Span::default(), crate::specialization::unknown(name));
            }
        }
        self.is_sound()?;
        let goal = link::Goal {
            entry: options.entry,
            is_library,
        };
        let mut program = link::join_units(&mut self.tree, first, goal, &mut self.diagnostics);
        program.convention = self.included_convention.unwrap_or(convention);
        self.is_sound().map(|()| program)
    }

    fn warn_of_older_skia(&mut self, unit: &Source) {
        let (sources, names) = (&self.sources, &mut self.tree.names);
        let repeats = &mut Diagnostics::default();
        let tokens = lexer::lex_file(sources, FileId(0), Language::Sksl, names, repeats);
        older_skia::warn(unit, &tokens, &self.tree, sources, &mut self.diagnostics);
    }

    fn check_options(&mut self, units: usize, stage: Option<Stage>) -> Option<()> {
        let Options {
            language, version, ..
        } = *self.options;
        let is_sksl = language == Language::Sksl;
        let is_effect =
            |stage| matches!(stage, Stage::Shader | Stage::ColorFilter | Stage::Blender);
        let fault = if units == 0 {
            "there is no source to compile"
        } else if matches!(language, Language::SpirV | Language::Wgsl) {
            "this takes SkSL or GLSL, and not SPIR-V or WGSL"
        } else if self
            .options
            .entry_point
            .is_some_and(|name| name != "main" && TOY_ENTRIES.iter().all(|own| own.1 != name))
        {
            "only SPIR-V, WGSL and Shadertoys have entry points of other names than `main`"
        } else if units > 1 && is_sksl {
            "an SkSL effect is a single source"
        } else if stage.is_some_and(|stage| is_effect(stage) != is_sksl) {
            "the stage asked for belongs to the other language"
        } else if version.is_some_and(|version| version.language() != language) {
            "the version asked for belongs to the other language"
        } else {
            return Some(());
        };
        self.diagnostics.error(Span::default(), fault);
        None
    }

    fn lower(&mut self, program: &Program) -> Option<Module> {
        let module = lower::lower(
            &self.tree,
            program,
            program.entry?,
            &self.sources,
            self.options,
        );
        self.report(module)
    }
}
