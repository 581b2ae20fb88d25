//! Runs a compute shader.

use shadelane_ir::Stage;
use shadelane_ir::launch::{Job, Words};

use crate::error::require;
use crate::instance::stage_name;
use crate::kernel::{Launch, Shape};
use crate::{Error, Instance, RunOptions};

/// The most invocations along one axis.
const MAX_INVOCATIONS: u64 = i32::MAX as u64;

impl Instance<'_> {
    /// Runs a compute shader on this many work groups in x, y and z.
    pub fn dispatch(&self, groups: [u32; 3], options: &RunOptions) -> Result<(), Error> {
        self.dispatch_from([0; 3], groups, options)
    }

    /// As [`Instance::dispatch`], with this id for the first work group.
    pub fn dispatch_from(
        &self,
        first: [u32; 3],
        groups: [u32; 3],
        options: &RunOptions,
    ) -> Result<(), Error> {
        let Stage::Compute { local_size } = self.stage() else {
            let stage = stage_name(self.stage());
            return Err(Error::Input(format!("{stage} cannot be dispatched")));
        };
        let size = [0, 1, 2].map(|axis| {
            (u64::from(first[axis]) + u64::from(groups[axis])) * u64::from(local_size[axis])
        });
        require!(
            size.iter().all(|&side| side <= MAX_INVOCATIONS),
            "a dispatch of {size:?} invocations is past the limit of {MAX_INVOCATIONS} on an axis"
        );
        let [x, y, z] = [0, 1, 2].map(|axis| first[axis] * local_size[axis]..size[axis] as u32);
        self.printing(|this| {
            let mut launch = this.dispatch_launch(&groups);
            let budget = options.budget();
            let kernel = self
                .program()
                .kernel(&mut launch, options.backend, &budget)?;
            kernel.run(&Job { x, y, z }, &launch.words, &budget)
        })
    }

    pub(super) fn dispatch_launch<'s>(&'s self, groups: &'s [u32; 3]) -> Launch<'s> {
        let mut launch = Launch::new(Shape::Dispatch, &[Words::ReadOnly(groups)]);
        self.describe(&mut launch);
        launch
    }
}
