//! What the page has set: the time, the uniforms, the date and the pointer.

use std::collections::BTreeMap;

use serde::Deserialize;
use shadelane::Moment;
use shadelane::interface::Pointer;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub time: f64,
    pub uniforms: BTreeMap<String, Vec<f64>>,
    /// At time 0.
    pub date: [f64; 4],
    pub mouse: Mouse,
}

/// Each place is a pixel, from the top left.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Mouse {
    hover: Option<[f64; 2]>,
    /// Where the last drag is or ended, and where it began.
    drag: Option<[[f64; 2]; 2]>,
    is_down: bool,
    /// Whether it went down since the last frame.
    is_pressed: bool,
}

/// A uniform that the view sets as its host would.
#[derive(Clone)]
pub struct Hosted {
    pub path: String,
    pub count: usize,
    /// `None` for the date.
    pub pointer: Option<Pointer>,
    pub is_y_up: bool,
}

impl Settings {
    pub fn moment(&self) -> Moment {
        Moment::at(self.time, Moment::USUAL_RATE)
    }
}

impl Hosted {
    pub fn values(&self, mouse: Mouse, date: [f64; 4], seconds: f64, size: [u32; 2]) -> Vec<f64> {
        let [width, height] = size.map(f64::from);
        let placed = |[x, y]: [f64; 2]| [x, if self.is_y_up { height - 1.0 - y } else { y }];
        // A shader tests these for being above 0, which must hold at the edge too.
        let signed = |place: f64, is_set: bool| {
            if is_set {
                place.max(f32::MIN_POSITIVE.into())
            } else {
                -place
            }
        };
        let [x, y] = mouse.hover.map_or([0.0; 2], placed);
        let all = match (self.pointer, mouse.drag.map(|ends| ends.map(placed))) {
            (None, _) => [date[0], date[1], date[2], date[3] + seconds],
            (Some(Pointer::Hover), _) => [x, y, 0.0, 0.0],
            (Some(Pointer::Share), _) => [x / width, y / height, 0.0, 0.0],
            (Some(Pointer::Drag), None) => [0.0; 4],
            (Some(Pointer::Drag), Some([[x, y], start])) => [
                x,
                y,
                signed(start[0], mouse.is_down),
                signed(start[1], mouse.is_pressed),
            ],
        };
        all[..self.count].to_vec()
    }
}

/// The pointer at each frame that a project with feedback has played, so that a replay paints the same.
#[derive(Default)]
pub struct History(BTreeMap<u32, Mouse>);

impl History {
    pub fn record(&mut self, frame: u32, mouse: Mouse) {
        self.0.split_off(&frame);
        if self.at(frame) != mouse {
            self.0.insert(frame, mouse);
        }
    }

    pub fn at(&self, frame: u32) -> Mouse {
        self.0
            .range(..=frame)
            .next_back()
            .map_or_else(Mouse::default, |own| *own.1)
    }
}
