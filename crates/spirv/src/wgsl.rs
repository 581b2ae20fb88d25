//! WGSL, which naga checks and turns into SPIR-V.

use std::panic::catch_unwind;
use std::thread;

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::valid::{Capabilities, SubgroupOperationSet, ValidationFlags, Validator};
use naga::{ScalarKind, ShaderStage};
use shadelane_front::source::{Origin, Span};
use shadelane_front::{Diagnostic, Options, Outcome, Source, SourceMap};
use shadelane_ir::Module;

const MAX_OPERATORS: usize = 16_384;
const STACK_PER_LEVEL: usize = 16 << 10;
/// What the caller's own stack is trusted to have free.
const SPARE_STACK: usize = 1 << 20;

/// What reads the SPIR-V: [`compile`](crate::compile) or [`check`](crate::check).
pub type Reader = fn(&Source, &Options) -> Outcome<Module>;

/// Translates a source, and gives the SPIR-V to `reader`.
pub fn read(source: &Source, options: &Options, reader: Reader) -> Outcome<Module> {
    let mut sources = SourceMap::default();
    let whole = match sources.add(source.name, source.text, Origin::User) {
        Ok(file) => sources.file(file).span,
        Err(why) => return crate::failure(sources, Span::default(), why),
    };
    let translation = Translation {
        name: source.name,
        text: sources.text(whole),
        start: whole.start,
        entry_point: options.entry_point,
        overrides: options.overrides,
        specialization: options.specialization,
    };
    let attempt = |has_lines| {
        let words = translation.guarded_words(has_lines)?;
        let plain = Options {
            specialization: &[],
            overrides: &[],
            ..*options
        };
        Ok(reader(
            &Source::spirv(source.name, bytemuck::cast_slice(&words)),
            &plain,
        ))
    };
    // Line numbers take time that grows with the square of the text, so they wait until they are wanted.
    let wants_lines = options.trace || options.unchecked;
    let outcome = attempt(wants_lines).and_then(|outcome| match outcome.value {
        None if !wants_lines => attempt(true),
        _ => Ok(outcome),
    });
    outcome.unwrap_or_else(|error: Box<Diagnostic>| Outcome {
        sources,
        diagnostics: vec![*error],
        value: None,
    })
}

struct Translation<'a> {
    name: &'a str,
    text: &'a str,
    /// Where the text starts in its source map.
    start: u32,
    entry_point: Option<&'a str>,
    overrides: &'a [(&'a str, f64)],
    specialization: &'a [(u32, u32)],
}

impl Translation<'_> {
    /// naga recurses once for each operator in a row, and for each link in a chain of declarations
    /// or `else if`s. So a large source gets a stack to match.
    fn guarded_words(&self, has_lines: bool) -> Result<Vec<u32>, Box<Diagnostic>> {
        let (mut operators, mut most_operators, mut statements) = (0, 0, 0);
        for (offset, byte) in self.text.bytes().enumerate() {
            if b";{}".contains(&byte) {
                (operators, statements) = (0, statements + 1);
            }
            operators += usize::from(b"+-*/%&|^<>!~.[".contains(&byte));
            most_operators = most_operators.max(operators);
            if operators > MAX_OPERATORS {
                let place = naga::Span::from(offset..offset + 1);
                let message = format!("a statement may have at most {MAX_OPERATORS} operators");
                return Err(self.error(&message, std::iter::once((place, ""))));
            }
        }
        let stack = (most_operators + statements) * STACK_PER_LEVEL;
        let translate = || self.words(has_lines);
        let ended = match stack {
            ..SPARE_STACK => catch_unwind(translate).ok(),
            _ => thread::scope(|scope| {
                let builder = thread::Builder::new().stack_size(stack + 4 * SPARE_STACK);
                builder.spawn_scoped(scope, translate).ok()?.join().ok()
            }),
        };
        ended.unwrap_or_else(|| {
            let message = format!("{}: naga could not translate this", self.name);
            Err(self.error(&message, std::iter::empty()))
        })
    }

    fn words(&self, has_lines: bool) -> Result<Vec<u32>, Box<Diagnostic>> {
        let module = naga::front::wgsl::parse_str(self.text).map_err(|error| {
            let mut diagnostic = self.error(error.message(), error.labels());
            diagnostic.help = error
                .notes()
                .map(str::to_owned)
                .reduce(|a, b| a + "\n" + &b);
            diagnostic
        })?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        validator
            .subgroup_stages(naga::valid::ShaderStages::all())
            .subgroup_operations(SubgroupOperationSet::all());
        let info = validator.validate(&module).map_err(|error| {
            let labels: Vec<_> = error
                .spans()
                .map(|(span, label)| (*span, label.as_str()))
                .collect();
            self.error(&causes(error.as_inner()), labels.into_iter().rev())
        })?;

        let plain =
            |message: String| self.error(&format!("{}: {message}", self.name), std::iter::empty());
        let named = module
            .entry_points
            .iter()
            .find(|own| Some(&*own.name) == self.entry_point);
        let entry: Option<(ShaderStage, &str)> = named.map(|own| (own.stage, &*own.name));
        let constants = self.constants(&module).map_err(plain)?;
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, entry, &constants)
                .map_err(|error| plain(causes(&error)))?;

        let lines = spv::DebugInfo {
            source_code: self.text,
            file_name: self.name,
            language: spv::SourceLanguage::WGSL,
        };
        // Memory starts as zero, indices are checked and loops are timed here anyway.
        let options = spv::Options {
            lang_version: (1, 6),
            flags: spv::WriterFlags::DEBUG
                | spv::WriterFlags::LABEL_VARYINGS
                | spv::WriterFlags::CLAMP_FRAG_DEPTH,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            force_loop_bounding: false,
            debug_info: has_lines.then_some(lines),
            ..spv::Options::default()
        };
        spv::write_vec(&module, &info, &options, None).map_err(|error| plain(causes(&error)))
    }

    /// The overrides that the caller gives, as naga takes them.
    fn constants(&self, module: &naga::Module) -> Result<PipelineConstants, String> {
        let overrides = || module.overrides.iter().map(|(_, own)| own);
        let mut constants = PipelineConstants::default();
        for &(name, value) in self.overrides {
            let found = overrides().find(|own| own.name.as_deref() == Some(name));
            let found = found.ok_or_else(|| shadelane_front::specialization::unknown(name))?;
            constants.insert(found.id.map_or(name.to_owned(), |id| id.to_string()), value);
        }
        for &(id, bits) in self.specialization {
            if let Some(found) = overrides().find(|own| own.id.map(u32::from) == Some(id)) {
                let value = match module.types[found.ty].inner.scalar_kind() {
                    Some(ScalarKind::Float) => f32::from_bits(bits).into(),
                    Some(ScalarKind::Sint) => bits.cast_signed().into(),
                    _ => bits.into(),
                };
                constants.insert(id.to_string(), value);
            }
        }
        Ok(constants)
    }

    /// An error at the first of the labels, with the others as notes.
    fn error<'l>(
        &self,
        message: &str,
        labels: impl Iterator<Item = (naga::Span, &'l str)>,
    ) -> Box<Diagnostic> {
        let mut labels = labels.filter_map(|(span, label)| {
            let range = span.to_range()?;
            let [start, end] = [range.start, range.end].map(|offset| self.start + offset as u32);
            Some((Span { start, end }, label.to_owned()))
        });
        let mut error = Diagnostic::error(
            labels.next().map_or(Span::default(), |first| first.0),
            message,
        );
        error.notes = labels
            .filter(|(_, label)| !label.starts_with("naga::"))
            .collect();
        Box::new(error)
    }
}

/// An error and its causes, on one line.
fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
