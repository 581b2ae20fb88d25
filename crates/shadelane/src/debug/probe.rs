//! Draws an expression in place of a shader's colour.
//!
//! The expression is put into the source as a variable of its own, so it may use all that the line
//! can: macros, functions and textures.

use shadelane_debug::instrument::Place;
use shadelane_debug::is_named;
use shadelane_front::source::{FileId, Span};
use shadelane_front::tree::{Stmt, StmtKind, Tree};
use shadelane_front::{self as front, SourceMap, Typed};

use super::Debugger;
use crate::files::has_extension;
use crate::shader::run_front_end;
use crate::{
    Alpha, CompileOptions, Error, Format, Included, Instance, Layout, RunOptions, Source, Target,
};

const SHOWN: &str = "shadelane_shown";

/// Values that differ by less than this are too dim to be drawn as they are.
const DIM: f32 = 1.0 / 8.0;

const STRIP_PIXELS: u32 = 1 << 20;

/// A shader that can draw the value of an expression, as it is just after the last time that each
/// pixel runs a line. A line that branches, loops or returns gives the value as it starts.
pub struct Probe {
    debugger: Debugger,
    line: u32,
    path: String,
}

impl Probe {
    /// `file` is the ending of the name of an included file, or `None` for the shader's own.
    pub fn new(
        units: &[Source],
        options: &CompileOptions,
        file: Option<&str>,
        line: u32,
        expression: &str,
    ) -> Result<Self, Error> {
        let invalid = |error: crate::Diagnostics| {
            Error::Input(error.iter().next().map_or_else(String::new, |own| {
                format!("in `{expression}`: {}", own.message)
            }))
        };
        let file = file
            .or(units.first().map(|unit| unit.name))
            .unwrap_or_default();
        let debugger = Debugger::compile(units, options).map_err(invalid)?;
        let is_path = expression
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.[]".contains(letter));
        let as_variable = Self::at(debugger, file, line, expression);
        let (Err(refusal), [unit]) = (&as_variable, units) else {
            return as_variable;
        };
        let (typed, checked) = run_front_end(|| front::typed(*unit, options));
        let sources = &checked.sources;
        let found = sources
            .files()
            .find(|&id| is_named(&sources.file(id).name, file))
            .zip(typed);
        let Some((id, gap)) =
            found.and_then(|(id, typed)| Some((id, Gap::on(&typed.tree, sources, id, line)?)))
        else {
            return as_variable;
        };
        let name = &sources.file(id).name;
        let trial = gap.filled(sources, id, &format!("({expression});"));
        let (typed, diagnostics) = with_text(*unit, options, name, &trial.0, |unit, options| {
            run_front_end(|| front::typed(unit, options))
        });
        let Some(Typed { tree, .. }) = typed else {
            return Err(if is_path {
                Error::Input(refusal.to_string())
            } else {
                invalid(diagnostics)
            });
        };
        let files = &diagnostics.sources;
        let start = files
            .files()
            .find(|&own| files.file(own).name == *name)
            .map(|own| files.file(own).span.start + trial.1);
        let ty = tree.stmts.iter().find_map(|own| match own.kind {
            StmtKind::Expr(id) if Some(own.span.start) == start => Some(tree[id].ty),
            _ => None,
        });
        let Some(ty) = ty.filter(|ty| ty.basic().is_some_and(|basic| !basic.is_matrix())) else {
            return Err(Error::Input(if is_path {
                refusal.to_string()
            } else {
                format!("`{expression}` is not a scalar or a vector")
            }));
        };
        let (text, at) = gap.filled(
            sources,
            id,
            &format!(
                "{} {SHOWN} = ({expression});",
                tree.type_name(ty, options.language)
            ),
        );
        let debugger = with_text(*unit, options, name, &text, |unit, options| {
            Debugger::compile(&[unit], options)
        });
        Self::at(
            debugger.map_err(invalid)?,
            file,
            1 + text[..at as usize].matches('\n').count() as u32,
            SHOWN,
        )
    }

    fn at(debugger: Debugger, file: &str, line: u32, path: &str) -> Result<Self, Error> {
        let before = match debugger.files.iter().find(|own| is_named(&own.0, file)) {
            Some(own) => own.1,
            // A SPIR-V module has the names of its own sources.
            None if has_extension(file.as_ref(), "spv") => 0,
            None => return Err(Error::Input(format!("no code of `{file}` is run"))),
        };
        let probe = Self {
            debugger,
            line: line.saturating_add(before),
            path: path.to_owned(),
        };
        probe.instance(None).map(|_| probe)
    }

    /// An instance that draws the value. With a range, that runs from black to white, and a NaN is
    /// magenta. [`Instance::with_inputs_of`] gives it its inputs.
    pub fn instance(&self, range: Option<[f32; 2]>) -> Result<Instance<'static>, Error> {
        let place = Place {
            line: self.line,
            path: &self.path,
            range,
        };
        self.debugger
            .show_place(&self.debugger.shader.instance(), place)
    }

    /// A range that shows the values well: from the least to the most, or 0 to 1 if they fill that.
    pub fn fitting_range(
        &self,
        inputs: &Instance,
        size @ [width, height]: [u32; 2],
        options: &RunOptions,
    ) -> Result<[f32; 2], Error> {
        let instance = self.instance(None)?.with_inputs_of(inputs)?;
        let (mut low, mut high) = ([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);
        let rows = (STRIP_PIXELS / width.max(1)).max(1);
        for top in (0..height).step_by(rows as usize) {
            let layout = Layout::new(Format::Rgba32, width, rows.min(height - top))
                .with_alpha(Alpha::Premultiplied);
            let mut pixels = vec![[0f32; 4]; layout.words()? / 4];
            instance.render(
                &Target::new(&mut pixels, layout)?.as_tile([0, top], size)?,
                options,
            )?;
            for pixel in pixels.iter().filter(|own| **own != [0.0; 4]) {
                for channel in (0..3).filter(|&channel| pixel[channel].is_finite()) {
                    (low[channel], high[channel]) = (
                        low[channel].min(pixel[channel]),
                        high[channel].max(pixel[channel]),
                    );
                }
            }
        }
        // A vector of two has no blue.
        let channels = if [low[2], high[2]] == [0.0; 2] { 2 } else { 3 };
        let low = low[..channels]
            .iter()
            .fold(f32::INFINITY, |all, &own| all.min(own));
        let high = high[..channels]
            .iter()
            .fold(f32::NEG_INFINITY, |all, &own| all.max(own));
        Ok(match high - low {
            _ if low > high => [0.0, 1.0],
            spread if low >= 0.0 && high <= 1.0 && (spread == 0.0 || high >= DIM) => [0.0, 1.0],
            0.0 => [low.min(0.0), high.max(0.0)],
            _ => [low, high],
        })
    }
}

/// Where a statement can be put, with braces if it then needs any.
struct Gap {
    beside: Span,
    is_after: bool,
    needs_braces: bool,
}

impl Gap {
    fn on(tree: &Tree, sources: &SourceMap, file: FileId, line: u32) -> Option<Self> {
        let span = sources.line_span(file, line);
        let starts_here = |own: &&Stmt| (span.start..span.end).contains(&own.span.start);
        let is_loop_start = |own: &Stmt| {
            tree.stmts.iter().any(|other| matches!(other.kind, StmtKind::For { start: Some(start), .. } if tree[start].span == own.span))
        };
        let here = tree
            .stmts
            .iter()
            .filter(starts_here)
            .filter(|own| !matches!(own.kind, StmtKind::Block(_) | StmtKind::Empty));
        let here = Vec::from_iter(here.filter(|own| !is_loop_start(own)));
        let is_outermost = |own: &&&Stmt| {
            here.iter()
                .all(|other| other.span.start >= own.span.start || other.span.end < own.span.end)
        };
        let last = *here
            .iter()
            .filter(is_outermost)
            .max_by_key(|own| own.span.start)?;
        Some(match last.kind {
            StmtKind::Declare(_) => Self {
                beside: last.span,
                is_after: true,
                needs_braces: false,
            },
            StmtKind::Expr(_) => Self {
                beside: last.span,
                is_after: true,
                needs_braces: true,
            },
            StmtKind::For { body, .. } | StmtKind::While { body, .. } => Self {
                beside: tree[body].span,
                is_after: false,
                needs_braces: true,
            },
            _ => Self {
                beside: last.span,
                is_after: false,
                needs_braces: true,
            },
        })
    }

    /// The file's text with a statement in the gap, and where that starts.
    fn filled(&self, sources: &SourceMap, file: FileId, statement: &str) -> (String, u32) {
        let whole = sources.file(file).span;
        let text = sources.text(whole);
        let [start, mut end] = [self.beside.start, self.beside.end]
            .map(|at| ((at - whole.start) as usize).min(text.len()));
        // A statement that a macro ends has its `;` after the macro's name.
        if !text[..end].ends_with([';', '}']) {
            end += text[end..].find(';').map_or(0, |at| at + 1);
        }
        let [open, close] = if self.needs_braces {
            ["{", "}"]
        } else {
            ["", ""]
        };
        let (before, after) = match self.is_after {
            true => (
                format!("{}{open}{} ", &text[..start], &text[start..end]),
                format!("{close}{}", &text[end..]),
            ),
            false => (
                format!("{}{open}", &text[..start]),
                format!(" {}{close}{}", &text[start..end], &text[end..]),
            ),
        };
        (format!("{before}{statement}{after}"), before.len() as u32)
    }
}

/// Gives `work` the same program, with another text for the file of one name.
fn with_text<T>(
    unit: Source,
    options: &CompileOptions,
    name: &str,
    text: &str,
    work: impl FnOnce(Source, &CompileOptions) -> T,
) -> T {
    fn edited<'a>(source: Source<'a>, name: &str, text: &'a str) -> Source<'a> {
        if source.name == name {
            Source { text, ..source }
        } else {
            source
        }
    }
    let include = |wanted: &str, includer: &str| {
        let found = options.include.ok_or("this source has no folder")?(wanted, includer)?;
        Ok(if found.name == name {
            Included {
                text: text.to_owned(),
                ..found
            }
        } else {
            found
        })
    };
    let preludes = Vec::from_iter(options.preludes.iter().map(|&own| edited(own, name, text)));
    work(
        edited(unit, name, text),
        &CompileOptions {
            include: Some(&include),
            preludes: &preludes,
            ..*options
        },
    )
}
