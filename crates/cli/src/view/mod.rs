//! The live view: a page in the browser, and the server behind it.

mod frame;
mod scene;
mod server;
mod session;
mod stepper;
mod watcher;

pub use scene::Subject;
pub use server::Server;
pub use session::Session;
pub use watcher::Watcher;
