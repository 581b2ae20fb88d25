//! The one wrapper that every pass runs through.

use std::fmt::Display;

use shadelane_ir::launch::{Stopped, Watch};
use shadelane_ir::{Module, verify};

/// Verifies after each pass in debug builds, and keeps the program's text on request.
#[derive(Debug, Default)]
pub struct Passes<'a> {
    watch: Watch<'a>,
    dumps: Option<Vec<(&'static str, String)>>,
}

impl<'a> Passes<'a> {
    /// Keeps the program after each pass. The default keeps nothing.
    pub fn recording() -> Self {
        let dumps = Some(Vec::new());
        Self {
            dumps,
            ..Self::default()
        }
    }

    /// For a compile that a time limit or a flag may end.
    pub fn watched_by(watch: Watch<'a>) -> Self {
        Self { watch, dumps: None }
    }

    /// Whether to go on to the next pass.
    pub fn check(&self) -> Result<(), Stopped> {
        self.watch.check()
    }

    pub fn is_recording(&self) -> bool {
        self.dumps.is_some()
    }

    pub fn run<R>(
        &mut self,
        name: &'static str,
        module: &mut Module,
        pass: impl FnOnce(&mut Module) -> R,
    ) -> R {
        let result = pass(module);
        if cfg!(debug_assertions)
            && let Err(error) = verify(module)
        {
            panic!("the pass `{name}` broke the program: {error}\n{module}");
        }
        self.record(name, module);
        result
    }

    /// Keeps any form of the program, such as a back end's own.
    pub fn record(&mut self, name: &'static str, program: &dyn Display) {
        if let Some(dumps) = &mut self.dumps {
            dumps.push((name, program.to_string()));
        }
    }

    /// Each pass's name, and the program after it.
    pub fn dumps(&self) -> &[(&'static str, String)] {
        self.dumps.as_deref().unwrap_or_default()
    }
}
