//! A shader as the compiler's later stages see it.

use shadelane_ir::{Module, Op, contract, text};
use shadelane_opt::Passes;

use crate::{Error, Instance, Isa, Layout, Shader};

/// A compiled form of a shader, as text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The code.
    pub text: String,
    /// Counts, by name.
    pub stats: Vec<(&'static str, usize)>,
    /// If they were asked for: each pass's name, and the program after it.
    pub passes: Vec<(&'static str, String)>,
}

impl Listing {
    /// The optimised IR.
    pub fn ir(shader: &Shader, with_passes: bool) -> Result<Self, Error> {
        let passes = passes(shader.module(), with_passes, "the front end");
        Self::optimized(shader.module().clone(), passes)
    }

    /// Reads IR text, and gives its optimised IR, or its machine code for an instruction set.
    ///
    /// Only a kernel has machine code: the form that a shader has after the pass `linking`.
    pub fn from_ir(source: &str, isa: Option<Isa>, with_passes: bool) -> Result<Self, Error> {
        let module = text::parse(source.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::Input(error.to_string()))?;
        shadelane_opt::check_size(&module).map_err(Error::backend)?;
        let passes = passes(&module, with_passes, "reading");
        match isa {
            Some(isa) => {
                contract::check_kernel(&module).map_err(Error::Input)?;
                Self::machine_code(module, isa, passes)
            }
            None => {
                contract::check_unlowered(&module).map_err(Error::Input)?;
                Self::optimized(module, passes)
            }
        }
    }

    fn optimized(mut module: Module, mut passes: Passes) -> Result<Self, Error> {
        shadelane_opt::optimize(&mut module, &Default::default(), &mut passes)
            .map_err(Error::backend)?;
        let (mut instructions, mut memory_accesses) = (0, 0);
        module.entry().walk_insts(|_, inst| {
            instructions += 1;
            memory_accesses += usize::from(matches!(inst.op, Op::Load | Op::Store | Op::Atomic));
        });
        Ok(Self {
            text: module.to_string(),
            stats: vec![
                ("instructions", instructions),
                ("memory_accesses", memory_accesses),
            ],
            passes: passes.dumps().to_vec(),
        })
    }

    /// The raster pipeline's stages in Skia's notation, which [`Shader::from_listing`] reads. With
    /// a pixel, the trace mask and the trace stages are there too.
    #[cfg(feature = "skrp")]
    pub fn skrp(
        shader: &crate::debug::Debugger,
        traced: Option<[u32; 2]>,
        with_passes: bool,
    ) -> Result<Self, Error> {
        let module = shader.marked().clone();
        if let Some((_, feature)) = module.cpu_only_feature() {
            return Err(Error::Backend(format!("Skia's notation has no {feature}")));
        }
        let mut passes = passes(&module, with_passes, "the front end");
        let listing = shadelane_skrp::write(module, traced, &mut passes);
        let listing = listing.map_err(Error::backend)?;
        Ok(Self {
            text: listing.text,
            stats: vec![
                ("instructions", listing.stages),
                ("scalar_instructions", listing.scalar_stages),
            ],
            passes: passes.dumps().to_vec(),
        })
    }

    /// The machine code that an instance would run, for any instruction set. For a shader that
    /// renders, `layout` gives the target's format and alpha.
    pub fn assembly(
        instance: &Instance,
        layout: &Layout,
        isa: Isa,
        with_passes: bool,
    ) -> Result<Self, Error> {
        let kernel = instance.kernel(layout)?;
        let passes = passes(&kernel, with_passes, "linking");
        Self::machine_code(kernel, isa, passes)
    }

    fn machine_code(kernel: Module, isa: Isa, mut passes: Passes) -> Result<Self, Error> {
        let program = shadelane_jit::compile(kernel, isa, &mut passes).map_err(Error::backend)?;
        Ok(Self {
            text: program.listing(),
            stats: vec![("bytes", program.code().len())],
            passes: passes.dumps().to_vec(),
        })
    }
}

fn passes(input: &Module, records: bool, origin: &'static str) -> Passes<'static> {
    let mut passes = match records {
        true => Passes::recording(),
        false => Passes::default(),
    };
    passes.record(origin, input);
    passes
}
