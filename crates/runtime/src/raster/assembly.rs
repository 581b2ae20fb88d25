//! Cuts draws into pieces, and lists each piece's vertices and primitives.

use std::ops::Range;

use shadelane_ir::launch::Words;

use super::{Draw, Topology};

/// The most indices or vertices in a piece, over all its instances.
pub const PIECE: u32 = 3 * 1024;
/// Starting a piece is as much work as so many vertices.
const PIECE_COST: usize = 32;
/// The entries of the cache that lets a vertex be shaded once for all its primitives.
const CACHE: usize = 2048;

/// The primitives of a draw that end at some of its elements, for some of its instances.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    pub draw: usize,
    /// Counted from the draw's first.
    elements: Range<u32>,
    instances: Range<u32>,
    /// The element that starts the list, strip or fan which the first element is in.
    run_start: u32,
}

impl Piece {
    /// In vertices.
    pub fn work(&self) -> usize {
        self.elements.len() * self.instances.len() + PIECE_COST
    }
}

/// Reads the elements of a draw.
#[derive(Clone, Copy)]
struct Elements<'d> {
    words: Option<Words<'d>>,
    is_wide: bool,
    first: u32,
    base_vertex: u32,
    restart: Option<u32>,
}

impl<'d> Elements<'d> {
    fn of(draw: &'d Draw) -> Self {
        let indices = draw.indices.as_ref();
        let is_wide = indices.is_some_and(|own| own.is_wide);
        let all_ones = if is_wide { u32::MAX } else { u16::MAX.into() };
        Self {
            words: indices.map(|own| own.buffer.words()),
            is_wide,
            first: draw.elements[0],
            base_vertex: indices.map_or(0, |own| own.base_vertex.cast_unsigned()),
            restart: (draw.state.restarts && indices.is_some()).then_some(all_ones),
        }
    }

    #[inline]
    fn index(&self, element: u32) -> u32 {
        let place = self.first.wrapping_add(element);
        match self.words {
            None => place,
            Some(words) if self.is_wide => words.load(place),
            Some(words) => words.load(place / 2) >> (place % 2 * 16) & 0xffff,
        }
    }

    fn restarts_at(&self, element: u32) -> bool {
        self.restart
            .is_some_and(|restart| restart == self.index(element))
    }
}

/// The pieces of a draw, in the order that their primitives are drawn.
pub fn pieces(number: usize, draw: &Draw) -> impl Iterator<Item = Piece> {
    let (elements, count) = (Elements::of(draw), draw.elements[1]);
    let instances = if count == 0 { 0 } else { draw.instances[1] };
    let together = (PIECE / count.max(1)).max(1);
    (0..instances)
        .step_by(together as usize)
        .flat_map(move |first| {
            let mut run_start = 0;
            (0..count).step_by(PIECE as usize).map(move |start| {
                let piece = Piece {
                    draw: number,
                    elements: start..start.saturating_add(PIECE).min(count),
                    instances: first..first.saturating_add(together).min(instances),
                    run_start,
                };
                if elements.restart.is_some() {
                    let last = piece
                        .elements
                        .clone()
                        .rfind(|&element| elements.restarts_at(element));
                    run_start = last.map_or(run_start, |element| element + 1);
                }
                piece
            })
        })
}

/// What a piece is made of.
#[derive(Default)]
pub struct Assembly {
    /// A row of vertex indices and a row of instance indices, each of `row_len` words.
    pub indices: Vec<u32>,
    pub count: usize,
    pub row_len: usize,
    /// Places in those rows. A line repeats its last vertex, and a point its only one.
    pub primitives: Vec<[u16; 3]>,
    cache: Vec<u16>,
}

impl Assembly {
    pub fn assemble(&mut self, draw: &Draw, piece: &Piece) {
        self.indices.clear();
        self.primitives.clear();
        // What an earlier piece left there is harmless, since each entry is checked.
        self.cache.resize(CACHE, 0);
        self.list_one_instance(Elements::of(draw), draw.state.topology, piece);

        let (vertices, primitives) = (self.indices.len(), self.primitives.len());
        for later in 1..piece.instances.len() {
            self.indices.extend_from_within(..vertices);
            for index in 0..primitives {
                let moved = self.primitives[index].map(|place| place + (later * vertices) as u16);
                self.primitives.push(moved);
            }
        }
        self.count = self.indices.len();
        self.row_len = self.count.next_multiple_of(16);
        self.indices.resize(self.row_len, 0);
        for instance in piece.instances.clone() {
            let instance = instance.wrapping_add(draw.instances[0]);
            self.indices.extend(std::iter::repeat_n(instance, vertices));
        }
    }

    fn list_one_instance(&mut self, elements: Elements, topology: Topology, piece: &Piece) {
        let mut place = |element: u32| {
            let vertex = elements.index(element).wrapping_add(elements.base_vertex);
            let cached = &mut self.cache[vertex as usize % CACHE];
            if self.indices.get(usize::from(*cached)) != Some(&vertex) {
                *cached = self.indices.len() as u16;
                self.indices.push(vertex);
            }
            *cached
        };
        let mut run_start = piece.run_start;
        if topology == Topology::Triangles && elements.restart.is_none() {
            // By far the most common, and a piece starts with a whole triangle.
            let firsts = (piece.elements.start / 3..piece.elements.end / 3).map(|own| 3 * own);
            let triangles = firsts.map(|first| [place(first), place(first + 1), place(first + 2)]);
            return self.primitives.extend(triangles);
        }
        for last in piece.elements.clone() {
            if elements.restarts_at(last) {
                run_start = last + 1;
                continue;
            }
            let before = last - run_start;
            let [a, b, c] = match topology {
                Topology::Triangles if before % 3 == 2 => [last - 2, last - 1, last],
                Topology::TriangleStrip if before >= 2 => {
                    [last - 2, last - 1 + before % 2, last - before % 2]
                }
                Topology::TriangleFan if before >= 2 => [last - 1, last, run_start],
                Topology::Lines if before % 2 == 1 => [last - 1, last, last],
                Topology::LineStrip if before >= 1 => [last - 1, last, last],
                Topology::Points => [last; 3],
                _ => continue,
            };
            self.primitives.push([place(a), place(b), place(c)]);
        }
    }
}
