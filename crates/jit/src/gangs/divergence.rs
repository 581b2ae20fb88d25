//! Divergence analysis: which values differ between gangs, and which labels they reach apart.

use crate::machine::{Action, Code, Var};

pub(super) struct Divergence {
    vars: Vec<bool>,
    /// Whether each instruction must run for each gang.
    pub instructions: Vec<bool>,
    /// Whether gangs may have to wait at each label for the rest.
    pub labels: Vec<bool>,
    /// For each label, the first position at which a gang may be waiting there.
    pub opens_at: Vec<u32>,
}

impl Divergence {
    pub(super) fn new(code: &Code) -> Self {
        let mut search = Search {
            code,
            uses: Uses::new(code),
            found: Self {
                vars: vec![false; code.vars.len()],
                instructions: vec![false; code.instructions.len()],
                labels: vec![false; code.labels.len()],
                opens_at: openings(code),
            },
            pending_vars: Vec::new(),
            pending_labels: Vec::new(),
        };
        for (position, instruction) in code.instructions.iter().enumerate() {
            if let Action::GangIndex | Action::Atomic(_) | Action::ScatterUpdate(_) =
                instruction.action
            {
                search.mark_instruction(position);
            }
        }
        search.propagate();
        search.found
    }

    #[inline]
    pub(super) fn varies(&self, var: Var) -> bool {
        self.vars[var.index()]
    }
}

/// A gang that leaves a loop waits through all of its later iterations.
fn openings(code: &Code) -> Vec<u32> {
    let mut opens_at: Vec<u32> = code.labels.iter().map(|label| label.position).collect();
    let mut loops: Vec<(u32, u32)> = Vec::new();
    for (position, instruction) in (0..).zip(&code.instructions) {
        while loops.pop_if(|(_, end)| *end < position).is_some() {}
        if instruction.action == Action::Label {
            let end = code.labels[instruction.imm as usize].loop_end;
            loops.extend(end.map(|end| (position, end)));
        } else if let Some(edge) = code.edge_of(instruction) {
            let label = edge.label as usize;
            let left = loops.iter().rev();
            let left = left.take_while(|(_, end)| *end < code.labels[label].position);
            opens_at[label] = opens_at[label].min(left.last().map_or(position, |outer| outer.0));
        }
    }
    opens_at
}

#[derive(Clone, Copy)]
enum Use {
    Operand { position: u32 },
    Argument { param: Var },
}

/// A linked list of the uses of each value.
struct Uses {
    first: Vec<u32>,
    links: Vec<(Use, u32)>,
}

impl Uses {
    fn new(code: &Code) -> Self {
        let mut first = vec![u32::MAX; code.vars.len()];
        let mut links = Vec::with_capacity(2 * code.instructions.len());
        let mut add = |var: Var, used: Use| {
            let next = std::mem::replace(&mut first[var.index()], links.len() as u32);
            links.push((used, next));
        };
        for (position, instruction) in (0..).zip(&code.instructions) {
            if instruction.action != Action::OneLane {
                (instruction.operands().iter())
                    .for_each(|&var| add(var, Use::Operand { position }));
            }
        }
        for (arg, param) in code.edges.iter().flat_map(|edge| code.flows(edge)) {
            add(arg, Use::Argument { param });
        }
        Self { first, links }
    }
}

struct Search<'a> {
    code: &'a Code,
    uses: Uses,
    found: Divergence,
    pending_vars: Vec<Var>,
    pending_labels: Vec<u32>,
}

impl Search<'_> {
    fn mark_var(&mut self, var: Var) {
        if var != Var::NONE && !std::mem::replace(&mut self.found.vars[var.index()], true) {
            self.pending_vars.push(var);
        }
    }

    fn mark_label(&mut self, label: u32) {
        if !std::mem::replace(&mut self.found.labels[label as usize], true) {
            self.pending_labels.push(label);
        }
    }

    fn mark_instruction(&mut self, position: usize) {
        let instruction = &self.code.instructions[position];
        self.found.instructions[position] = true;
        match self.code.edge_of(instruction) {
            Some(edge) => self.mark_label(edge.label),
            None => self.mark_var(instruction.result),
        }
    }

    fn propagate(&mut self) {
        loop {
            if let Some(var) = self.pending_vars.pop() {
                let mut link = self.uses.first[var.index()];
                while let Some(&(used, next)) = self.uses.links.get(link as usize) {
                    match used {
                        Use::Operand { position } => self.mark_instruction(position as usize),
                        Use::Argument { param } => self.mark_var(param),
                    }
                    link = next;
                }
            } else if let Some(label) = self.pending_labels.pop() {
                self.propagate_from_label(label as usize);
            } else {
                return;
            }
        }
    }

    /// An edge that passes over waiting gangs cannot be a real jump, so its own label diverges too.
    fn propagate_from_label(&mut self, index: usize) {
        let (code, opens_at) = (self.code, self.found.opens_at[index]);
        let label = &code.labels[index];
        label.params.iter().for_each(|&param| self.mark_var(param));
        let first = code.edges.partition_point(|edge| edge.position < opens_at);
        let inside = code.edges[first..].iter();
        for edge in inside.take_while(|edge| edge.position < label.position) {
            if code.labels[edge.label as usize].position > label.position {
                self.mark_label(edge.label);
            }
        }
    }
}
