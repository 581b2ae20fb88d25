//! Scalar SSA under structured control flow: the form that every front end produces, the
//! optimiser rewrites and every back end reads.
//!
//! # Values
//!
//! A value is a [`Type::Bool`] or a 32-bit [`Type::Word`]. The op decides whether a word is a
//! float or an integer, as on every machine that we target, so a bit cast is no op at all.
//! A constant has no place and is visible in its whole function. Any other value is visible from
//! its definition to the end of its [`Region`], and leaves that only as a construct's result.
//!
//! # Control flow
//!
//! A region is a list of [`Node`]s and an [`Exit`]. There are three constructs: [`If`], [`Block`]
//! and [`Loop`]. [`Exit::Break`] leaves any enclosing block or loop, so `continue`, `return` and
//! `switch` are all breaks out of blocks.
//!
//! # Memory
//!
//! Variables, uniforms and buffers are all a [`Memory`]: an array of words. A load outside one
//! gives 0 and a store there is dropped. The front end clamps array indices itself.
//!
//! # Kernels
//!
//! The CPU back ends run one shape of program, described in [`launch`]. The [`reference`]
//! interpreter defines what it means.

mod builder;
pub mod contract;
mod debug;
pub mod float_mode;
mod function;
mod id;
pub mod interface;
pub mod launch;
pub mod math;
mod memory;
mod module;
mod op;
pub mod reference;
pub mod samples;
pub mod subgroup;
pub mod text;
mod texture;
mod verify;

pub use builder::Builder;
pub use debug::{DebugInfo, Site, SiteKind, SiteType, SlotOwner, Span, TraceSlot};
pub use function::{Block, Call, Callee, Exit, Function, If, Inst, Loop, Node, Precision, Region};
pub use id::{ChildId, FunctionId, Label, MemoryId, SamplerId, Table, TextureId, Value};
pub use interface::Stage;
pub use memory::{Memory, Space};
pub use module::{Input, Jobs, Module, Output};
pub use op::{AtomicOp, Op, SELDOM, TRUE, Type};
pub use texture::{Level, TextureAction, TextureOp, TextureOperands};
pub use verify::{VerifyError, verify};
