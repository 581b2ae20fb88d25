//! Random programs from the shader generator. `SHADELANE_SEEDS=0..2000` tries more of them.

use shadelane_front::Language;
use shadelane_generator::{Shader, Stage};
use shadelane_gpu::testing::seeds;
use shadelane_r700::Options;

use crate::support::{agree, try_module};

fn fault(text: &str, seed: u64) -> Option<String> {
    try_module(Language::Glsl, text, false).ok()?;
    // Effort 0 tries one form of the program, and any other tries them all.
    let options = Options {
        effort: if seed.is_multiple_of(3) { 4 } else { 0 },
        ..Options::default()
    };
    agree(Language::Glsl, text, 0.0, &options).err()
}

#[test]
fn random_shaders_give_the_reference_values() {
    for seed in seeds(12) {
        let stage = [Stage::Vertex, Stage::Fragment][seed as usize % 2];
        let options = shadelane_generator::Options {
            bit_functions: seed % 4 < 2,
            ..shadelane_generator::Options::exact(stage)
        };
        let shader = Shader::generate(seed, &options);
        try_module(Language::Glsl, &shader.text(), false).unwrap();
        if let Some(first) = fault(&shader.text(), seed) {
            let small = shader.shrink(|text| fault(text, seed).is_some()).text();
            panic!("seed {seed}: {first}\n{small}\n{:?}", fault(&small, seed));
        }
    }
}
