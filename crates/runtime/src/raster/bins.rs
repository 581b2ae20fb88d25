//! Sorts the runs of triangles by the tiles that they touch.

use std::ops::Range;

use super::chunk::Chunk;
use crate::Rect;
use crate::kernel::fragment::TILE;

/// A [run](super::chunk::Run) in one row of tiles.
#[derive(Clone, Default)]
pub struct Binned {
    /// The first and the last.
    columns: [u8; 2],
    pub chunk: u16,
    pub triangles: Range<u16>,
    pub leader: u32,
}

/// For each row of tiles, the runs that touch it.
#[derive(Default)]
pub struct Bins(Vec<Vec<Binned>>);

impl Bins {
    pub fn fill(&mut self, chunks: &[Chunk], area: Rect) {
        self.0.iter_mut().for_each(Vec::clear);
        let rows = (area.y + area.height).div_ceil(TILE[1]) as usize;
        self.0.resize_with(rows.max(self.0.len()), Vec::new);
        for (chunk, own) in (0..).zip(chunks) {
            for run in &own.runs {
                let [left, top, right, bottom] = run.tiles;
                for band in &mut self.0[top.into()..=bottom.into()] {
                    band.push(Binned {
                        columns: [left as u8, right as u8],
                        chunk,
                        triangles: run.triangles.clone(),
                        leader: run.leader,
                    });
                }
            }
        }
    }

    /// The runs that touch one tile, in order. They are put in `room`.
    pub fn of_tile<'r>(&self, [column, row]: [u32; 2], room: &'r mut Vec<Binned>) -> &'r [Binned] {
        let (band, column, mut count) = (&self.0[row as usize], column as u8, 0);
        room.resize(band.len().max(room.len()), Binned::default());
        // With no branch, since triangles that are strewn about would mispredict it.
        for run in band {
            room[count] = run.clone();
            count += usize::from((run.columns[0] <= column) & (column <= run.columns[1]));
        }
        &room[..count]
    }
}
