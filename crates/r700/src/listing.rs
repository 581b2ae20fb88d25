//! Prints a program in the layout of Mesa's sb optimiser, which [`crate::read`] reads back.

use std::fmt::{self, Write};

use crate::Shader;
use crate::isa::{
    Alu, Control, ControlKind, Fetch, GENERAL_REGISTERS, Group, LINE_VECTORS, Operand, Source,
    TRANS, ports, slot_letter, swizzle,
};

const WIDTH: usize = 80;

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (program, header) = (&self.program, &self.header);
        let stage = if program.is_vertex_shader() {
            "VS"
        } else {
            "PS"
        };
        let title = format!("===== SHADER {} ", header.title.as_deref().unwrap_or("#0"));
        writeln!(f, "{title:=<60} {stage}/RV710/R700 =====")?;
        let figures = format!(
            "===== {} dw ===== {} gprs ===== {} stack ",
            program.words,
            header.registers.unwrap_or_else(|| program.registers()),
            header.stack.unwrap_or_else(|| program.stack()),
        );
        writeln!(f, "{figures:=<WIDTH$}")?;

        let words = program.to_words();
        let hex = |at: u32, count: usize| {
            let words = words[at as usize..][..count].iter();
            words.fold(format!("{at:04}  "), |line, word| {
                format!("{line}{word:08x} ")
            })
        };
        let mut numbers = 1..;
        for (control, index) in program.controls.iter().zip(0..) {
            writeln!(f, "{}{}", hex(2 * index, 2), control_text(control)?)?;
            for (mut at, group) in control.placed_groups() {
                let mut number = numbers.next().map(|number: u32| number.to_string());
                for (slot, alu) in group.slots() {
                    let number = number.take().unwrap_or_default();
                    writeln!(
                        f,
                        " {}{number:>5} {}",
                        hex(at, 2),
                        alu_text(alu, slot, group)?
                    )?;
                    at += 2;
                }
                for at in (at..).take(group.literals_read()) {
                    writeln!(f, " {}", hex(at, 1).trim_end())?;
                }
            }
            for (at, fetch) in control.placed_fetches() {
                writeln!(f, " {}{}", hex(at, 3), fetch_text(fetch)?)?;
            }
        }
        writeln!(f, "{:=<WIDTH$}", "===== SHADER_END ")
    }
}

fn letters(selectors: &[u8]) -> String {
    selectors.iter().copied().map(swizzle::letter).collect()
}

fn control_text(control: &Control) -> Result<String, fmt::Error> {
    let (name, export) = (control.op.name(), &control.export);
    let (target, register, burst) = (export.target, export.register, export.burst);
    let mut text = match control.op.kind() {
        ControlKind::Export => {
            let range = |first: u32| match burst {
                0 => first.to_string(),
                _ => format!("{first}-{}", first + u32::from(burst)),
            };
            let (targets, registers) = (range(target), range(register.into()));
            let (kind, swizzle) = (export.kind.name(), letters(&export.swizzle));
            format!("{name:18} {kind:5} {targets:5} R{registers}.{swizzle}")
        }
        ControlKind::Memory => {
            const MODES: [&str; 4] = ["WRITE", "WRITE_IND", "WRITE_ACK", "WRITE_IND_ACK"];
            let mode = MODES[usize::from(export.memory_mode)];
            let written = |channel: u8| export.memory_mask >> channel & 1 == 1;
            let mask = letters(&[0, 1, 2, 3].map(|c| if written(c) { c } else { swizzle::MASKED }));
            let mut text = format!("{name:18} {mode} {target:<5} R{register}.{mask}");
            if export.memory_mode & 1 == 1 {
                write!(text, ", @R{}.x", export.index_register)?;
            }
            format!("{text}  ES:{}", export.element_size)
        }
        ControlKind::Flow => format!("{name} @{}", u64::from(control.address) * 2),
        ControlKind::Alu | ControlKind::Fetch => {
            format!("{name} {} @{}", control.count + 1, control.address * 2)
        }
    };
    for (window, lock) in control.locks.iter().enumerate() {
        if let Some(first) = lock.vector(0) {
            let last = first + u32::from(lock.mode.min(2)) * LINE_VECTORS - 1;
            let index = if lock.mode == 3 { "+AL" } else { "" };
            write!(text, " KC{window}[CB{}:{first}-{last}{index}]", lock.buffer)?;
        }
    }
    for (name, value) in [("CND", control.condition), ("POP", control.pop_count)] {
        if value != 0 {
            write!(text, " {name}:{value}")?;
        }
    }
    let flags = [
        (!control.barrier, "  NO_BARRIER"),
        (control.valid_pixel_mode, "  VPM"),
        (control.whole_quad_mode, "  WQM"),
        (control.end_of_program, "  EOP"),
    ];
    text.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1));
    Ok(text)
}

/// What a relative operand adds, by index mode.
fn index_text(relative: bool, mode: u8) -> &'static str {
    match (relative, mode) {
        (false, _) => "",
        (true, 1) => "+AR.y",
        (true, 2) => "+AR.z",
        (true, 3) => "+AR.w",
        (true, 4) => "+AL",
        (true, 5) => "+global",
        (true, _) => "+AR",
    }
}

fn register_text(register: u8, index: &str) -> String {
    match (register.checked_sub(GENERAL_REGISTERS as u8), index) {
        (Some(temporary), "") => format!("T{temporary}"),
        (None, "") => format!("R{register}"),
        _ => format!("R[{register}{index}]"),
    }
}

/// As C's `%g`: six significant digits, and an exponent only for the very large or small.
fn float_text(value: f32) -> String {
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let trim = |digits: &str| match digits.contains('.') {
        true => digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trim(digits)),
    }
}

fn source_text(source: &Source, alu: &Alu, group: &Group) -> String {
    let channel = swizzle::letter(source.channel);
    let index = index_text(source.relative, alu.index_mode);
    let text = match source.operand() {
        Operand::Register(register) => format!("{}.{channel}", register_text(register, index)),
        Operand::Constant { window, offset } => format!("KC{window}[{offset}{index}].{channel}"),
        Operand::Inline(bits) => {
            let spelling = Operand::inline_index(bits).map(|index| Operand::INLINE[index].1);
            spelling.unwrap_or_default().to_owned()
        }
        Operand::Literal => {
            let bits = group.literals[usize::from(source.channel)];
            format!(
                "[{bits:#010x} {}].{channel}",
                float_text(f32::from_bits(bits))
            )
        }
        Operand::PreviousVector => format!("PV.{channel}"),
        Operand::PreviousScalar => "PS".to_owned(),
        Operand::Invalid => format!("??{}.{channel}", source.select),
    };
    let sign = if source.negate { "-" } else { "" };
    let bar = if source.absolute { "|" } else { "" };
    format!("{sign}{bar}{text}{bar}")
}

fn alu_text(alu: &Alu, slot: usize, group: &Group) -> Result<String, fmt::Error> {
    let head = format!(
        "{}{} {} {}: {}{}",
        if alu.updates_mask { 'M' } else { ' ' },
        if alu.updates_predicate { 'P' } else { ' ' },
        [' ', '?', '0', '1'][usize::from(alu.predicate)],
        slot_letter(slot),
        alu.op.name(),
        Alu::suffix(alu.output_modifier, alu.clamp),
    );
    let destination = match alu.writes {
        true => register_text(alu.register, index_text(alu.relative, alu.index_mode)),
        false => "__".to_owned(),
    };
    let mut text = format!("{head:26} {destination}.{}", swizzle::letter(alu.channel));
    for (index, source) in alu.sources().iter().enumerate() {
        let separator = if index == 0 { ",  " } else { ", " };
        write!(text, "{separator}{}", source_text(source, alu, group))?;
    }
    if alu.bank_swizzle == 0 {
        return Ok(text);
    }
    let unit = if slot == TRANS { "SCL" } else { "VEC" };
    Ok(
        match ports::swizzles(slot).get(usize::from(alu.bank_swizzle)) {
            Some([a, b, c]) => format!("{text:55}  {unit}_{a}{b}{c}"),
            None => format!("{text:55}  {unit}_?{}", alu.bank_swizzle),
        },
    )
}

fn fetch_text(fetch: &Fetch) -> Result<String, fmt::Error> {
    let register = |register, relative| register_text(register, index_text(relative, 4));
    let mut text = format!(
        "{:19} {}.{}, {}.{}",
        fetch.op.name(),
        register(fetch.destination, fetch.destination_relative),
        letters(&fetch.destination_swizzle),
        register(fetch.source, fetch.source_relative),
        letters(fetch.source_swizzle()),
    );
    let format = &fetch.format;
    if format.offset != 0 {
        write!(text, " + {}b ", format.offset)?;
    }
    write!(text, ",   RID:{}", fetch.resource)?;
    if fetch.op.reads_buffer() {
        text += ["  VERTEX", "  INSTANCE", "  ", "  ?"][usize::from(format.fetch_type)];
        if format.mega_fetch_count != 0 {
            write!(text, " MFC:{}", format.mega_fetch_count)?;
        }
        return Ok(format!(
            "{text}{} UCF:{} FMT(DTA:{} NUM:{} COMP:{} MODE:{})",
            if fetch.whole_quad { " FWQ" } else { "" },
            u8::from(format.from_resource),
            format.data,
            format.number,
            u8::from(format.signed),
            u8::from(format.surface_mode),
        ));
    }
    write!(text, ", SID:{}", fetch.sampler)?;
    if fetch.level_bias != 0 {
        write!(text, " LB:{}", fetch.level_bias)?;
    }
    text += " CT:";
    text.extend(
        fetch
            .normalized
            .map(|normalized| if normalized { 'N' } else { 'U' }),
    );
    for (offset, axis) in fetch.offsets.into_iter().zip("xyz".chars()) {
        if offset != 0 {
            write!(text, " O{axis}:{offset}")?;
        }
    }
    Ok(text)
}
