//! Directions to cube faces, and back.

use shadelane_ir::Value;

use super::code::Code;

/// The face that a direction points at.
pub struct Face<'c> {
    code: &'c Code,
    is_x: Value,
    is_y: Value,
    is_negative: Value,
}

impl<'c> Face<'c> {
    pub fn of(code: &'c Code, [x, y, z]: [Value; 3]) -> Self {
        let c = code;
        let [along_x, along_y, along_z] = [x, y, z].map(|value| c.fabs(value));
        let beats_z = c.flt(along_z, c.fmax(along_x, along_y));
        let is_x = c.both(beats_z, c.flt(along_y, along_x));
        let is_y = c.both(beats_z, c.not(is_x));
        Self {
            code,
            is_x,
            is_y,
            is_negative: c.flt(c.select(is_x, x, c.select(is_y, y, z)), 0.0),
        }
    }

    /// The face's layer, from 0 to 5.
    pub fn number(&self) -> Value {
        let c = self.code;
        let pair = c.select(self.is_x, 0, c.select(self.is_y, 2, 4));
        c.iadd(pair, c.select(self.is_negative, 1, 0))
    }

    fn signed(&self, value: Value) -> Value {
        let c = self.code;
        c.select(self.is_negative, c.fneg(value), value)
    }

    /// A vector's parts along the face's s and t, and towards the face.
    pub fn to_local(&self, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let c = self.code;
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|value| self.signed(value));
        [
            c.select(
                self.is_x,
                c.fneg(signed_z),
                c.select(self.is_y, x, signed_x),
            ),
            c.select(self.is_y, signed_z, c.fneg(y)),
            c.select(self.is_x, signed_x, c.select(self.is_y, signed_y, signed_z)),
        ]
    }

    /// The direction to the point of the face's plane at `s` and `t`, which span -1 to 1.
    pub fn direction(&self, [s, t]: [Value; 2]) -> [Value; 3] {
        let c = self.code;
        let [signed_s, signed_t, out] = [s, t, c.constant(1.0)].map(|value| self.signed(value));
        [
            c.select(self.is_x, out, c.select(self.is_y, s, signed_s)),
            c.select(self.is_y, out, c.fneg(t)),
            c.select(
                self.is_x,
                c.fneg(signed_s),
                c.select(self.is_y, signed_t, out),
            ),
        ]
    }

    /// Where a direction meets the face, from 0 to 1.
    pub fn project(&self, direction: [Value; 3]) -> [Value; 2] {
        let c = self.code;
        let [s, t, depth] = self.to_local(direction);
        let scale = c.fdiv(0.5, depth);
        [s, t].map(|part| c.fma(part, scale, 0.5))
    }

    /// How [`Face::project`] changes as the direction changes by `step`.
    pub fn project_step(&self, direction: [Value; 3], step: [Value; 3]) -> [Value; 2] {
        let c = self.code;
        let [s, t, depth] = self.to_local(direction);
        let [step_s, step_t, step_depth] = self.to_local(step);
        let (scale, shrink) = (c.fdiv(0.5, depth), c.fneg(c.fdiv(step_depth, depth)));
        [(s, step_s), (t, step_t)].map(|(part, step)| c.fmul(c.fma(part, shrink, step), scale))
    }
}
