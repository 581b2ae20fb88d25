use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use shadelane::media::Memory;
use shadelane::{Buffer, CompileOptions, Language, Shader, Source};

use crate::console;
use crate::engine::{EngineArguments, fastest};

const KERNEL: &str = include_str!("peak.comp");
const GROUP_SIZE: u32 = 256;
/// Multiply-adds in each invocation.
const STEPS: u32 = 2048;
const PERIOD: Duration = Duration::from_millis(100);

/// Measure this machine's multiply-add rate, for float and int at each vector width
#[derive(clap::Args)]
#[command(after_help = "\
Each line has the CRC-32 of the kernel's results, which is the same on every back end, then its
speed at two operations for a multiply-add, and the time of its fastest dispatch.

Example:
  shadelane peak --threads 1")]
pub struct Arguments {
    /// How many work groups of 256 invocations to run
    #[arg(long, value_name = "N", default_value_t = 1024)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=65536))]
    groups: u32,

    /// Print a line of JSON for each kernel
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let options = arguments.engine.start()?;
    let invocations = arguments.groups * GROUP_SIZE;
    for scalar in ["float", "int"] {
        for width in [1, 2, 4, 8, 16] {
            let mut results = Memory::zeroed(invocations as usize)?;
            let mut instance = kernel(scalar, width)?.instance();
            instance.set_buffer(0, Buffer::writable(&mut results)?)?;
            // With no work, it only compiles.
            instance.dispatch([0; 3], &options)?;
            let groups = [arguments.groups, 1, 1];
            let time = fastest(PERIOD, || Ok(instance.dispatch(groups, &options)?))?;

            let name = format!("{scalar}_v{width}");
            let checksum = format!("{:08x}", crc32fast::hash(results.bytes()));
            let ms = time.as_secs_f64() * 1e3;
            let gflops = 2.0 * f64::from(STEPS) * f64::from(invocations) / ms / 1e6;
            console::print(match arguments.json {
                true => json!({"kernel": name, "crc32": checksum, "gflops": gflops, "ms": ms})
                    .to_string(),
                false => format!("{checksum}  {name:10} {gflops:9.3} GFLOP/s {ms:9.3} ms"),
            })?;
        }
    }
    Ok(())
}

fn kernel(scalar: &str, width: u32) -> Result<Shader> {
    let is_float = scalar == "float";
    let vector = match (width.min(4), is_float) {
        (1, _) => scalar.to_owned(),
        (components, true) => format!("vec{components}"),
        (components, false) => format!("ivec{components}"),
    };
    let options = CompileOptions {
        language: Language::Glsl,
        defines: &[
            ("WIDTH", &width.to_string()),
            ("STEPS", &STEPS.to_string()),
            ("IS_FLOAT", if is_float { "1" } else { "0" }),
            ("SCALAR", scalar),
            ("VECTOR", &vector),
        ],
        ..CompileOptions::default()
    };
    Ok(Shader::compile(
        &[Source::new("peak.comp", KERNEL)],
        &options,
    )?)
}
