//! Tidies machine IR: dead code, empty blocks, and the jumps that the order of the blocks needs.

use shadelane_ir::Span;

use super::mir::{Action, Arg, Block, Code, Exit, Inst};
use crate::isa::{Flag, Opcode, Operation};

/// A longer block is cut up, which bounds what ordering and scheduling one can cost.
const MAX_BLOCK: usize = 1024;

pub fn remove_dead_code(code: &mut Code) {
    let insts: Vec<&Inst> = code.insts().collect();
    let mut writers = vec![Vec::new(); code.word_count()];
    for (index, inst) in insts.iter().enumerate() {
        for word in inst.defs() {
            writers[word.index()].push(index);
        }
    }
    let has_effect = |&at: &usize| insts[at].effect.writes != 0 || insts[at].opcode().is_branch();
    let mut pending: Vec<usize> = (0..insts.len()).filter(has_effect).collect();
    let mut is_needed = vec![false; insts.len()];
    while let Some(index) = pending.pop() {
        is_needed[index] = true;
        for word in insts[index].uses() {
            pending.append(&mut writers[word.index()]);
        }
    }
    let mut is_needed = is_needed.into_iter();
    for block in &mut code.blocks {
        block.insts.retain(|_| is_needed.next() == Some(true));
    }
}

/// Keeps the blocks of `order`, in that order. No other may be a successor of one of them.
pub fn reorder(code: &mut Code, order: &[usize]) {
    let mut places = vec![0; code.blocks.len()];
    for (place, &block) in order.iter().enumerate() {
        places[block] = place;
    }
    let moved = order.iter().map(|&block| {
        let block = std::mem::take(&mut code.blocks[block]);
        let exit = block.exit.map(|next| places[next]);
        Block { exit, ..block }
    });
    code.blocks = moved.collect();
}

/// For each block, how many edges lead to it from the start. The start counts as one.
fn entries(code: &Code) -> Vec<u32> {
    let mut counts = vec![0; code.blocks.len()];
    let mut pending = vec![0];
    while let Some(block) = pending.pop() {
        counts[block] += 1;
        if counts[block] == 1 {
            pending.extend(code.blocks[block].exit.successors());
        }
    }
    counts
}

fn drop_unreachable(code: &mut Code) {
    let counts = entries(code);
    let reachable = (0..counts.len()).filter(|&block| counts[block] > 0);
    reorder(code, &reachable.collect::<Vec<_>>());
}

/// Leads edges past empty blocks.
fn skip_empty_blocks(code: &mut Code) {
    // Only forward edges are followed all the way, so an empty loop stays one.
    let mut leads_to: Vec<usize> = (0..code.blocks.len()).collect();
    for (index, block) in code.blocks.iter().enumerate().rev() {
        if let (Exit::Goto(next), true) = (block.exit, block.insts.is_empty()) {
            leads_to[index] = leads_to[next];
        }
    }
    for block in &mut code.blocks {
        block.exit = match block.exit.map(|next| leads_to[next]) {
            Exit::Branch { taken, other } if taken == other => {
                block.insts.pop();
                Exit::Goto(taken)
            }
            exit => exit,
        };
    }
}

/// Removes empty and unreachable blocks, and joins those that always run together.
pub fn simplify(code: &mut Code) {
    skip_empty_blocks(code);
    let counts = entries(code);
    for index in (0..code.blocks.len()).filter(|&index| counts[index] > 0) {
        while let Exit::Goto(next) = code.blocks[index].exit
            && counts[next] == 1
            && next > index
        {
            let absorbed = std::mem::take(&mut code.blocks[next]);
            if absorbed.depth < code.blocks[index].depth {
                code.blocks[index].within = absorbed.within;
            }
            code.blocks[index].insts.extend(absorbed.insts);
            code.blocks[index].exit = absorbed.exit;
        }
    }
    drop_unreachable(code);
}

pub fn split_long_blocks(code: &mut Code) {
    let mut order = Vec::new();
    for index in 0..code.blocks.len() {
        order.push(index);
        if code.blocks[index].insts.len() <= MAX_BLOCK {
            continue;
        }
        let mut block = std::mem::take(&mut code.blocks[index]);
        let insts = std::mem::take(&mut block.insts);
        let mut last = index;
        for piece in insts.chunks(MAX_BLOCK) {
            code.blocks[last].exit = Exit::Goto(code.blocks.len());
            last = code.blocks.len();
            order.push(last);
            let insts = piece.to_vec();
            code.blocks.push(Block { insts, ..block });
        }
    }
    reorder(code, &order);
}

fn invert(branch: &mut Operation) {
    let opposites = [
        (Flag::Eq, Flag::Ne),
        (Flag::Lt, Flag::Ge),
        (Flag::Gt, Flag::Le),
    ];
    for (a, b) in opposites {
        if branch.has(a) || branch.has(b) {
            branch.flags = branch.flags.toggled(a).toggled(b);
        }
    }
}

/// Makes every block fall into the next, jump, or end the thread. One may then be empty, and
/// takes no room unless another falls into it at the end.
pub fn lay_out(code: &mut Code) {
    let is_end = |block: &Block| block.exit == Exit::End && block.insts.is_empty();
    let ends: Vec<bool> = code.blocks.iter().map(is_end).collect();
    let mut order = Vec::new();
    let mut jump_blocks = Vec::new();
    for (index, block) in code.blocks.iter_mut().enumerate() {
        order.push(index);
        let Exit::Branch { taken, other } = &mut block.exit else {
            continue;
        };
        let branch = &mut block.insts.last_mut().expect("a branch").action;
        if *taken == index + 1 || *other != index + 1 && ends[*other] {
            invert(&mut branch.operation);
            std::mem::swap(taken, other);
        }
        // Address 0 ends the thread.
        if ends[*taken] {
            branch.args[1] = Arg::Constant(0);
        }
        if *other != index + 1 {
            let between = ends.len() + jump_blocks.len();
            order.push(between);
            jump_blocks.push(Block {
                exit: Exit::Goto(std::mem::replace(other, between)),
                depth: block.depth,
                within: block.within,
                ..Block::default()
            });
        }
    }
    code.blocks.extend(jump_blocks);
    for block in &mut code.blocks {
        if matches!(block.exit, Exit::Goto(next) if ends.get(next) == Some(&true)) {
            block.exit = Exit::End;
        }
    }
    reorder(code, &order);
    drop_unreachable(code);
    for (index, block) in code.blocks.iter_mut().enumerate() {
        if matches!(block.exit, Exit::Goto(next) if next != index + 1) {
            let jump = Action::new(Operation::new(Opcode::Jump, &[]), &[Arg::Target], None);
            block.insts.push(Inst::new(jump, Span::default()));
        }
    }
}
