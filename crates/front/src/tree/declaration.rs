//! Units, functions and variables.

use super::{ExprId, FunctionId, List, Precision, Qualifiers, StmtId, StructId, VariableId};
use crate::names::Name;
use crate::scalar::Derived;
use crate::source::Span;
use crate::types::Type;
use crate::{Diagnostic, Dialect};

/// One source file with its prelude and includes.
#[derive(Clone, Debug)]
pub struct Unit {
    /// For SkSL, its stage is the one that `main` has.
    pub dialect: Dialect,
    /// The declarations at file scope, in order.
    pub items: Vec<Item>,
    /// The variables at file scope in order, and the built-in ones that it names among them.
    pub globals: Vec<VariableId>,
    /// The functions that it declares or defines.
    pub functions: Vec<FunctionId>,
    /// The definition of `main`.
    pub main: Option<FunctionId>,
    /// From `layout(local_size_x = ...) in`.
    pub local_size: Option<([u32; 3], Span)>,
    /// Faults that let it compile alone, and stop it from being linked.
    pub link_errors: Vec<Diagnostic>,
    /// The index of each loop in SkSL of version 100, and how often the loop runs.
    pub loop_iterations: Vec<(VariableId, u32)>,
    /// What the checker met that only an older Skia refuses.
    pub older_skia_refusals: Vec<Diagnostic>,
}

/// A declaration at file scope.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    Struct(StructId),
    Variable(VariableId),
    Prototype(FunctionId),
    Function(FunctionId),
}

/// One overload. Its prototypes and its definition within a unit are all the same function.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    /// Of the name: in the definition, if there is one.
    pub span: Span,
    /// From the result's type to the closing parenthesis.
    pub header: Span,
    pub result: Type,
    pub result_qualifiers: Qualifiers,
    pub parameters: List<VariableId>,
    /// A block. If there is none, another unit may have the definition.
    pub body: Option<StmtId>,
    /// The calls in its body. No function of one unit reaches itself through them.
    pub calls: Vec<(FunctionId, Span)>,
}

/// A global, local or parameter, or the instance of a block.
#[derive(Clone, Debug)]
pub struct Variable {
    /// [`Name::NONE`] for an unnamed parameter, or a block whose members are bare names.
    pub name: Name,
    /// Of the name. A built-in variable has the default span unless it is declared again.
    pub span: Span,
    /// For an array that was declared with no length, this is its final type, and expressions
    /// that name it may show the earlier one.
    pub ty: Type,
    pub qualifiers: Qualifiers,
    pub initializer: Option<ExprId>,
    /// Its scalars, if it is a constant.
    pub value: Option<List<u32>>,
    pub builtin: Option<BuiltinVariable>,
    /// Whether its length is one more than the highest index used, and so may grow in linking.
    pub is_implicitly_sized: bool,
    /// The first expression that names it.
    pub(crate) first_use: Option<ExprId>,
    /// Whether any expression reads it, reached or not.
    pub is_read: bool,
    /// Whether any expression writes it, reached or not. Its initialiser does not count.
    pub is_written: bool,
}

impl Variable {
    pub fn new(name: Name, span: Span, ty: Type, qualifiers: Qualifiers) -> Self {
        Self {
            name,
            span,
            ty,
            qualifiers,
            initializer: None,
            value: None,
            builtin: None,
            is_implicitly_sized: false,
            first_use: None,
            is_read: false,
            is_written: false,
        }
    }

    pub fn precision(&self) -> Option<Precision> {
        self.qualifiers.precision
    }
}

/// A variable that the language declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltinVariable {
    Position,
    PointSize,
    VertexId,
    InstanceId,
    FragCoord,
    FrontFacing,
    PointCoord,
    HelperInvocation,
    FragColor,
    FragData,
    FragDepth,
    GlobalInvocationId,
    LocalInvocationId,
    BaseVertex,
    BaseInstance,
    DrawId,
    Derived(Derived),
    WorkGroupId,
    NumWorkGroups,
    /// One that works like a declared constant, uniform, input or output of its name, such as
    /// `gl_MaxDrawBuffers`, `gl_ModelViewMatrix`, `gl_Vertex` or `gl_TexCoord`.
    Plain,
}
