//! Reads a module from text, a line at a time.

use std::fmt;

use rustc_hash::FxHashMap;

use super::names::{self, Names};
use crate::{
    Block, Call, Callee, ChildId, Exit, Function, FunctionId, If, Inst, Label, Loop, Memory,
    Module, Node, Op, Region, SamplerId, Space, Stage, TRUE, TextureAction, TextureId, TextureOp,
    Type, Value, verify,
};

const MAX_NESTING: usize = 200;

/// What is wrong with the text. The line is 0 if it parses but breaks a rule of the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.message),
            line => write!(f, "line {line}: {}", self.message),
        }
    }
}

impl std::error::Error for ParseError {}

/// Parses and verifies a module. Values and labels are numbered afresh.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut parser = Parser {
        lines: text.lines(),
        line: 0,
        tokens: Vec::new(),
        function: Function::default(),
        values: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    let module = parser.module().map_err(|message| ParseError {
        line: parser.line,
        message,
    })?;
    verify(&module).map_err(|error| ParseError {
        line: 0,
        message: error.to_string(),
    })?;
    Ok(module)
}

type Parsed<T> = Result<T, String>;

/// Splits a line into words, strings and punctuation, last first. Commas count as spaces.
fn tokens(mut rest: &str) -> Vec<&str> {
    let is_space = |c: char| c.is_whitespace() || c == ',';
    let is_mark = |c: char| "(){}=;".contains(c);
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start_matches(is_space);
        let len = match rest.chars().next() {
            None | Some(';') => break,
            Some('"') => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            Some(c) if is_mark(c) => 1,
            Some(_) => rest
                .find(|c| is_space(c) || is_mark(c))
                .unwrap_or(rest.len()),
        };
        tokens.push(&rest[..len]);
        rest = &rest[len..];
    }
    tokens.reverse();
    tokens
}

fn word(token: &str) -> Option<u32> {
    if let Some(digits) = token.strip_prefix("0x") {
        return u32::from_str_radix(digits, 16).ok();
    }
    let integer = token.parse::<i64>().ok().map(|n| n as u32);
    integer.or_else(|| token.parse::<f32>().ok().map(f32::to_bits))
}

struct Parser<'a> {
    lines: std::str::Lines<'a>,
    line: usize,
    tokens: Vec<&'a str>,
    function: Function,
    values: FxHashMap<&'a str, Value>,
    labels: FxHashMap<&'a str, Label>,
}

impl<'a> Parser<'a> {
    /// Moves to the next line that holds anything, if there is one.
    fn next_line(&mut self) -> Parsed<bool> {
        if let Some(token) = self.tokens.last() {
            return Err(format!("unexpected `{token}`"));
        }
        while self.tokens.is_empty() {
            let Some(line) = self.lines.next() else {
                return Ok(false);
            };
            self.line += 1;
            self.tokens = tokens(line);
        }
        Ok(true)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        match self.tokens.pop() {
            Some(token) => read(token).ok_or_else(|| format!("expected {what}, found `{token}`")),
            None => Err(format!("expected {what}")),
        }
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        self.take(&format!("`{token}`"), |next| (next == token).then_some(()))
    }

    fn named<T>(&mut self, what: &str, names: &Names<T>) -> Parsed<T> {
        self.take(what, |token| names::read(names, token))
    }

    fn number(&mut self, prefix: &str) -> Parsed<u32> {
        let what = format!("`{prefix}N`");
        self.take(&what, |token| token.strip_prefix(prefix)?.parse().ok())
    }

    fn string(&mut self) -> Parsed<String> {
        let unquote = |token: &'a str| token.strip_prefix('"')?.strip_suffix('"');
        self.take("a quoted name", unquote).map(str::to_owned)
    }

    /// Items up to the end of the line or a closing bracket.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !matches!(self.tokens.last(), None | Some(&")" | &"=")) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }

    fn module(&mut self) -> Parsed<Module> {
        let mut module = Module::default();
        while self.next_line()? {
            match self.take("a declaration", Some)? {
                "stage" if self.eat("compute") => {
                    let local_size = [self.number("")?, self.number("")?, self.number("")?];
                    module.stage = Stage::Compute { local_size };
                }
                "stage" => module.stage = self.named("a stage", names::STAGES)?,
                "entry" => module.entry = FunctionId(self.number("f")?),
                "inputs" => module.inputs = self.list(|p| p.named("an input", names::INPUTS))?,
                "outputs" => {
                    module.outputs = self.list(|p| p.named("an output", names::OUTPUTS))?;
                }
                "memory" => {
                    self.expect(&format!("m{}", module.memories.len()))?;
                    module.memories.push(self.memory()?);
                }
                "function" => {
                    self.expect(&format!("f{}", module.functions.len()))?;
                    module.functions.push(self.function()?);
                }
                other => return Err(format!("expected a declaration, found `{other}`")),
            }
        }
        Ok(module)
    }

    fn memory(&mut self) -> Parsed<Memory> {
        let name = self.string()?;
        if self.eat("constant") {
            let words = self.list(|p| p.take("a number", word))?;
            let len = words.len() as u32;
            return Ok(Memory::new(name, Space::Constant(words), len));
        }
        Ok(Memory {
            name,
            space: self.named("a space", names::SPACES)?,
            ty: self.named("a type", names::TYPES)?,
            len: self.number("")?,
        })
    }

    fn function(&mut self) -> Parsed<Function> {
        self.values.clear();
        self.labels.clear();
        self.constant(Type::Word, 0);
        self.function.name = self.string()?;
        self.function.params = self.bracketed(Self::definition)?;
        self.expect("->")?;
        self.function.results = self.bracketed(|p| p.named("a type", names::TYPES))?;
        self.function.body = self.region(0)?;
        self.function.label_count = self.labels.len() as u32;
        Ok(std::mem::take(&mut self.function))
    }

    fn constant(&mut self, ty: Type, bits: u32) -> Value {
        self.function
            .insts
            .push(Inst::new(Op::Const, ty, bits, &[]))
    }

    fn definition(&mut self) -> Parsed<Value> {
        let token = self.take("a value", |token| token.starts_with('%').then_some(token))?;
        let (name, ty) = match token.strip_suffix(":bool") {
            Some(name) => (name, Type::Bool),
            None => (token, Type::Word),
        };
        let value = self.function.insts.push(Inst::new(Op::Param, ty, 0, &[]));
        match self.values.insert(name, value) {
            None => Ok(value),
            Some(_) => Err(format!("{name} is defined twice")),
        }
    }

    fn operand(&mut self) -> Parsed<Value> {
        Ok(match self.take("an operand", Some)? {
            "true" => self.constant(Type::Bool, TRUE),
            "false" => self.constant(Type::Bool, 0),
            token => match (self.values.get(token), word(token)) {
                (Some(&value), _) => value,
                (_, Some(bits)) => self.constant(Type::Word, bits),
                _ => return Err(format!("`{token}` is not defined")),
            },
        })
    }

    fn label(&mut self) -> Parsed<Label> {
        let name = self.take("a label", |token| token.starts_with('L').then_some(token))?;
        let next = Label::from(self.labels.len());
        Ok(*self.labels.entry(name).or_insert(next))
    }

    /// From an opening brace to its closing one.
    fn region(&mut self, depth: usize) -> Parsed<Region> {
        if depth > MAX_NESTING {
            return Err(format!("more than {MAX_NESTING} regions are nested"));
        }
        self.expect("{")?;
        let mut region = Region::default();
        loop {
            if !self.next_line()? {
                return Err("expected `}`".to_owned());
            }
            if self.eat("}") {
                return Ok(region);
            } else if self.eat("yield") {
                region.exit = Exit::Yield(self.list(Self::operand)?);
            } else if self.eat("break") {
                region.exit = Exit::Break(self.label()?, self.list(Self::operand)?);
            } else if self.eat("unreachable") {
                region.exit = Exit::Unreachable;
            } else {
                region.nodes.push(self.node(depth)?);
                continue;
            }
            self.next_line()?;
            self.expect("}")?;
            return Ok(region);
        }
    }

    fn node(&mut self, depth: usize) -> Parsed<Node> {
        let mut results = Vec::new();
        if self
            .tokens
            .last()
            .is_some_and(|token| token.starts_with('%'))
        {
            results = self.list(Self::definition)?;
            self.expect("=")?;
        }
        Ok(match self.take("an op", Some)? {
            "call" => Node::Call(Box::new(Call {
                callee: self.callee()?,
                args: self.bracketed(Self::operand)?,
                results,
                span: Default::default(),
            })),
            "if" => Node::If(Box::new(If {
                condition: self.operand()?,
                then: self.region(depth + 1)?,
                otherwise: match self.eat("else") {
                    true => self.region(depth + 1)?,
                    false => Region::default(),
                },
                results,
            })),
            "block" => Node::Block(Box::new(Block {
                label: self.label()?,
                body: self.region(depth + 1)?,
                results,
            })),
            "loop" => {
                let label = self.label()?;
                let pairs = self.bracketed(|p| {
                    let param = p.definition()?;
                    p.expect("=")?;
                    Ok((param, p.operand()?))
                })?;
                let (params, initial) = pairs.into_iter().unzip();
                Node::Loop(Box::new(Loop {
                    label,
                    initial,
                    params,
                    body: self.region(depth + 1)?,
                    results,
                }))
            }
            spelling => Node::Inst(self.inst(spelling, &results)?),
        })
    }

    fn callee(&mut self) -> Parsed<Callee> {
        match self.tokens.last().and_then(|token| token.chars().next()) {
            Some('c') => Ok(Callee::Child(ChildId(self.number("c")?))),
            Some('t') => Ok(Callee::Texture(TextureOp {
                texture: TextureId(self.number("t")?),
                action: self.take("a texture action", |token| {
                    let atomic = || names::read(names::ATOMICS, token).map(TextureAction::Atomic);
                    names::read(names::ACTIONS, token).or_else(atomic)
                })?,
                level: self.named("a kind of level", names::LEVELS)?,
                compares: self.eat("compares"),
                offset: self.eat("offset"),
                sampler: match self.eat("with") {
                    true => Some(SamplerId(self.number("s")?)),
                    false => None,
                },
            })),
            _ => Ok(Callee::Function(FunctionId(self.number("f")?))),
        }
    }

    fn inst(&mut self, spelling: &str, results: &[Value]) -> Parsed<Value> {
        let mut parts = spelling.split('.');
        let op = parts.next().and_then(Op::from_name);
        let op = op.ok_or_else(|| format!("`{spelling}` is not an op"))?;
        let imm = if op.names_memory() {
            self.number("m")?
        } else if self
            .tokens
            .last()
            .is_some_and(|token| token.starts_with('#'))
        {
            self.take("`#N`", |token| word(&token[1..]))?
        } else {
            0
        };
        let args = self.list(Self::operand)?;
        if args.len() != op.arity() {
            return Err(format!("`{}` takes {} operands", op.name(), op.arity()));
        }
        let mut inst = Inst::new(op, Type::Void, imm, &args);
        for part in parts {
            match (
                names::read(names::PRECISIONS, part),
                names::read(names::ATOMICS, part),
            ) {
                (Some(precision), _) => inst.precision = precision,
                (_, Some(atomic)) => inst.atomic = atomic,
                _ => return Err(format!("`.{part}` is not a modifier")),
            }
        }
        match *results {
            [] => Ok(self.function.insts.push(inst)),
            [result] => {
                inst.ty = self.function.insts[result].ty;
                self.function.insts[result] = inst;
                Ok(result)
            }
            _ => Err("an op has at most one result".to_owned()),
        }
    }
}
