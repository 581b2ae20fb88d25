//! What things are called in the port: what they were called, unless SkSL needs that word.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::names::{Name, Names};
use shadelane_front::{Dialect, Stage, Version, builtin, is_name, older_skia};

/// How the names of the port's own helpers start.
pub const HELPER_PREFIX: &str = "glsl_";

pub struct Namer<'a> {
    original: &'a Names,
    invented: FxHashSet<String>,
    /// The last number that each stem has had.
    numbers: FxHashMap<String, u32>,
    replaced: FxHashMap<Name, String>,
}

impl<'a> Namer<'a> {
    pub fn new(original: &'a Names) -> Self {
        Self {
            original,
            invented: FxHashSet::default(),
            numbers: FxHashMap::default(),
            replaced: FxHashMap::default(),
        }
    }

    /// A name that nothing else has.
    pub fn fresh(&mut self, stem: &str) -> String {
        let number = self.numbers.entry(stem.to_owned()).or_insert(1);
        let mut name = stem.to_owned();
        while self.original.find(&name).is_some() || !self.invented.insert(name.clone()) {
            *number += 1;
            name = format!("{}_{number}", stem.trim_end_matches('_'));
        }
        name
    }

    /// For a local or member, which may hide one of the functions that both languages have.
    pub fn keep(&mut self, name: Name) -> String {
        match is_taken(&self.original[name]) {
            true => self.replace(name),
            false => self.original[name].to_owned(),
        }
    }

    /// For a function, struct or global, which may not have a built-in function's name.
    pub fn keep_unless_builtin(&mut self, name: Name) -> String {
        // Skia declares the functions of version 300 under both versions.
        let widest = Dialect::new(Version::Sksl(300), Stage::Shader);
        match builtin::exists(&self.original[name], &widest) {
            true => self.replace(name),
            false => self.keep(name),
        }
    }

    fn replace(&mut self, name: Name) -> String {
        if let Some(known) = self.replaced.get(&name) {
            return known.clone();
        }
        let stem = match &self.original[name] {
            "" => "unnamed".to_owned(),
            "main" => format!("{HELPER_PREFIX}main"),
            spelling if has_reserved_start(spelling) => format!("my_{spelling}"),
            spelling => format!("{spelling}_"),
        };
        let new = self.fresh(&stem);
        self.replaced.insert(name, new.clone());
        new
    }
}

fn has_reserved_start(spelling: &str) -> bool {
    let starts = ["gl_", "sk_", HELPER_PREFIX];
    starts.iter().any(|start| spelling.starts_with(start))
}

fn is_taken(spelling: &str) -> bool {
    !is_name(spelling, &Dialect::new(Version::Sksl(100), Stage::Shader))
        || matches!(spelling, "" | "main" | "saturate" | "unpremul")
        || has_reserved_start(spelling)
        || older_skia::is_reserved(spelling)
}
