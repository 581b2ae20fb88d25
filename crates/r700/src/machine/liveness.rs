//! Which registers hold a value at the edges of each block, for a thread that runs it.

use super::{Code, End, Reg};

/// The live registers of each block.
pub(crate) struct Liveness {
    pub live_in: Vec<Vec<Reg>>,
    pub live_out: Vec<Vec<Reg>>,
}

/// The blocks that a thread may run just before each block.
fn predecessors(code: &Code) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); code.blocks.len()];
    // For each open branch, the block that skips to its next part; for each loop, its breaks.
    let (mut skipping, mut loops) = (Vec::new(), Vec::<(usize, Vec<usize>)>::new());
    for (index, block) in code.blocks.iter().enumerate() {
        let entering = match block.end {
            End::If => {
                skipping.push(index);
                vec![index]
            }
            End::Else => {
                let test = skipping.pop();
                skipping.push(index);
                test.into_iter().collect()
            }
            End::Join => skipping.pop().into_iter().chain([index]).collect(),
            End::Loop => {
                loops.push((index + 1, Vec::new()));
                vec![index]
            }
            End::Break => {
                loops.last_mut().expect("a loop is open").1.push(index);
                Vec::new()
            }
            End::Repeat => {
                let (header, breaks) = loops.pop().expect("a loop is open");
                predecessors[header].push(index);
                breaks
            }
            End::Program => break,
        };
        predecessors[index + 1] = entering;
    }
    predecessors
}

impl Liveness {
    pub fn new(code: &Code) -> Self {
        Self::within(code, usize::MAX).expect("there is no limit")
    }

    /// Walks back from each use to its definitions. Gives up once blocks have `most` live in all.
    ///
    /// A flag can guard both a definition and its use, which leaves a path on paper from the start
    /// to the use. So the walk also stops at the first definition: nothing is live before that.
    pub fn within(code: &Code, mut most: usize) -> Option<Self> {
        let (blocks, regs) = (code.blocks.len(), code.pins.len());
        let mut writers: Vec<Vec<usize>> = vec![Vec::new(); regs];
        let mut readers: Vec<Vec<usize>> = vec![Vec::new(); regs];
        for (index, block) in code.blocks.iter().enumerate() {
            for inst in &block.insts {
                for reg in inst
                    .reads()
                    .filter(|&reg| writers[reg].last() != Some(&index))
                {
                    readers[reg].push(index);
                }
                inst.writes().for_each(|reg| writers[reg].push(index));
            }
        }
        let predecessors = predecessors(code);
        let (mut live_in, mut live_out) = (vec![Vec::new(); blocks], vec![Vec::new(); blocks]);
        for (reg, (mut pending, writers)) in readers.into_iter().zip(writers).enumerate() {
            let is_input = code.pins[reg].register.is_some();
            let first = writers
                .first()
                .filter(|_| !is_input)
                .map_or(0, |&first| first);
            while let Some(block) = pending.pop() {
                if live_in[block].last() == Some(&reg) {
                    continue;
                }
                live_in[block].push(reg);
                most = most.checked_sub(1)?;
                for &before in predecessors[block]
                    .iter()
                    .filter(|&&before| before >= first)
                {
                    if live_out[before].last() != Some(&reg) {
                        live_out[before].push(reg);
                    }
                    if writers.binary_search(&before).is_err() {
                        pending.push(before);
                    }
                }
            }
        }
        Some(Self { live_in, live_out })
    }
}
