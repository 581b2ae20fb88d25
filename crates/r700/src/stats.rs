//! A program's static figures, counted and printed as Mesa's sb does, and its weighted ones.

use std::fmt;

use shadelane_gpu::report::{self, Better, Charge};
use shadelane_gpu::{Paths, Step};

use crate::isa::{Control, ControlKind, ControlOp, Program};
use crate::{Compiled, Shader};

/// The size of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub words: u32,
    pub registers: u32,
    pub stack: u32,
    pub groups: u32,
    pub alu_clauses: u32,
    pub alu: u32,
    pub fetches: u32,
    pub fetch_clauses: u32,
    /// The control-flow instructions that start no clause.
    pub control: u32,
}

impl Stats {
    /// Each figure, with its name in JSON and its label in a log.
    pub fn figures(&self) -> [(&'static str, &'static str, u32); 9] {
        [
            ("dw", "dw:", self.words),
            ("gpr", "gpr:", self.registers),
            ("stack", "stk:", self.stack),
            ("alu_groups", "alu groups:", self.groups),
            ("alu_clauses", "alu clauses: ", self.alu_clauses),
            ("alu", "alu:", self.alu),
            ("fetch", "fetch:", self.fetches),
            ("fetch_clauses", "fetch clauses:", self.fetch_clauses),
            ("cf", "cf:", self.control),
        ]
    }

    /// The change from `before` in whole percent, laid out like the figures themselves.
    pub fn difference(&self, before: &Stats) -> String {
        let pairs = self.figures().into_iter().zip(before.figures());
        let changes =
            pairs.map(
                |((_, label, new), (.., old))| match (i64::from(old), i64::from(new)) {
                    (0, 0) => format!("{label}0%"),
                    (0, _) => format!("{label}N/A"),
                    (old, new) => format!("{label}{}%", (new - old) * 100 / old),
                },
            );
        changes.collect::<Vec<_>>().join(", ")
    }

    /// The figures for a cost report. The scheduler trades the lesser ones for the main ones, so
    /// only a rise in those is a regression.
    pub fn report(&self) -> report::Program {
        let add = |program: report::Program, (name, _, value)| match name {
            "alu_groups" | "gpr" | "fetch" | "stack" => program.with(name, value, Better::Lower),
            _ => program.with(name, value, Better::Neither),
        };
        self.figures().into_iter().fold(Default::default(), add)
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = self.figures().map(|(_, label, n)| format!("{label}{n}"));
        f.write_str(&figures.join(", "))
    }
}

impl Program {
    pub fn stats(&self) -> Stats {
        let mut stats = Stats {
            words: self.words,
            registers: self.registers(),
            stack: self.stack(),
            ..Stats::default()
        };
        for control in &self.controls {
            match control.op.kind() {
                ControlKind::Alu => stats.alu_clauses += 1,
                ControlKind::Fetch => stats.fetch_clauses += 1,
                _ => stats.control += 1,
            }
            stats.fetches += control.fetches.len() as u32;
            for group in &control.groups {
                stats.groups += 1;
                stats.alu += group.instructions.len() as u32;
            }
        }
        stats
    }
}

impl Compiled {
    /// The static figures, and those that count each loop's code as often as it runs.
    pub fn report(&self) -> report::Program {
        let controls = || self.program.controls.iter().zip(&self.runs);
        let weighted = |count: fn(&Control) -> usize| {
            controls()
                .map(|(control, runs)| count(control) as f64 * runs.most)
                .sum::<f64>()
        };
        (self.program.stats().report())
            .with("loops", self.loops.len() as u32, Better::Neither)
            .with(
                "weighted_alu_groups",
                weighted(|own| own.groups.len()),
                Better::Lower,
            )
            .with(
                "weighted_fetch",
                weighted(|own| own.fetches.len()),
                Better::Lower,
            )
            .with_paths(
                ["shortest_path_alu_groups", "longest_path_alu_groups"],
                self.paths()
                    .extremes(|at| self.program.controls[at].groups.len() as f64),
            )
            .with_unknown_loops(&self.loops)
    }

    /// The ways that a group of threads can go if they all agree.
    fn paths(&self) -> Paths {
        let controls = &self.program.controls;
        let is_else = |at: usize| {
            controls
                .get(at)
                .is_some_and(|own| own.op == ControlOp::Else)
        };
        let step = |(at, (control, &runs)): (usize, (&Control, _))| {
            let target = control.address as usize;
            let successors = match control.op {
                _ if control.end_of_program => Vec::new(),
                ControlOp::Jump => vec![at + 1, target + usize::from(is_else(target))],
                ControlOp::Else | ControlOp::LoopEnd => vec![target],
                ControlOp::LoopBreak => vec![at + 1, target + 1],
                ControlOp::LoopContinue => vec![at + 1, target],
                _ => vec![at + 1],
            };
            Step { successors, runs }
        };
        Paths::new(
            controls
                .iter()
                .zip(&self.runs)
                .enumerate()
                .map(step)
                .collect(),
        )
    }

    /// The weighted cost of each instruction. The instructions of a group share it equally.
    pub fn charges(&self) -> Vec<Charge> {
        let mut charges = Vec::new();
        for (control, runs) in self.program.controls.iter().zip(&self.runs) {
            let mut charge = |span, unit, once: f64| {
                charges.push(Charge {
                    span,
                    unit,
                    amount: once * runs.most,
                })
            };
            for group in &control.groups {
                for alu in &group.instructions {
                    charge(
                        alu.span,
                        "groups",
                        (group.instructions.len() as f64).recip(),
                    );
                    charge(alu.span, "alu", 1.0);
                }
            }
            for fetch in &control.fetches {
                charge(fetch.span, "fetch", 1.0);
            }
        }
        charges
    }
}

impl Shader {
    /// The program's figures, with the registers and stack that its log declares.
    pub fn stats(&self) -> Stats {
        let counted = self.program.stats();
        Stats {
            registers: self.header.registers.unwrap_or(counted.registers),
            stack: self.header.stack.unwrap_or(counted.stack),
            ..counted
        }
    }
}
