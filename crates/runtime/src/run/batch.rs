//! Runs a vertex or fragment shader over arrays of inputs.

use std::ops::Range;

use bytemuck::Pod;
use shadelane_ir::Stage;
use shadelane_ir::launch::{Job, MAX_WORDS, Words};

use crate::buffer::as_atomic;
use crate::error::require;
use crate::kernel::{Launch, Shape, batch};
use crate::{Buffer, Error, Instance, RunOptions};

/// A number of invocations, and an array for each of their inputs.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    count: u32,
    first_vertex: u32,
    instance: u32,
    arrays: Vec<(&'a str, Buffer<'a>)>,
}

impl<'a> Batch<'a> {
    /// `count` vertices or pixels. Each four pixels are a 2x2 quad, by rows.
    pub fn new(count: u32) -> Self {
        Self {
            count,
            first_vertex: 0,
            instance: 0,
            arrays: Vec::new(),
        }
    }

    /// Gives an attribute, an interpolated input or `gl_FragCoord` its 32-bit values, the same
    /// number for each invocation. Components that are left out are those of (0, 0, 0, 1).
    pub fn with_input<T: Pod>(mut self, name: &'a str, values: &'a [T]) -> Self {
        self.arrays.push((name, Buffer::new(values)));
        self
    }

    /// Sets `gl_VertexID` for the first invocation.
    pub fn with_first_vertex(mut self, id: u32) -> Self {
        self.first_vertex = id;
        self
    }

    /// Sets `gl_InstanceID`.
    pub fn with_instance(mut self, id: u32) -> Self {
        self.instance = id;
        self
    }

    /// The words of an input of `scalars` scalars, and how many each invocation has.
    fn array(&self, name: &str, scalars: u32) -> Result<(Words<'_>, u32), Error> {
        let Some((_, array)) = self.arrays.iter().rfind(|array| array.0 == name) else {
            return Ok((Words::default(), 0));
        };
        let (given, count) = (array.words().len(), self.count as usize);
        let each = given.checked_div(count).unwrap_or(0);
        require!(
            each * count == given && each <= scalars.max(4) as usize,
            "`{name}` has {given} values, which is not up to {scalars} for each of {count}"
        );
        Ok((array.words(), each as u32))
    }
}

/// What each invocation of a [`Batch`] gave.
#[derive(Clone, Debug)]
pub struct Outputs {
    count: u32,
    arrays: Vec<(String, Range<usize>)>,
    words: Vec<u32>,
    /// For a fragment shader, 1 for each pixel that was not discarded.
    kept: Vec<u32>,
}

impl Outputs {
    /// How many invocations ran.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The shader's outputs, built-in ones such as `gl_Position` among them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().map(|(name, _)| name.as_str())
    }

    /// An output's values, one invocation after another, as `f32`, `[f32; 4]`, `i32` or the like.
    pub fn get<T: Pod>(&self, name: &str) -> Result<&[T], Error> {
        let found = self.arrays.iter().find(|array| array.0 == name);
        let (_, range) = found.ok_or_else(|| Error::unknown("output", name, self.names()))?;
        bytemuck::try_cast_slice(&self.words[range.clone()]).map_err(|_| {
            let wanted = std::any::type_name::<T>();
            Error::Input(format!("the output `{name}` cannot be read as {wanted}"))
        })
    }

    /// Whether a pixel was discarded. Its outputs are then zero.
    pub fn is_discarded(&self, invocation: usize) -> bool {
        self.kept.get(invocation) == Some(&0)
    }
}

impl Instance<'_> {
    /// Runs a vertex shader, or a fragment shader on inputs that are already interpolated.
    pub fn run_batch(&self, batch: &Batch, options: &RunOptions) -> Result<Outputs, Error> {
        self.printing(|this| this.run_batch_once(batch, options))
    }

    fn run_batch_once(&self, batch: &Batch, options: &RunOptions) -> Result<Outputs, Error> {
        let (module, count) = (self.program().module(), batch.count);
        let is_fragment = self.stage() == Stage::Fragment;
        require!(
            !matches!(self.stage(), Stage::Compute { .. }),
            "a compute shader is dispatched, not run on a batch"
        );
        require!(
            !is_fragment || count.is_multiple_of(4),
            "pixels run in quads, so there cannot be {count} of them"
        );
        let ports = batch::input_ports(module);
        for (name, _) in &batch.arrays {
            if ports.clone().all(|port| port.0 != *name) {
                return Err(Error::unknown("input", name, ports.map(|port| port.0)));
            }
        }

        let mut len = 0usize;
        let arrays = batch::output_ports(module).into_iter().map(|port| {
            let start = len;
            len = len.saturating_add(port.scalars.len().saturating_mul(count as usize));
            (port.name.to_owned(), start..len)
        });
        let arrays = arrays.collect();
        require!(
            len.max(count as usize) <= MAX_WORDS,
            "the outputs of {count} invocations are past the limit of 8 GiB"
        );
        let zeros = |len| {
            let lack = |()| format!("there is no memory for the outputs of {count} invocations");
            bytemuck::try_zeroed_vec(len)
                .map_err(lack)
                .map_err(Error::Input)
        };
        let mut words = zeros(len)?;
        let mut kept = zeros(if is_fragment { count as usize } else { 0 })?;

        let mut parameters = [0; batch::PARAMETERS as usize];
        parameters[batch::COUNT as usize] = count;
        parameters[batch::FIRST_VERTEX as usize] = batch.first_vertex;
        parameters[batch::INSTANCE as usize] = batch.instance;
        let own = [
            Words::ReadOnly(&parameters),
            Words::Writable(as_atomic(&mut words)?),
            Words::Writable(as_atomic(&mut kept)?),
        ];
        let inputs = ports.map(|(name, scalars)| batch.array(name, scalars));
        let mut launch = self.batch_launch(own, inputs.collect::<Result<Vec<_>, _>>()?);
        let (x, y) = match is_fragment {
            true => (0..count / 2, 0..2),
            false => (0..count, 0..1),
        };
        let budget = options.budget();
        let kernel = self
            .program()
            .kernel(&mut launch, options.backend, &budget)?;
        kernel.run(&Job { x, y, z: 0..1 }, &launch.words, &budget)?;
        drop(launch);
        Ok(Outputs {
            count,
            arrays,
            words,
            kept,
        })
    }

    /// The shapes of a batch that gives every input in full.
    pub(super) fn full_batch_launch(&self) -> Launch<'_> {
        let ports = batch::input_ports(self.program().module());
        let inputs = ports.map(|(_, scalars)| (Words::default(), scalars));
        self.batch_launch(Default::default(), inputs)
    }

    fn batch_launch<'s>(
        &'s self,
        own: [Words<'s>; 3],
        inputs: impl IntoIterator<Item = (Words<'s>, u32)>,
    ) -> Launch<'s> {
        let mut launch = Launch::new(Shape::Batch, &own);
        for (words, each) in inputs {
            launch.shapes.push(Shape::Array(each));
            launch.words.push(words);
        }
        self.describe(&mut launch);
        launch
    }
}
