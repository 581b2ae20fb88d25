//! The tests and blending that a test's commands turn on, and the window's depths.

use std::sync::atomic::Ordering::Relaxed;

use super::Step;
use super::command::Capability;
use crate::raster::{BlendOp, Equation, Factor, State, Term, Topology};
use crate::{Buffer, Compare};

const DEPTH_TOLERANCE: f32 = 0.01;

pub struct FixedFunction {
    enabled: Vec<Capability>,
    pub compare: Compare,
    pub factors: [Factor; 2],
    pub clear_depth: f32,
    size: [u32; 2],
    /// Made when the depth test is first turned on. Until then, all are `cleared_to`.
    depths: Option<Buffer<'static>>,
    cleared_to: f32,
}

impl FixedFunction {
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            enabled: Vec::new(),
            compare: Compare::Less,
            factors: [Factor::OneMinus(Term::Zero), Factor::Of(Term::Zero)],
            clear_depth: 1.0,
            size,
            depths: None,
            cleared_to: 1.0,
        }
    }

    pub fn enable(&mut self, capability: Capability, is_on: bool) {
        self.enabled.retain(|&own| own != capability);
        self.enabled.extend(is_on.then_some(capability));
        if capability == Capability::DepthTest && self.depths.is_none() {
            let area = (self.size[0] * self.size[1]) as usize;
            self.depths = Some(Buffer::owned_writable(&vec![self.cleared_to; area]));
        }
    }

    pub fn depths(&self) -> Option<&Buffer<'static>> {
        self.depths.as_ref()
    }

    pub fn clear(&mut self) {
        self.cleared_to = self.clear_depth.clamp(0.0, 1.0).abs();
        for word in self.depths.iter().flat_map(Buffer::atomics).flatten() {
            word.store(self.cleared_to.to_bits(), Relaxed);
        }
    }

    pub fn probe(&self, [x, y]: [u32; 2], expected: f32) -> Step {
        let [width, height] = self.size;
        if x >= width || y >= height {
            return Err(format!("the probe is outside the {width}x{height} window").into());
        }
        let stored = self.depths.as_ref().and_then(Buffer::atomics);
        let got = stored.map_or(self.cleared_to, |all| {
            f32::from_bits(all[(y * width + x) as usize].load(Relaxed))
        });
        match (got - expected).abs() <= DEPTH_TOLERANCE {
            true => Ok(()),
            false => Err(
                format!("at ({x}, {y}): expected a depth of {expected:.3}, got {got:.3}").into(),
            ),
        }
    }

    pub fn state(&self, topology: Topology, size: [u32; 2]) -> State {
        let (is_on, [source, destination]) = (|own| self.enabled.contains(&own), self.factors);
        let mut state = State {
            topology,
            culls: [false, is_on(Capability::CullFace)],
            depth_test: is_on(Capability::DepthTest).then_some(self.compare),
            writes_depth: true,
            ..State::opengl(size)
        };
        state.writes[0].blend = is_on(Capability::Blend).then_some(
            [Equation {
                source,
                destination,
                op: BlendOp::Add,
            }; 2],
        );
        state
    }
}
