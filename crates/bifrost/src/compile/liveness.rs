//! Where each word holds a value, for instructions and for tuples alike.
//!
//! The program is a line of *points*: one at the start of each block, and one after each step.

use std::ops::Range;

use smallvec::SmallVec;

use super::mir::{Code, Word};

/// Something that reads words and then writes words.
#[derive(Default)]
pub struct Step {
    pub uses: SmallVec<[Word; 8]>,
    pub defs: SmallVec<[Word; 4]>,
}

pub struct Liveness {
    /// For each word, in order. Each range starts at a write or at the start of a block.
    pub ranges: Vec<Vec<Range<u32>>>,
    /// For each block.
    pub live_out: Vec<Vec<Word>>,
    /// The first point of each block, and then the number of points.
    pub starts: Vec<u32>,
}

impl Liveness {
    pub fn of(code: &Code) -> Self {
        Self::new(code, &Self::steps(code))
    }

    /// Whether the blocks have at most so many live words in all. It takes no longer than that.
    pub fn is_within(code: &Code, most: usize) -> bool {
        live_out(code, &Self::steps(code), most).is_some()
    }

    fn steps(code: &Code) -> Vec<Vec<Step>> {
        let step = |inst: &super::mir::Inst| Step {
            uses: inst.uses().collect(),
            defs: inst.defs().collect(),
        };
        let blocks = code.blocks.iter();
        let steps = blocks.map(|block| block.insts.iter().map(step).collect());
        steps.collect()
    }

    /// `steps` stands for the instructions of each of `code`'s blocks.
    pub fn new(code: &Code, steps: &[Vec<Step>]) -> Self {
        let live_out = live_out(code, steps, usize::MAX).expect("there is no limit");
        let mut ranges = vec![Vec::new(); code.word_count()];
        let mut starts = vec![0];
        for steps in steps {
            starts.push(starts[starts.len() - 1] + steps.len() as u32 + 1);
        }
        // The end of the range that each word is in, or 0 outside any.
        let mut ends = vec![0; code.word_count()];
        for (block, steps) in steps.iter().enumerate().rev() {
            for word in live_out[block].iter() {
                ends[word.index()] = starts[block + 1];
            }
            for (index, step) in steps.iter().enumerate().rev() {
                let after = starts[block] + index as u32 + 1;
                for (at, word) in step.defs.iter().enumerate() {
                    if !step.defs[..at].contains(word) {
                        let end = std::mem::take(&mut ends[word.index()]);
                        ranges[word.index()].push(after..end.max(after + 1));
                    }
                }
                for word in &step.uses {
                    ends[word.index()] = ends[word.index()].max(after);
                }
            }
            for word in steps
                .iter()
                .flat_map(|step| &step.uses)
                .chain(&live_out[block])
            {
                if let end @ 1.. = std::mem::take(&mut ends[word.index()]) {
                    ranges[word.index()].push(starts[block]..end);
                }
            }
        }
        ranges.iter_mut().for_each(|ranges| ranges.reverse());
        Self {
            ranges,
            live_out,
            starts,
        }
    }

    pub fn points(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// The block of a point, and the step that it comes after, if any.
    pub fn locate(&self, point: u32) -> (usize, Option<usize>) {
        let block = self.starts.partition_point(|&start| start <= point) - 1;
        (
            block,
            ((point - self.starts[block]) as usize).checked_sub(1),
        )
    }

    /// How many words hold a value at each point.
    pub fn pressure(&self) -> Vec<u32> {
        let mut changes = vec![0i32; self.points() + 1];
        for range in self.ranges.iter().flatten() {
            changes[range.start as usize] += 1;
            changes[range.end as usize] -= 1;
        }
        let running = changes.iter().scan(0, |sum, change| {
            *sum += change;
            Some(*sum as u32)
        });
        running.collect()
    }

    pub fn peak(&self) -> u32 {
        self.pressure().into_iter().max().unwrap_or(0)
    }

    /// Whether a word is read before the program writes it.
    pub fn is_live_at_start(&self, word: Word) -> bool {
        self.ranges[word.index()]
            .first()
            .is_some_and(|range| range.start == 0)
    }
}

/// Follows each word back from where it is read, so the time is that of the answer's size.
fn live_out(code: &Code, steps: &[Vec<Step>], mut most: usize) -> Option<Vec<Vec<Word>>> {
    let mut predecessors = vec![Vec::new(); steps.len()];
    let mut read_in = vec![Vec::new(); code.word_count()];
    let mut written_in = vec![Vec::new(); code.word_count()];
    for (block, steps) in steps.iter().enumerate() {
        for successor in code.blocks[block].exit.successors() {
            predecessors[successor].push(block);
        }
        let note = |blocks: &mut Vec<usize>| {
            if blocks.last() != Some(&block) {
                blocks.push(block);
            }
        };
        for step in steps {
            let exposed = step
                .uses
                .iter()
                .filter(|w| written_in[w.index()].last() != Some(&block));
            exposed.for_each(|word| note(&mut read_in[word.index()]));
            step.defs
                .iter()
                .for_each(|word| note(&mut written_in[word.index()]));
        }
    }
    let mut live_out: Vec<Vec<Word>> = vec![Vec::new(); steps.len()];
    for (index, mut pending) in read_in.into_iter().enumerate() {
        let word = Word(index as u32);
        while let Some(block) = pending.pop() {
            for &before in &predecessors[block] {
                if live_out[before].last() != Some(&word) {
                    live_out[before].push(word);
                    most = most.checked_sub(1)?;
                    if written_in[index].binary_search(&before).is_err() {
                        pending.push(before);
                    }
                }
            }
        }
    }
    Some(live_out)
}
