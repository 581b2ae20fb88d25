//! Reads a file of cases.
//!
//! ```text
//! === a division by a power of two is a product
//! %r = fdiv %a, 4.0
//! --- optimised
//! has fmul %\d+, 0.25
//! lacks fdiv
//! --- assembly on avx2 avx512 in row 1x1
//! count 1 vmulps
//! ```
//!
//! After its name, a case has the body of a kernel in IR text, with these in scope:
//!
//! | | |
//! | --- | --- |
//! | `%x`, `%y` | the invocation's place. There is one row, unless the case reads `%y` or `%i` |
//! | `%i`, `%l` | its number in the picture, and its column in the work group |
//! | `%a`, `%b`, `%c` | words of the buffers `m0` and `m1`, which differ between invocations |
//! | `%u`, `%v` | words of the uniforms `m3` |
//!
//! If it defines `%r`, that is stored in the buffer `m2`. A `memory` or `stage` line, and a
//! function after the body, go to the module.
//!
//! Each `---` names a pass, as `compile --dump-passes` does, or `assembly`. It may add the targets
//! (all, by default) and a shape (the likeliest), as a layout and gangs x vectors. Its checks are
//! regular expressions that the text `has`, `lacks`, or has a `count` of.

use regex_lite::Regex;
use shadelane_ir::{Module, text};
use shadelane_jit::Isa;
use shadelane_lanes::Layout;

/// The invocations from one row to the next in `%i`.
pub const ROW_LEN: u32 = 320;

pub struct Case<'a> {
    pub name: &'a str,
    pub kernel: Module,
    pub is_planar: bool,
    pub expectations: Vec<Expectation<'a>>,
}

pub struct Expectation<'a> {
    pub pass: &'a str,
    pub isas: Vec<Isa>,
    pub shape: Option<(Layout, u32, u32)>,
    checks: Vec<&'a str>,
}

fn matches(pattern: &str, text: &str) -> usize {
    Regex::new(pattern).unwrap().find_iter(text).count()
}

impl<'a> Case<'a> {
    pub fn all(file: &'a str) -> impl Iterator<Item = Self> {
        file.split("=== ").skip(1).map(Self::parse)
    }

    fn parse(text: &'a str) -> Self {
        let mut parts = text.split("\n--- ");
        let (name, body) = parts.next().unwrap().split_once('\n').unwrap();
        let is_planar = matches(r"%[yi]\b", body) > 0;
        let source = module_text(body, if is_planar { "%i" } else { "%x" });
        let expectations: Vec<_> = parts.map(Expectation::parse).collect();
        assert!(!expectations.is_empty(), "`{name}` expects nothing");
        Self {
            name,
            kernel: text::parse(&source).unwrap_or_else(|why| panic!("{name}: {why}\n{source}")),
            is_planar,
            expectations,
        }
    }
}

fn module_text(body: &str, place: &str) -> String {
    let (body, functions) = body.split_at(body.find("\nfunction ").unwrap_or(body.len()));
    let is_declaration = |line: &&str| line.starts_with("memory ") || line.starts_with("stage ");
    let (declarations, body): (Vec<_>, Vec<_>) = body.lines().partition(is_declaration);
    let (declarations, body) = (declarations.join("\n"), body.join("\n"));
    let store = match matches(r"(?m)^%r\b", &body) {
        0 => String::new(),
        _ => format!("store m2 {place}, %r"),
    };
    format!(
        "stage compute 1 1 1
        inputs global_id.0, global_id.1, local_id.0
        memory m0 \"first\" readonly word 0
        memory m1 \"second\" readonly word 0
        memory m2 \"out\" writable word 0
        memory m3 \"uniforms\" uniform word 2
        {declarations}
        function f0 \"main\" (%x, %y, %l) -> () {{
            %above = imul %y, {ROW_LEN}
            %i = iadd %above, %x
            %beside = iadd {place}, 7
            %a = load m0 {place}
            %b = load m1 {place}
            %c = load m0 %beside
            %u = load m3 0
            %v = load m3 1
            {body}
            {store}
        }}
        {functions}"
    )
}

impl<'a> Expectation<'a> {
    fn parse(text: &'a str) -> Self {
        let mut lines = text.lines().filter(|line| !line.is_empty());
        let heading = lines.next().unwrap();
        let (heading, shape) = heading.split_once(" in ").unwrap_or((heading, ""));
        let (pass, names) = heading.split_once(" on ").unwrap_or((heading, ""));
        let isa = |name| match name {
            "avx2" => Isa::Avx2,
            "avx512" => Isa::Avx512,
            "neon" => Isa::Neon,
            _ => panic!("`{name}` is no target"),
        };
        Self {
            pass,
            isas: match names {
                "" => Isa::ALL.to_vec(),
                _ => names.split(' ').map(isa).collect(),
            },
            shape: shape.split_once(' ').map(parse_shape),
            checks: lines.collect(),
        }
    }

    pub fn first_unmet(&self, text: &str) -> Option<&str> {
        let is_met = |check: &str| match check.split_once(' ') {
            Some(("has", pattern)) => matches(pattern, text) > 0,
            Some(("lacks", pattern)) => matches(pattern, text) == 0,
            Some(("count", rest)) => {
                let (count, pattern) = rest.split_once(' ').unwrap();
                matches(pattern, text) == count.parse().unwrap()
            }
            _ => panic!("`{check}` is no check"),
        };
        self.checks.iter().copied().find(|check| !is_met(check))
    }
}

fn parse_shape((layout, counts): (&str, &str)) -> (Layout, u32, u32) {
    let layout = match layout {
        "row" => Layout::Row,
        "column" => Layout::Column,
        "tiles" => Layout::Tiles,
        _ => panic!("`{layout}` is no layout"),
    };
    let (gangs, vectors) = counts.split_once('x').unwrap();
    (layout, gangs.parse().unwrap(), vectors.parse().unwrap())
}
