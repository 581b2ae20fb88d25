//! Traces, the player, the search for faults, `show`, 16-bit rounding and listings.

mod faults;
mod listing;
mod player;
mod show;
mod traces;

use shadelane::debug::{Debugger, Trace};
use shadelane::{
    Alpha, Backend, CompileOptions, Format, Instance, Language, Layout, RunOptions, Source, Target,
};

type Color = [f32; 4];

fn on(backend: Backend) -> RunOptions<'static> {
    RunOptions {
        backend,
        ..RunOptions::default()
    }
}

const BACKENDS: [Backend; 3] = [Backend::Auto, Backend::Pipeline, Backend::Reference];

fn options_for(text: &str) -> CompileOptions<'static> {
    let is_sksl = text.contains("half4 main");
    CompileOptions {
        language: [Language::Glsl, Language::Sksl][usize::from(is_sksl)],
        ..CompileOptions::default()
    }
}

fn debugger(text: &str) -> Debugger {
    Debugger::compile(&[Source::new("test", text)], &options_for(text)).unwrap()
}

fn layout([width, height]: [u32; 2]) -> Layout {
    Layout::new(Format::Rgba32, width, height).with_alpha(Alpha::Premultiplied)
}

/// A shader's colours as it gave them, with the top row first.
fn render_on(backend: Backend, instance: &Instance, size: [u32; 2]) -> Vec<Color> {
    let mut colors = vec![[0.0; 4]; (size[0] * size[1]) as usize];
    let target = Target::new(&mut colors, layout(size)).unwrap();
    instance.render(&target, &on(backend)).unwrap();
    colors
}

fn render(instance: &Instance, size: [u32; 2]) -> Vec<Color> {
    render_on(Backend::Pipeline, instance, size)
}

fn bits(colors: &[Color]) -> Vec<[u32; 4]> {
    colors.iter().map(|color| color.map(f32::to_bits)).collect()
}

/// The trace of a pixel of an 8x2 picture, on which every back end must agree.
fn trace(text: &str, pixel: [u32; 2]) -> Trace {
    let debugger = debugger(text);
    let instance = debugger.shader().instance();
    let backends = Backend::all().filter(|backend| backend.is_available());
    let traced = |backend| debugger.trace_pixel(&instance, pixel, [8, 2], &on(backend));
    let mut traces: Vec<_> = backends.map(|b| traced(b).unwrap().trace).collect();
    traces.dedup();
    assert_eq!(traces.len(), 1, "the back ends differ");
    traces.remove(0)
}

/// Each pixel takes its own way through it.
const WINDING: &str = "struct Hit { float2 at; int steps[2]; };
float twice(float x) {
    if (x > 4) return -1;
    return 2 * x;
}
float nested(float x, out Hit hit) {
    hit.steps[1] = 7;
    return twice(x) + 1;
}
half4 main(float2 xy) {
    float sum = 0;
    for (int i = 0; i < 9; i++) {
        if (i == 1) continue;
        if (float(i) > xy.x) break;
        sum += float(i) * 0.1;
    }
    Hit hit;
    float y = nested(xy.x, hit);
    return half4(sum, y, sin(sum * y + xy.y), 1);
}";
