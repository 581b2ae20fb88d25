//! Chooses how invocations are laid out in lanes, and how many vectors step together.

use shadelane_ir::{Input, Module, Op};

use crate::profile::Profile;

/// What lowering needs to know of a back end.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The lanes in a vector: a power of two, and at least 4.
    pub width: u32,
    /// The most vectors to step together: a power of two.
    pub max_vectors: u32,
    pub registers: u32,
    /// Whether a vector is one of the CPU's registers, so that permutes and prefetches pay.
    pub permutes: bool,
    /// Whether it has instructions for `Scale`, `Exponent` and `Mantissa`.
    pub has_exponent_ops: bool,
    /// The composite ops that it runs whole, and that are not expanded.
    pub whole_ops: &'static [Op],
}

/// The invocations that one pass through a lowered kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The lanes in a vector.
    pub width: u32,
    /// The vectors that step together.
    pub vectors: u32,
    /// A vector's lanes are rows of this many invocations.
    pub(crate) columns: u32,
    /// The vectors that step together are rows of this many.
    pub(crate) across: u32,
    /// The vectors of a work group, if it must run as a whole. Otherwise `vectors`.
    pub(crate) group_vectors: u32,
    /// The size of a work group, if it must run as a whole.
    pub(crate) group: Option<[u32; 3]>,
    pub(crate) quads: bool,
    pub(crate) permutes: bool,
    /// Whether jobs are likely to be more than a row high.
    pub(crate) is_planar: bool,
    pub(crate) has_exponent_ops: bool,
    pub(crate) whole_ops: &'static [Op],
}

impl Shape {
    pub(crate) fn choose(kernel: &Module, profile: &Profile, machine: &Machine) -> Self {
        let vectors = profile.best_vectors(machine);
        let shape = Self {
            width: machine.width,
            vectors,
            columns: machine.width,
            across: vectors,
            group_vectors: vectors,
            group: None,
            quads: kernel.needs_quads(),
            permutes: machine.permutes,
            is_planar: is_two_dimensional(kernel),
            has_exponent_ops: machine.has_exponent_ops,
            whole_ops: machine.whole_ops,
        };
        if kernel.needs_groups() {
            return shape.for_groups(kernel.local_size());
        }
        if shape.is_planar && profile.favours_tiles() {
            shape.tiled(larger_root(shape.width))
        } else if shape.quads {
            shape.tiled(shape.width / 2)
        } else {
            shape
        }
    }

    /// Makes the whole step as nearly square as vectors of this many columns allow.
    fn tiled(self, columns: u32) -> Self {
        let across = larger_root(self.width * self.vectors) / columns;
        Self {
            columns,
            across: across.clamp(1, self.vectors),
            ..self
        }
    }

    fn for_groups(self, size: [u32; 3]) -> Self {
        let needed = size.iter().product::<u32>().div_ceil(self.width);
        let mut vectors = self.vectors;
        while needed.next_multiple_of(vectors) > needed + needed / 4 {
            vectors /= 2;
        }
        let rows_fit =
            self.width.is_multiple_of(size[0]) && size[1].is_multiple_of(self.width / size[0]);
        Self {
            vectors,
            columns: if rows_fit { size[0] } else { self.width },
            across: vectors,
            group_vectors: needed.next_multiple_of(vectors),
            group: Some(size),
            ..self
        }
    }

    /// The rows of invocations in a vector.
    pub(crate) fn rows(&self) -> u32 {
        self.width / self.columns
    }

    /// The vector and the lane that are in the middle of a step.
    pub(crate) fn middle(&self) -> [u32; 2] {
        let [x, y] = self.grain().map(|side| side / 2);
        [
            y / self.rows() * self.across + x / self.columns,
            y % self.rows() * self.columns + x % self.columns,
        ]
    }

    pub(crate) fn group_lanes(&self) -> u32 {
        self.group_vectors * self.width
    }

    /// The width and height of the invocations that run together.
    pub fn grain(&self) -> [u32; 2] {
        match self.group {
            Some([width, height, _]) => [width, height],
            None => [
                self.columns * self.across,
                self.rows() * self.vectors / self.across,
            ],
        }
    }
}

/// The square root of a power of two, rounded up to one.
fn larger_root(area: u32) -> u32 {
    1 << area.ilog2().div_ceil(2)
}

/// Whether jobs are likely to be more than a row high.
pub(crate) fn is_two_dimensional(kernel: &Module) -> bool {
    match kernel.local_size() {
        [1, 1, _] => {
            let uses = kernel.entry().use_counts();
            let mut params = kernel.entry().params.iter().zip(&kernel.inputs);
            params.any(|(&param, &input)| input == Input::GlobalId(1) && uses[param] > 0)
        }
        [_, height, _] => height >= 4,
    }
}
