//! Builds the Vulkan driver into a release of the command, since `cargo install` and a wheel each
//! install one file. Any other build uses the driver that `cargo build` leaves beside it.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

const DRIVER: &str = "libshadelane_vulkan.so";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rustc-check-cfg=cfg(embeds_driver)");
    let (out, target) = (PathBuf::from(var("OUT_DIR")?), var("TARGET")?);
    let has_driver = var("CARGO_CFG_TARGET_OS")? == "linux" && Path::new("../vulkan").exists();
    let driver = if has_driver && var("PROFILE")? == "release" {
        let mut cargo = Command::new(var("CARGO")?);
        cargo.args([
            "build",
            "--release",
            "--package",
            "shadelane-vulkan",
            "--target",
            &target,
        ]);
        if !cargo.arg("--target-dir").arg(&out).status()?.success() {
            return Err("the Vulkan driver did not build".into());
        }
        println!("cargo::rustc-cfg=embeds_driver");
        println!("cargo::rerun-if-changed=..");
        out.join(target).join("release")
    } else {
        println!("cargo::rerun-if-changed=build.rs");
        let is_profile = |folder: &&Path| folder.join("build").is_dir();
        out.ancestors().find(is_profile).unwrap_or(&out).to_owned()
    };
    println!(
        "cargo::rustc-env=SHADELANE_DRIVER={}",
        driver.join(DRIVER).display()
    );
    Ok(())
}
