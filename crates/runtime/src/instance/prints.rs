//! What `debugPrintfEXT` prints: gathered during a run, and told afterwards in a fixed order.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use shadelane_ir::interface::{BlockKind, Print, PrintArgument, ScalarKind};
use sprintf::parser::{ConversionType, FormatElement, parse_format_string};
use sprintf::{Printf, vsprintfp};

use crate::{Buffer, Instance};

/// The room for one run's records.
const WORDS: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Printer(Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Printer")
    }
}

impl Instance<'_> {
    /// Takes each line that `debugPrintfEXT` prints, in place of standard error. Lines come when a
    /// run ends, in the order of the invocations.
    pub fn set_printer(&mut self, printer: impl Fn(&str) + Send + Sync + 'static) {
        self.printer = Some(Printer(Arc::new(printer)));
    }

    /// Gives `run` these inputs with room to print, and then tells what it printed.
    pub(crate) fn printing<T>(&self, run: impl FnOnce(&Self) -> T) -> T {
        if self.interface().prints.is_empty() {
            return run(self);
        }
        let mut own = self.clone();
        own.begin_printing();
        let result = run(&own);
        own.end_printing();
        result
    }

    fn print_block(&self) -> Option<usize> {
        self.interface()
            .blocks
            .iter()
            .position(|block| block.kind == BlockKind::Prints)
    }

    pub(crate) fn begin_printing(&mut self) {
        if let Some(index) = self.print_block() {
            self.blocks[index] = Buffer::zeroed(WORDS);
        }
    }

    pub(crate) fn end_printing(&self) {
        let Some(block) = self
            .print_block()
            .and_then(|index| self.blocks[index].as_ref())
        else {
            return;
        };
        let (block, mut stderr) = (block.words(), std::io::BufWriter::new(std::io::stderr()));
        let mut tell = |line: &str| match &self.printer {
            Some(Printer(printer)) => printer(line),
            None => _ = writeln!(stderr, "{line}"),
        };
        let (used, room) = (block.load(0), WORDS as u32 - 1);
        let words = Vec::from_iter((1..=used.min(room)).map(|index| block.load(index)));
        let (mut rest, mut records) = (&words[..], Vec::new());
        while let Some(&[index, x, y, z]) = rest.first_chunk()
            && let Some(print) = self.interface().prints.get(index as usize)
            && let Some(record) =
                rest.split_off(..4 + print.arguments.iter().map(word_count).sum::<usize>())
        {
            records.push(([z, y, x], print, &record[4..]));
        }
        records.sort_by_key(|record| record.0);
        for (_, print, words) in records {
            tell(text(print, words).trim_end_matches('\n'));
        }
        if used > room {
            tell("(the shader printed more, past the limit of 4 MiB of values in a run)");
        }
    }
}

fn word_count(argument: &PrintArgument) -> usize {
    argument.components as usize * (1 + usize::from(argument.is_wide))
}

/// A conversion that has no argument, or that cannot be read, is left as it is written.
fn text(print: &Print, mut words: &[u32]) -> String {
    let (mut text, mut rest, mut arguments) =
        (String::new(), &print.format[..], print.arguments.iter());
    while let Some(start) = rest.find('%') {
        let letter = rest[start + 1..].find(|c: char| !"-+ #.0123456789vlh".contains(c));
        let mut end = rest.ceil_char_boundary(letter.map_or(rest.len(), |at| start + at + 2));
        // Vulkan spells a 64-bit number `%ul` too.
        end += usize::from(rest[..end].ends_with('u') && rest[end..].starts_with('l'));
        let conversion = &rest[start..end];
        text += &rest[..start];
        rest = &rest[end..];
        if conversion == "%%" {
            text.push('%');
            continue;
        }
        let converted = arguments.next().and_then(|argument| {
            let components = words
                .split_off(..word_count(argument))?
                .chunks(1 + usize::from(argument.is_wide));
            let parts = components.map(|words| scalar(conversion, argument.kind, words));
            Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
        });
        text += converted.as_deref().unwrap_or(conversion);
    }
    text + rest
}

fn scalar(conversion: &str, kind: ScalarKind, words: &[u32]) -> Option<String> {
    let plain = ["v2", "v3", "v4", "l", "h"]
        .iter()
        .fold(conversion.to_owned(), |text, size| text.replace(size, ""));
    // A width of thousands would take any amount of memory.
    let is_modest = plain
        .split(|c: char| !c.is_ascii_digit())
        .all(|digits| digits.len() <= 3);
    let elements = parse_format_string(&plain).ok().filter(|_| is_modest)?;
    let [FormatElement::Format(specifier)] = elements[..] else {
        return None;
    };
    let unsigned = words
        .iter()
        .rev()
        .fold(0, |high, &word| high << 32 | u64::from(word));
    let signed = if words.len() == 1 {
        words[0].cast_signed().into()
    } else {
        unsigned.cast_signed()
    };
    let float = match kind {
        ScalarKind::Float => f32::from_bits(words[0]).into(),
        ScalarKind::Int => signed as f64,
        _ => unsigned as f64,
    };
    let value: &dyn Printf = match specifier.conversion_type {
        ConversionType::DecInt if kind == ScalarKind::Int && !plain.ends_with('u') => &signed,
        ConversionType::DecInt
        | ConversionType::OctInt
        | ConversionType::HexIntLower
        | ConversionType::HexIntUpper => &unsigned,
        _ => &float,
    };
    vsprintfp(&elements, &[value]).ok()
}
