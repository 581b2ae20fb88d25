//! One function of a shader, called on arrays of arguments.

use shadelane_front as front;
use shadelane_ir::{Span, Stage};

use crate::shader::run_front_end;
use crate::{CompileOptions, Diagnostics, Shader, Source, reader};

impl Shader {
    /// Compiles one function, to be run with [`Instance::run_batch`](crate::Instance::run_batch).
    /// The source needs no `main`. One of several overloads is named as in `hash(vec2, float)`.
    ///
    /// The interface's inputs are the parameters. Its outputs are `result` (or `return`, if a
    /// parameter has that name), and then the `out` and `inout` parameters. Varyings read as zero.
    ///
    /// ```
    /// use shadelane::{Batch, CompileOptions, RunOptions, Shader, Source};
    ///
    /// let source = Source::new("sdf", "float circle(float2 p) { return length(p) - 1; }");
    /// let circle = Shader::function(&[source], &CompileOptions::default(), "circle")?;
    /// let batch = Batch::new(2).with_input("p", &[[3.0, 4.0], [0.0, 0.0f32]]);
    /// let outputs = circle.instance().run_batch(&batch, &RunOptions::default())?;
    /// assert_eq!(outputs.get::<f32>("result")?, [4.0, -1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn function(
        units: &[Source],
        options: &CompileOptions,
        name: &str,
    ) -> Result<Self, Diagnostics> {
        let options = CompileOptions {
            entry: Some(name),
            ..*options
        };
        let (module, mut diagnostics) = run_front_end(|| reader::compile(units, &options));
        let Some(mut module) = module else {
            return Err(diagnostics);
        };
        if module.needs_quads() || module.needs_groups() {
            let message = format!(
                "`{name}` cannot be called alone: it uses a derivative, `discard`, a barrier or \
                 shared memory"
            );
            let error = front::Diagnostic::error(Span::default(), message);
            diagnostics.list.push(error);
            return Err(diagnostics);
        }
        // Like vertices, the calls have no neighbours, and may be of any number.
        if matches!(module.stage, Stage::Fragment | Stage::Compute { .. }) {
            module.stage = Stage::Vertex;
        }
        Self::new(module, diagnostics)
    }
}
