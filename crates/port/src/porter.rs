//! The state of one port, and the order in which its parts are made and put together.

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::hosts::Convention;
use shadelane_front::source::Span;
use shadelane_front::tree::{ExprId, FunctionId, Item, StmtId, StructId, Tree, VariableId};
use shadelane_front::types::{Scalar, Type};
use shadelane_front::{Diagnostic, Diagnostics, Language, SourceMap, Typed};

use crate::comments::Comments;
use crate::derivative::Derivatives;
use crate::function::{Body, Functions};
use crate::global::Globals;
use crate::helpers::Helpers;
use crate::names::Namer;
use crate::order::Order;
use crate::relay::{self, Writers};
use crate::text::{Code, Lines, emit, open};
use crate::trips::Trips;
use crate::{Draft, PortOptions, division, loops, overlap};

/// What becomes of the functions and globals that `main` never reaches.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Everything,
    WhatIsUsed,
}

/// The choices that one draft of a port is made with.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub options: PortOptions,
    pub trips: &'a FxHashMap<StmtId, Trips>,
    pub keep: Keep,
    /// Where a loop ends that is not known to end sooner.
    pub pass_limit: u32,
}

pub struct Porter<'a> {
    pub plan: Plan<'a>,
    pub tree: &'a Tree,
    pub sources: &'a SourceMap,
    pub convention: Convention,
    pub diagnostics: Diagnostics,
    pub names: Namer<'a>,
    pub comments: Comments<'a>,
    pub helpers: Helpers,
    /// Helpers that need the shader's own types or uniforms, by their headers.
    pub own_helpers: BTreeMap<String, Lines>,
    /// The relays for the calls in the code in hand, which go just before it.
    pub relays: Lines,
    pub writers: Writers,
    pub order: Order,
    pub shufflers: FxHashSet<FunctionId>,
    pub functions: Functions,
    pub globals: Globals,
    pub derivatives: Derivatives,
    /// The variables that only hold a loop's bound, and so become constants.
    pub bounds: FxHashSet<VariableId>,
    pub bound_parameters: FxHashSet<VariableId>,
    pub rounded_divisors: FxHashSet<ExprId>,
    /// The constant that ends the loops which have no bound of their own.
    pub pass_limit_name: Option<String>,
    /// Whether it calls a built-in function that has an accurate helper.
    pub has_rough_maths: bool,
    /// The function in hand.
    pub body: Body,
    pub out: Lines,
    /// Whether the code in hand can run. There is nothing to warn of in the rest.
    is_reached: bool,
    structs: BTreeMap<StructId, (String, Lines)>,
    /// How many structs have had each name. All of them move to file scope.
    struct_names: FxHashMap<String, u32>,
}

impl<'a> Porter<'a> {
    pub fn new(typed: &'a Typed, sources: &'a SourceMap, plan: Plan<'a>) -> Self {
        let tree = &typed.tree;
        let writers = relay::writers(tree);
        Self {
            plan,
            tree,
            sources,
            convention: typed.convention,
            diagnostics: Diagnostics::default(),
            names: Namer::new(&tree.names),
            comments: Comments::new(sources),
            helpers: Helpers::default(),
            own_helpers: BTreeMap::new(),
            relays: Lines::default(),
            order: Order::new(tree, &writers),
            writers,
            shufflers: overlap::shufflers(tree),
            functions: Functions::default(),
            globals: Globals::default(),
            derivatives: Derivatives::new(tree),
            bounds: loops::bound_variables(tree),
            bound_parameters: loops::bound_parameters(tree),
            rounded_divisors: division::rounded_divisors(tree),
            pass_limit_name: None,
            has_rough_maths: false,
            body: Body::default(),
            out: Lines::default(),
            is_reached: true,
            structs: BTreeMap::new(),
            struct_names: FxHashMap::default(),
        }
    }

    pub fn port(mut self, main: FunctionId) -> Draft {
        let items = &self.tree.units[0].items;
        let mut all = self.opening_comments(items);
        let entry = self.entry(main);
        self.port_what_is_wanted();
        self.keep_uniforms();
        if self.plan.keep == Keep::Everything {
            self.is_reached = false;
            items.iter().for_each(|&item| self.keep_item(item));
            self.port_what_is_wanted();
        }
        let main = self.main_function(&entry);
        let [mut uniforms, mut code] = [Lines::default(), Lines::default()];
        for &item in items {
            match item {
                Item::Variable(id) if self.is_uniform(id) => self.write_global(id, &mut uniforms),
                Item::Variable(id) => self.write_global(id, &mut code),
                Item::Prototype(id) => self.functions.write_prototypes(id, &mut code),
                Item::Function(id) => self.write_function(id, &mut code),
                Item::Struct(_) => {}
            }
        }
        let derivatives = self.derivative_helpers();

        all.paragraph(self.instructions(&entry));
        uniforms.append(self.globals.added_uniforms);
        all.paragraph(uniforms);
        self.helpers.write(&mut all);
        all.paragraph(self.globals.added);
        let structs = self.structs.into_values().map(|(_, lines)| lines);
        let parts = structs.chain(self.own_helpers.into_values());
        for part in parts.chain([derivatives, code]) {
            all.paragraph(part);
        }
        all.append(self.relays);
        all.append(main);
        self.order.mark(&mut all);
        Draft {
            lines: all,
            diagnostics: self.diagnostics,
        }
    }

    fn port_what_is_wanted(&mut self) {
        while self.port_next_function() || self.port_next_global() {}
    }

    fn keep_item(&mut self, item: Item) {
        match item {
            Item::Struct(id) => _ = self.struct_name(id),
            Item::Variable(id) if self.sources.is_users(self.tree[id].span) => {
                self.variable_name(id);
            }
            Item::Function(id) => self.keep_function(id),
            _ => {}
        }
    }

    /// The comments before all code, where a licence would be.
    fn opening_comments(&mut self, items: &[Item]) -> Lines {
        let spans = items.iter().map(|&item| match item {
            Item::Struct(id) => self.tree[id].span,
            Item::Variable(id) => self.tree[id].span,
            Item::Prototype(id) | Item::Function(id) => self.tree[id].header,
        });
        let users = spans.filter(|&span| self.sources.is_users(span));
        let mut lines = Lines::default();
        if let Some(first) = users.min_by_key(|span| span.start) {
            self.comments.lead(0, first, &mut lines);
        }
        lines
    }

    /// The lines that `write` adds, kept apart from those in hand.
    pub fn capture(&mut self, origin: Span, write: impl FnOnce(&mut Self)) -> Lines {
        let outer = std::mem::take(&mut self.out);
        self.out.origin = origin;
        write(self);
        std::mem::replace(&mut self.out, outer)
    }

    /// Reports what cannot be ported, and gives something to stand in its place.
    pub fn refuse(&mut self, span: Span, what: impl Display, help: &str) -> Code {
        let message = format!("{what} cannot be ported to SkSL");
        self.diagnostics.error(span, message).help(help);
        Code::atom("0")
    }

    pub fn warn(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        if self.is_reached {
            let warning = Diagnostic::warning(span, message);
            self.diagnostics.push(warning).help(help);
        }
    }

    pub fn scalar(&self, id: ExprId) -> Option<Scalar> {
        self.tree[id].ty.scalar()
    }

    pub fn holds_array(&self, ty: Type) -> bool {
        self.tree.types.contents(ty).has_array
    }

    /// The name of a type, less any array length. An `int` stands in for a `uint`.
    pub fn type_name(&mut self, ty: Type) -> String {
        let ty = match self.tree.types.innermost(ty) {
            Type::Struct(id) => return self.struct_name(id),
            Type::Basic(basic) if basic.scalar == Scalar::Uint => basic.of(Scalar::Int),
            ty => ty,
        };
        self.tree.type_name(ty, Language::Sksl)
    }

    /// `float name[3]`.
    pub fn declaration(&mut self, ty: Type, name: &str) -> String {
        let Some(array) = self.tree.types.as_array(ty) else {
            return format!("{} {name}", self.type_name(ty));
        };
        if array.element.is_array() {
            let help = "use one dimension, and work out the index";
            self.refuse(self.out.origin, "an array of arrays", help);
        }
        let length = array.length.unwrap_or(1);
        format!("{} {name}[{length}]", self.type_name(ty))
    }

    fn struct_name(&mut self, id: StructId) -> String {
        if let Some((name, _)) = self.structs.get(&id) {
            return name.clone();
        }
        let definition = &self.tree[id];
        let mut name = self.names.keep_unless_builtin(definition.name);
        let count = self.struct_names.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            name = self.names.fresh(&name);
        }
        let lines = self.capture(definition.span, |this| {
            open!(this.out, "struct {name}");
            for member in &definition.members {
                let name = this.names.keep(member.name);
                let declaration = this.declaration(member.ty, &name);
                this.comments
                    .lead(definition.span.start, member.span, &mut this.out);
                emit!(this.out, "{declaration};");
                this.comments.trail(member.span, &mut this.out);
            }
            this.out.close_with("};");
        });
        self.structs.insert(id, (name.clone(), lines));
        name
    }
}
