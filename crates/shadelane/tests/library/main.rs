//! Runs shaders through the public API, and compares their values.

mod aliasing;
mod children;
mod compute;
mod costs;
mod float_mode;
mod gpu_corpus;
mod image_formats;
mod known_faults;
mod ownership;
mod port_loops;
mod porting;
mod rasterizer;
mod render;
mod sampling;
mod shader_tests;
mod shadertoy;
mod sized_types;
mod stages;
mod subgroups;
mod wgsl;

use shadelane::{Alpha, Backend, Buffer, Format, Instance, Layout, RunOptions, Shader, Target};

type Color = [f32; 4];

fn on(backend: Backend) -> RunOptions<'static> {
    RunOptions {
        backend,
        ..RunOptions::default()
    }
}

fn every_backend() -> impl Iterator<Item = Backend> {
    Backend::all().filter(|backend| backend.is_available())
}

/// The words of buffer 0 after a dispatch, on which every back end must agree.
fn dispatch(kernel: &Instance, groups: [u32; 3], words: usize) -> Vec<u32> {
    let results = every_backend().map(|backend| {
        let mut words = vec![0; words];
        let mut instance = kernel.clone();
        let buffer = Buffer::writable(&mut words).unwrap();
        instance.set_buffer(0, buffer).unwrap();
        instance.dispatch(groups, &on(backend)).unwrap();
        words
    });
    let agreed = results.reduce(|first, other| {
        assert_eq!(first, other, "the back ends differ");
        first
    });
    agreed.unwrap()
}

/// The words of a picture, on which the fastest back end and the reference must agree.
fn render_words(instance: &Instance, layout: Layout) -> Vec<u32> {
    let [fastest, reference] = [Backend::Auto, Backend::Reference].map(|backend| {
        let mut words = vec![0; layout.words().unwrap()];
        let target = Target::new(&mut words, layout).unwrap();
        instance.render(&target, &on(backend)).unwrap();
        words
    });
    assert_eq!(fastest, reference, "the back ends differ");
    fastest
}

/// A shader's colours as it gave them, with the top row first.
fn render(instance: &Instance, width: u32, height: u32) -> Vec<Color> {
    let layout = Layout::new(Format::Rgba32, width, height).with_alpha(Alpha::Premultiplied);
    bytemuck::cast_slice(&render_words(instance, layout)).to_vec()
}

fn sksl<'a>(text: &str) -> Instance<'a> {
    Shader::sksl(text).unwrap().instance()
}

fn glsl<'a>(text: &str) -> Instance<'a> {
    Shader::glsl(text).unwrap().instance()
}

#[track_caller]
fn assert_near(got: &[f32], want: &[f32]) {
    let is_near = got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(is_near && got.len() == want.len(), "{got:?}, not {want:?}");
}
