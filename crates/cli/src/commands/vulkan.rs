use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::engine::EngineArguments;
use crate::{console, output};

const LIBRARY: &str = "libshadelane_vulkan.so";

/// Run a program on Shadelane's Vulkan driver
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane vulkan -- cargo test
  shadelane vulkan --find-nan -- python scene.py
  export VK_DRIVER_FILES=$(shadelane vulkan --manifest)")]
pub struct Arguments {
    /// The program, and its arguments
    #[arg(
        last = true,
        value_name = "COMMAND",
        required_unless_present = "manifest"
    )]
    command: Vec<OsString>,
    /// Print the path of the driver's manifest, for VK_DRIVER_FILES
    #[arg(long, conflicts_with_all = ["command", "find_nan", "profile", "backend", "threads", "time_limit"])]
    manifest: bool,
    /// Report each pipeline and line that makes a NaN or an infinity, or has an index out of range
    #[arg(long)]
    find_nan: bool,
    /// Print the time by pipeline when the program ends
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the Vulkan driver is only for Linux"
    );
    let manifest = install()?;
    let Some((program, rest)) = arguments.command.split_first() else {
        return console::print_exactly(manifest.display());
    };
    let mut command = Command::new(program);
    // The second is the name that loaders before 1.3.207 know.
    command
        .args(rest)
        .env("VK_DRIVER_FILES", &manifest)
        .env("VK_ICD_FILENAMES", &manifest);
    command.envs(arguments.engine.variables()?);
    if arguments.find_nan {
        // wgpu then keeps each shader's source lines. To its Python binding, "1" means something else.
        command.envs([("SHADELANE_FIND_NAN", "1"), ("WGPU_DEBUG", "true")]);
    }
    if arguments.profile {
        command.env("SHADELANE_PROFILE", "1");
    }
    Err(become_command(command)).with_context(|| format!("cannot run {}", program.display()))
}

#[cfg(unix)]
fn become_command(mut command: Command) -> std::io::Error {
    std::os::unix::process::CommandExt::exec(&mut command)
}

#[cfg(not(unix))]
fn become_command(_: Command) -> std::io::Error {
    std::io::ErrorKind::Unsupported.into()
}

#[cfg(embeds_driver)]
fn driver() -> Result<Cow<'static, [u8]>> {
    Ok(Cow::Borrowed(include_bytes!(env!("SHADELANE_DRIVER"))))
}

#[cfg(not(embeds_driver))]
fn driver() -> Result<Cow<'static, [u8]>> {
    let bytes = std::fs::read(env!("SHADELANE_DRIVER"));
    Ok(Cow::Owned(bytes.context(
        "this build has no driver: run `cargo build`, or build a release",
    )?))
}

/// Puts the driver and its manifest in the user's cache, and gives the manifest's path.
fn install() -> Result<PathBuf> {
    let driver = driver()?;
    let cache =
        dirs::cache_dir().context("there is no cache folder for the driver: set XDG_CACHE_HOME")?;
    // Each build has a folder of its own, so none replaces a driver that is in use.
    let folder = cache.join(format!("shadelane/vulkan-{:08x}", crc32fast::hash(&driver)));
    let created = std::fs::create_dir_all(&folder);
    created.with_context(|| {
        format!(
            "cannot make {}; XDG_CACHE_HOME names another place",
            folder.display()
        )
    })?;
    let manifest = json!({
        "file_format_version": "1.0.0",
        "ICD": {"library_path": format!("./{LIBRARY}"), "api_version": "1.2.0"},
    });
    let (path, text) = (folder.join("shadelane_icd.json"), manifest.to_string());
    for (path, contents) in [
        (&folder.join(LIBRARY), &driver[..]),
        (&path, text.as_bytes()),
    ] {
        if !std::fs::read(path).is_ok_and(|found| found == contents) {
            output::write(path, contents)?;
        }
    }
    Ok(path)
}
