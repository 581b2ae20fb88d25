//! Moves each pure instruction into the one branch that needs it, but never into a loop.

use shadelane_ir::{Function, Inst, Node, Region, Table, Value};

const UNUSED: u32 = u32::MAX;

/// Sinks pure instructions. The function must have no dead code.
pub fn sink(function: &mut Function) {
    let mut sinker = Sinker {
        insts: &function.insts,
        regions: Vec::new(),
        needed_in: Table::filled(UNUSED, function.insts.len()),
    };
    sinker.lift(&mut function.body, 0, false);
    sinker.drop_into(&mut function.body, &mut 0);
}

struct Place {
    parent: u32,
    is_loop: bool,
    /// What moves to the region's start, last first.
    incoming: Vec<Value>,
}

struct Sinker<'a> {
    insts: &'a Table<Value, Inst>,
    /// Numbered as they are met going backwards, so a region comes before those inside it.
    regions: Vec<Place>,
    /// The innermost region that holds every use so far.
    needed_in: Table<Value, u32>,
}

impl Sinker<'_> {
    fn read(&mut self, values: &[Value], region: u32) {
        for &value in values {
            let (mut a, mut b) = (self.needed_in[value], region);
            while a != b && a != UNUSED {
                (a, b) = (self.regions[a.max(b) as usize].parent, a.min(b));
            }
            self.needed_in[value] = b;
        }
    }

    /// The innermost region that may hold `value`, which is now in `here`.
    fn destination(&self, value: Value, here: u32) -> u32 {
        let (mut best, mut region) = (self.needed_in[value], self.needed_in[value]);
        if region == UNUSED || !self.insts[value].op.is_pure() {
            return here;
        }
        while region != here {
            let place = &self.regions[region as usize];
            region = place.parent;
            best = if place.is_loop { region } else { best };
        }
        best
    }

    /// Takes out the instructions that will move.
    fn lift(&mut self, region: &mut Region, parent: u32, is_loop: bool) {
        let here = self.regions.len() as u32;
        self.regions.push(Place {
            parent,
            is_loop,
            incoming: Vec::new(),
        });
        self.read(region.exit.args(), here);
        region.nodes.reverse();
        region.nodes.retain_mut(|node| {
            let mut destination = here;
            if let Node::Inst(value) = *node {
                destination = self.destination(value, here);
                if destination != here {
                    self.regions[destination as usize].incoming.push(value);
                }
            } else {
                let is_loop = matches!(node, Node::Loop(_));
                node.regions_mut()
                    .for_each(|inner| self.lift(inner, here, is_loop));
            }
            self.read(node.args(self.insts), destination);
            destination == here
        });
    }

    /// Puts them in their new places. Each region's nodes are still last first.
    fn drop_into(&mut self, region: &mut Region, next: &mut usize) {
        let incoming = std::mem::take(&mut self.regions[*next].incoming);
        *next += 1;
        for node in region
            .nodes
            .iter_mut()
            .filter(|n| !matches!(n, Node::Inst(_)))
        {
            node.regions_mut()
                .for_each(|inner| self.drop_into(inner, next));
        }
        region.nodes.extend(incoming.into_iter().map(Node::Inst));
        region.nodes.reverse();
    }
}
