//! Decides what is in the registers at each label, and how each edge gets it there.

use super::moves::sequence;
use super::{Allocator, Location, Move, NO_REGISTER, Registers, members};
use crate::machine::{Action, Class, Code, LabelInfo, Place, Var};

/// Registers that a loop keeps back for operands that it must load.
const LOOP_MARGIN: [i32; 3] = [1, 0, 2];

pub(super) struct Joins {
    pub edge_moves: Vec<Vec<Move>>,
    pub params: Vec<Vec<Location>>,
    /// For each label not yet reached, its edges and the registers on each.
    waiting: Vec<Vec<(usize, Registers)>>,
    /// The registers at the start of each open loop.
    loop_starts: Vec<(usize, Registers)>,
    /// Scratch space: how often a loop reads each value.
    reads: Vec<u32>,
}

impl Joins {
    pub(super) fn new(code: &Code) -> Self {
        Self {
            edge_moves: vec![Vec::new(); code.edges.len()],
            params: vec![Vec::new(); code.labels.len()],
            waiting: vec![Vec::new(); code.labels.len()],
            loop_starts: Vec::new(),
            reads: vec![0; code.vars.len()],
        }
    }
}

impl Allocator<'_> {
    pub(super) fn held(&self, class: usize) -> impl Iterator<Item = Var> + use<> {
        let holders = self.holders[class];
        let registers = members(self.target.registers[class] & !self.free[class]);
        registers.map(move |register| holders[register as usize])
    }

    /// Takes an edge from the current instruction.
    pub(super) fn depart(&mut self, edge: usize) {
        let (label, args) = (
            self.code.edges[edge].label as usize,
            &self.code.edges[edge].args,
        );
        match self
            .joins
            .loop_starts
            .iter()
            .rfind(|(open, _)| *open == label)
        {
            Some(&(_, start)) => self.connect(edge, &self.holders.clone(), &start),
            None => self.joins.waiting[label].push((edge, self.holders)),
        }
        for (index, &arg) in args.iter().enumerate() {
            self.uses.next[arg.index()] = self.uses.following_edge[edge][index];
            if self.dies_here(arg) {
                self.release(arg);
            }
        }
    }

    /// Sets the registers for the label at the current instruction.
    pub(super) fn arrive(&mut self, index: usize) {
        let label = &self.code.labels[index];
        let edges = std::mem::take(&mut self.joins.waiting[index]);
        let is_main = |(edge, _): &&(usize, Registers)| label.main_edge == Some(*edge as u32);
        let main = edges.iter().find(is_main).or(edges.last());
        let before = main.map_or([[Var::NONE; 32]; 3], |(_, holders)| *holders);
        let args = main.map_or(&[][..], |(edge, _)| &self.code.edges[*edge].args);
        self.restore(&before);
        let residents = label
            .loop_end
            .map(|end| self.make_room_for_loop(label, end));

        // Parameters take over their arguments' registers first, and what is left after.
        for (&param, &arg) in label.params.iter().zip(args) {
            let class = self.class(param);
            let register = register_of(&before, class, arg);
            if let Some(register) = register.filter(|&r| self.free[class] >> r & 1 != 0) {
                self.hold(param, register);
            }
        }
        for &param in &label.params {
            let class = self.class(param);
            match (self.registers[param.index()], self.free[class]) {
                (NO_REGISTER, 0) => self.is_spilled[param.index()] = true,
                (NO_REGISTER, free) => self.hold(param, free.trailing_zeros() as u8),
                _ => {}
            }
        }
        for var in residents.unwrap_or_default() {
            let free = self.free[self.class(var)];
            self.resident_in[var.index()] = label.position;
            if self.registers[var.index()] == NO_REGISTER && free != 0 {
                self.hold(var, free.trailing_zeros() as u8);
            }
        }
        let place = |&param: &Var| match self.registers[param.index()] {
            NO_REGISTER => Location::Memory(param),
            register => Location::Register(register),
        };
        self.joins.params[index] = label.params.iter().map(place).collect();
        let after = self.holders;
        for (edge, holders) in &edges {
            self.connect(*edge, holders, &after);
        }
        if let Some(end) = label.loop_end {
            self.loops.push((self.position, end));
            let (code, position) = (self.code, self.position);
            let is_open = |(open, _): &(usize, _)| code.labels[*open].loop_end > Some(position);
            self.joins.loop_starts.retain(is_open);
            self.joins.loop_starts.push((index, after));
        }
        for &param in &label.params {
            self.resident_in[param.index()] = label.position;
            self.arrives_in[param.index()] = self.registers[param.index()];
            if self.dies_here(param) {
                self.release(param);
            }
        }
    }

    /// Goes back to the registers of an earlier point, less what has died since.
    fn restore(&mut self, holders: &Registers) {
        for (class, holders) in holders.iter().enumerate() {
            for register in members(self.target.registers[class]) {
                let (now, then) = (
                    self.holders[class][register as usize],
                    holders[register as usize],
                );
                if now != Var::NONE && (now != then || self.dies_here(now)) {
                    self.release(now);
                }
            }
            for register in members(self.free[class]) {
                let var = holders[register as usize];
                if var != Var::NONE && !self.dies_here(var) {
                    self.hold(var, register);
                }
            }
        }
    }

    /// How many registers of each class a loop can spare for values from outside it.
    fn spare_in_loop(&self, label: &LabelInfo, end: u32) -> [i32; 3] {
        let pressure = &self.uses.pressure[label.position as usize..=end as usize];
        let mut outside = pressure[0];
        for &param in label.params.iter().filter(|&&param| !self.dies_here(param)) {
            outside[self.class(param)] -= 1;
        }
        let peak = pressure.iter().fold([0; 3], |peak, live| {
            std::array::from_fn(|class| peak[class].max(live[class]))
        });
        std::array::from_fn(|class| {
            let all = self.target.registers[class].count_ones() as i32;
            all - (peak[class] - outside[class]) - LOOP_MARGIN[class]
        })
    }

    /// The values from outside that a loop should keep in registers, the most read first.
    fn residents(&mut self, label: &LabelInfo, end: u32) -> (Vec<Var>, [i32; 3]) {
        let mut spare = self.spare_in_loop(label, end);

        let mut read = Vec::new();
        let mut position = label.position + 1;
        while position <= end {
            let instruction = &self.code.instructions[position as usize];
            let is_scalar_constant = |var: Var| {
                let info = &self.code.vars[var.index()];
                info.class == Class::Scalar && matches!(info.fixed, Some(Place::Constant(_)))
            };
            for &var in instruction.operands() {
                let is_outside = self.ranges.start[var.index()] < label.position;
                if is_outside && spare[self.class(var)] > 0 && !is_scalar_constant(var) {
                    self.joins.reads[var.index()] += 1;
                    read.extend((self.joins.reads[var.index()] == 1).then_some(var));
                }
            }
            // An inner loop chooses for itself.
            let inner = (instruction.action == Action::Label).then_some(instruction.imm as usize);
            position = inner
                .and_then(|l| self.code.labels[l].loop_end)
                .unwrap_or(position)
                + 1;
        }
        read.sort_by_key(|var| std::cmp::Reverse(self.joins.reads[var.index()]));
        read.retain(|&var| {
            self.joins.reads[var.index()] = 0;
            let spare = &mut spare[self.code.vars[var.index()].class as usize];
            *spare -= 1;
            *spare >= 0
        });
        (read, spare)
    }

    /// Spills now what the loop would otherwise evict and reload on every iteration.
    /// Gives the values to keep.
    fn make_room_for_loop(&mut self, label: &LabelInfo, end: u32) -> Vec<Var> {
        let (residents, mut spare) = self.residents(label, end);
        for (class, spare) in spare.iter_mut().enumerate() {
            for var in self.held(class).filter(|var| !residents.contains(var)) {
                if *spare <= 0 || self.code.vars[var.index()].fixed.is_some() {
                    self.evict(var);
                } else {
                    *spare -= 1;
                }
            }
        }
        residents
    }

    /// Finds the moves that take an edge from the registers `from` to those of its label.
    fn connect(&mut self, edge: usize, from: &Registers, to: &Registers) {
        let (label, args) = (
            self.code.edges[edge].label as usize,
            &self.code.edges[edge].args,
        );
        let info = &self.code.labels[label];
        let source = |class, var| {
            register_of(from, class, var).map_or(Location::Memory(var), Location::Register)
        };
        let mut moves = Vec::new();
        for (class, kind) in Class::ALL.into_iter().enumerate() {
            for register in members(self.target.registers[class]) {
                let var = to[class][register as usize];
                if var != from[class][register as usize]
                    && var != Var::NONE
                    && self.ranges.start[var.index()] != info.position
                {
                    moves.push(Move {
                        class: kind,
                        to: Location::Register(register),
                        from: source(class, var),
                    });
                }
            }
        }
        for (&to, &arg) in self.joins.params[label].iter().zip(args) {
            let class = self.code.vars[arg.index()].class;
            let from = source(class as usize, arg);
            moves.extend((to != from).then_some(Move { class, to, from }));
        }
        self.joins.edge_moves[edge] = sequence(moves);
    }
}

fn register_of(holders: &Registers, class: usize, var: Var) -> Option<u8> {
    let register = holders[class].iter().position(|&held| held == var);
    register.map(|register| register as u8)
}
