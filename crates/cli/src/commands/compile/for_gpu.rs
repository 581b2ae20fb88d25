//! The part of `compile` that is for GPUs: any number of files, with reports and a baseline.

use std::path::Path;

use anyhow::{Context, Result, bail};
use shadelane::files::read_text_within;
use shadelane::gpu::baseline::Baseline;
use shadelane::gpu::report::Report;
use shadelane::gpu::{self, Target};

use super::Arguments;
use crate::console::{self, Reported, Usage};
use crate::output;

const MAX_BASELINE_BYTES: usize = 1 << 28;

pub fn run(arguments: &Arguments, target: Target) -> Result<()> {
    if arguments.output.is_some() && arguments.files.len() > 1 {
        bail!(Usage("-o takes the code of one file".into()));
    }
    if !arguments.inputs.is_empty() {
        bail!(Usage(
            "code for a GPU does not depend on inputs such as -u or -i".into()
        ));
    }
    let baseline = arguments
        .baseline
        .as_deref()
        .map(read_baseline)
        .transpose()?;
    let (mut reports, mut has_failed) = (Vec::new(), false);
    for path in &arguments.files {
        match compile(arguments, path, target) {
            Ok(report) => reports.push(report),
            Err(error) if error.is::<Usage>() => return Err(error),
            Err(error) => {
                console::report(error);
                has_failed = true;
            }
        }
    }
    if let Some(baseline) = baseline {
        let comparison = baseline.compare(&reports);
        let text = comparison.to_string();
        // The JSON on standard output may be on its way to being the next baseline.
        match arguments.json {
            true => console::say(text.trim_end()),
            false => console::print(text.trim_end())?,
        }
        if comparison.compared == 0 {
            let target = target.name();
            console::say(format_args!(
                "error: the baseline has none of these files for {target}"
            ));
        }
        has_failed |= !comparison.passes();
    }
    if has_failed {
        bail!(Reported);
    }
    Ok(())
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    let name = path.display();
    let json = read_text_within(path, MAX_BASELINE_BYTES)?;
    Baseline::parse(&json).with_context(|| format!("{name} is not what `compile --json` prints"))
}

fn compile(arguments: &Arguments, path: &Path, target: Target) -> Result<Report> {
    let options = gpu::Options {
        dump_passes: arguments.dump_passes,
        effort: arguments.effort,
    };
    let source = arguments.source.read(path)?;
    let compiled = source.with_options(false, |units, source_options| {
        gpu::compile(units, source_options, target, &options)
    })?;
    console::show(&compiled.warnings);
    console::print_passes(&compiled.passes)?;
    if let Some(path) = &arguments.output {
        output::write(path, &compiled.bytes)?;
    }
    if arguments.json {
        console::print(compiled.report.to_json())?;
    } else if arguments.stats {
        console::print(&compiled.report)?;
    } else if arguments.output.is_none() && arguments.baseline.is_none() {
        console::print(compiled.listing.trim_end())?;
    }
    Ok(compiled.report)
}
