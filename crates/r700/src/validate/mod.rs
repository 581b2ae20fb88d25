//! Checks a program against the chip's rules. It takes nothing on trust from the scheduler.

mod alu;
mod flow;

use crate::isa::{
    CLAUSE_FETCHES, Control, ControlKind, ControlOp, DEPTH, ExportKind, FetchOp, GENERAL_REGISTERS,
    POSITION, Program, STACK_ENTRIES,
};
use crate::{Error, Place, Shader};

pub(crate) use flow::depths;

/// The rules that were found broken.
#[derive(Default)]
struct Faults(Vec<Error>);

impl Faults {
    fn add(&mut self, word: u32, message: impl Into<String>) {
        self.0.push(Error::at_word(word, message));
    }

    fn add_if(&mut self, broken: bool, word: u32, message: &str) {
        if broken {
            self.add(word, message);
        }
    }
}

impl Program {
    /// Every rule that the program breaks.
    pub fn faults(&self) -> Vec<Error> {
        let mut faults = Faults::default();
        for (control, index) in self.controls.iter().zip(0..) {
            match control.op.kind() {
                ControlKind::Alu => alu::check_clause(control, 2 * index, &mut faults),
                ControlKind::Fetch => check_fetches(control, 2 * index, &mut faults),
                ControlKind::Export => check_export(control, 2 * index, &mut faults),
                ControlKind::Flow | ControlKind::Memory => {}
            }
        }
        faults.0.extend(flow::check(self).err());
        check_stage(self, &mut faults);
        if self.stack() > STACK_ENTRIES {
            let message = format!("it needs more than the chip's {STACK_ENTRIES} stack entries");
            faults.0.push(Error::new(Place::Program, message));
        }
        faults.0
    }

    /// The first rule that the program breaks.
    pub fn validate(&self) -> Result<(), Error> {
        self.faults().into_iter().next().map_or(Ok(()), Err)
    }
}

impl Shader {
    /// Every rule that the program breaks, and each figure of its header that is too small.
    pub fn faults(&self) -> Vec<Error> {
        let mut faults = self.program.faults();
        let figures = [
            ("registers", self.header.registers, self.program.registers()),
            ("stack entries", self.header.stack, self.program.stack()),
        ];
        for (name, declared, needed) in figures {
            if let Some(declared) = declared.filter(|&declared| declared.max(1) < needed) {
                let message = format!("the header gives {declared} {name}, but it needs {needed}");
                faults.push(Error::new(Place::Program, message));
            }
        }
        faults
    }
}

fn is_temporary(register: u8) -> bool {
    usize::from(register) >= GENERAL_REGISTERS
}

/// Code 6 is neither a channel, a constant nor the mask.
const RESERVED_SWIZZLE: u8 = 6;

fn check_fetches(control: &Control, word: u32, faults: &mut Faults) {
    let message = "a fetch clause must start on a 128-bit boundary";
    faults.add_if(control.address % 2 == 1, word, message);
    let count = control.fetches.len();
    let message = "a fetch clause must have 1 to 16 instructions";
    faults.add_if(!(1..=CLAUSE_FETCHES).contains(&count), word, message);

    let mut written = Vec::new();
    let mut gradients = [false; 2];
    for (word, fetch) in control.placed_fetches() {
        let temporary = is_temporary(fetch.source) || is_temporary(fetch.destination);
        faults.add_if(temporary, word, "a fetch cannot use a clause temporary");
        let reserved = fetch.source_swizzle().contains(&RESERVED_SWIZZLE)
            || fetch.destination_swizzle.contains(&RESERVED_SWIZZLE);
        faults.add_if(reserved, word, "swizzle 6 is reserved");
        let in_texture_clause = matches!(control.op, ControlOp::Tex | ControlOp::TexAck);
        let misplaced = !in_texture_clause && !fetch.op.reads_buffer();
        faults.add_if(misplaced, word, "a texture fetch must be in a TEX clause");

        let mut read = fetch.source_swizzle().iter();
        let dependent = read.any(|&channel| written.contains(&(fetch.source, channel.into())));
        let message = "this fetch takes its address from a result of the same clause";
        faults.add_if(dependent, word, message);
        written.extend(
            fetch
                .written()
                .map(|(channel, _)| (fetch.destination, channel)),
        );

        gradients[0] |= fetch.op == FetchOp::SetGradientsH;
        gradients[1] |= fetch.op == FetchOp::SetGradientsV;
        let unset = fetch.op.takes_gradients() && gradients != [true; 2];
        faults.add_if(unset, word, "the gradients are not set in this clause");
    }
}

fn check_export(control: &Control, word: u32, faults: &mut Faults) {
    let export = &control.export;
    let temporary = is_temporary(export.register + export.burst);
    faults.add_if(temporary, word, "an export cannot read a clause temporary");
    let reserved = export.swizzle.contains(&RESERVED_SWIZZLE);
    faults.add_if(reserved, word, "swizzle 6 is reserved");
    let exists = |target: u32| match export.kind {
        ExportKind::Pixel => target < 8 || target == DEPTH,
        ExportKind::Position => (POSITION..POSITION + 4).contains(&target),
        ExportKind::Parameter => target < 32,
    };
    let mut targets = export.target..=export.target + u32::from(export.burst);
    if let Some(target) = targets.find(|&target| !exists(target)) {
        faults.add(word, format!("there is no {} {target}", export.kind.name()));
    }
}

/// Checks what a vertex or pixel shader must start and end with.
fn check_stage(program: &Program, faults: &mut Faults) {
    let controls = &program.controls;
    let end = 2 * controls.len().saturating_sub(1) as u32;
    let ends = |control: &Control| control.end_of_program && control.op.kind() != ControlKind::Alu;
    let is_subroutine = controls
        .last()
        .is_some_and(|last| last.op == ControlOp::Return);
    let message = "no instruction ends the program";
    faults.add_if(!is_subroutine && !controls.iter().any(ends), end, message);

    // Fetch, export and geometry shaders hand their results on in other ways.
    let writes_ring = controls.iter().any(|c| c.op == ControlOp::MemRing);
    if (is_subroutine || writes_ring) && program.exports().next().is_none() {
        return;
    }
    let is_vertex = program.is_vertex_shader();
    // A vertex shader with no attributes may go without.
    for (control, index) in controls.iter().zip(0..).skip(1) {
        let late = control.op == ControlOp::CallFs;
        faults.add_if(late, 2 * index, "CALL_FS must be the first instruction");
    }

    for kind in [
        ExportKind::Pixel,
        ExportKind::Position,
        ExportKind::Parameter,
    ] {
        let of_kind = |c: &Control| c.op.kind() == ControlKind::Export && c.export.kind == kind;
        let exports = controls.iter().zip(0..).filter(|(c, _)| of_kind(c));
        let exports: Vec<(&Control, u32)> = exports.collect();
        let (name, wanted) = (kind.name(), is_vertex != (kind == ExportKind::Pixel));
        match exports.split_last() {
            None if wanted => faults.add(end, format!("the program has no {name} export")),
            None => {}
            Some((&(_, index), _)) if !wanted => {
                faults.add(2 * index, "a vertex shader cannot export a pixel");
            }
            Some((&(last, index), earlier)) => {
                if last.op != ControlOp::ExportDone {
                    faults.add(
                        2 * index,
                        format!("the last {name} export must be EXPORT_DONE"),
                    );
                }
                for (_, index) in earlier.iter().filter(|e| e.0.op == ControlOp::ExportDone) {
                    faults.add(
                        2 * index,
                        format!("a {name} export follows this EXPORT_DONE"),
                    );
                }
            }
        }
    }
}
