//! Compares a picture with the one that was expected.

use std::fmt;

use shadelane_runtime::{Error, Format, Layout};

/// How two pictures differ. Differences are in levels, of which 255 span black to white.
///
/// ```
/// # use shadelane_media::Comparison;
/// # use shadelane_runtime::{Format, Layout};
///
/// let layout = Layout::new(Format::Rgba8, 2, 1);
/// let (actual, expected) = ([0xff00_0001, 0xff00_0900], [0xff00_0000; 2]);
/// let comparison = Comparison::new(&actual, &expected, layout, 1.0)?;
/// assert_eq!((comparison.different, comparison.largest, comparison.worst), (1, 9.0, [1, 0]));
/// # Ok::<(), shadelane_runtime::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    /// How many pixels have a channel that differs by more than the tolerance.
    pub different: u64,
    /// The largest difference of any channel. It is infinite if only one of two is NaN.
    pub largest: f32,
    /// The column and row of the first pixel with that difference.
    pub worst: [u32; 2],
    pictures: [&'a [u32]; 2],
    layout: Layout,
    tolerance: f32,
}

impl<'a> Comparison<'a> {
    /// Compares two pictures of one layout, with no gaps between rows. NaN equals NaN.
    pub fn new(
        actual: &'a [u32],
        expected: &'a [u32],
        layout: Layout,
        tolerance: f32,
    ) -> Result<Self, Error> {
        let words = layout.words()?;
        if layout.stride != layout.width || actual.len() != words || expected.len() != words {
            let rule = "pictures to compare must both fill their layout, with no gaps";
            return Err(Error::Input(rule.to_owned()));
        }
        if tolerance.is_nan() || tolerance < 0.0 {
            return Err(Error::Input("a tolerance must be 0 or more".to_owned()));
        }
        let mut comparison = Self {
            different: 0,
            largest: 0.0,
            worst: [0, 0],
            pictures: [actual, expected],
            layout,
            tolerance,
        };
        if actual == expected {
            return Ok(comparison);
        }
        for ((actual, expected), index) in comparison.pixels().zip(0..) {
            let distance = distance(layout.format, actual, expected);
            comparison.different += u64::from(distance > tolerance);
            if distance > comparison.largest {
                comparison.largest = distance;
                comparison.worst = [index % layout.width, index / layout.width];
            }
        }
        Ok(comparison)
    }

    /// An RGBA8 picture of the differences, over a dim grey copy of the expected one. They run from
    /// red, just past the tolerance, to yellow for the largest. Those within it are blue.
    pub fn picture(&self) -> impl Iterator<Item = u32> + 'a {
        let Self {
            largest, tolerance, ..
        } = *self;
        let format = self.layout.format;
        self.pixels().map(move |(actual, expected)| {
            let distance = distance(format, actual, expected);
            let color = if distance > tolerance {
                let share = (distance - tolerance) / (largest - tolerance);
                [1.0, share * share, 0.0, 1.0]
            } else if distance > 0.0 {
                [0.1, 0.3, 0.8, 1.0]
            } else {
                let [r, g, b, a] = format.decode(|word| expected[word as usize]);
                let grey = ((r + g + b) * a).clamp(0.0, 3.0) / 9.0;
                [grey, grey, grey, 1.0]
            };
            Format::Rgba8.encode(color)[0]
        })
    }

    fn pixels(&self) -> impl Iterator<Item = (&'a [u32], &'a [u32])> + use<'a> {
        let words = self.layout.format.words();
        let [actual, expected] = self.pictures.map(|picture| picture.chunks_exact(words));
        actual.zip(expected)
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.pixels().count();
        let (different, largest, [x, y]) = (self.different, self.largest, self.worst);
        write!(f, "{different} of {total} pixels differ")?;
        if self.tolerance > 0.0 {
            write!(f, " by more than {}", self.tolerance)?;
        }
        write!(f, "; the most is {largest} of 255 levels, at {x},{y}")
    }
}

/// The largest difference between the channels of two pixels.
#[inline]
fn distance(format: Format, a: &[u32], b: &[u32]) -> f32 {
    // Whole levels are subtracted as integers, so that a tolerance is met exactly.
    match format {
        Format::Rgba8 => {
            let channels = a[0].to_le_bytes().into_iter().zip(b[0].to_le_bytes());
            channels
                .fold(0, |most, (a, b)| a.abs_diff(b).max(most))
                .into()
        }
        Format::Rgba16 => {
            let halves = |p: &[u32]| [p[0], p[0] >> 16, p[1], p[1] >> 16].map(|half| half as u16);
            let channels = halves(a).into_iter().zip(halves(b));
            f32::from(channels.fold(0, |most, (a, b)| a.abs_diff(b).max(most))) / 257.0
        }
        Format::Rgba16Float | Format::Rgba32 | Format::R32 => {
            let [a, b] = [a, b].map(|pixel| format.decode(|word| pixel[word as usize]));
            let apart = |(a, b): (f32, f32)| match (a.is_nan(), b.is_nan()) {
                (false, false) if a != b => (a - b).abs() * 255.0,
                (true, false) | (false, true) => f32::INFINITY,
                _ => 0.0,
            };
            a.into_iter().zip(b).map(apart).fold(0.0, f32::max)
        }
    }
}
