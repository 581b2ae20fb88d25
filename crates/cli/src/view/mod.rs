//! The live view: a page in the browser, and the server behind it.

mod controls;
mod frame;
mod scene;
mod server;
mod session;
mod settings;
mod stepper;
mod tab;
mod watcher;

pub use scene::Subject;
pub use server::Server;
pub use session::Session;

/// The compiler needs what a main thread has.
const STACK_BYTES: usize = 8 << 20;
