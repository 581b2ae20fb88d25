//! The operands that texture calls get.

use shadelane_front::Language;
use shadelane_ir::{Callee, Level, Node, Op, TextureAction, TextureOp};
use shadelane_opt::{Passes, optimize};

use crate::support::*;

/// The texture calls that are left once `body` is optimised, each with its constant operands.
fn calls(globals: &str, body: &str) -> Vec<(TextureOp, Vec<u32>)> {
    let text = format!("{globals} vec4 test(int i) {{ return vec4({body}); }}");
    let mut module = module(&text, &testing(Language::Glsl));
    optimize(&mut module, &Default::default(), &mut Passes::default()).unwrap();
    let (function, mut calls) = (module.entry(), Vec::new());
    function.body.walk(&mut |node| {
        if let Node::Call(call) = node
            && let Callee::Texture(op) = call.callee
        {
            let constants = call.args.iter().map(|&arg| function.constant(arg).unwrap());
            calls.push((op, constants.collect()));
        }
    });
    calls
}

#[test]
fn operands_come_in_the_order_of_the_ir() {
    use Level::*;
    let mixed = |floats: &[f32], ints: &[u32]| [&bits(floats), ints].concat();
    for (ty, call, level, operands) in [
        (
            "sampler2D",
            "texture2DProj(s, vec4(2, 4, 9, 2), 3.)",
            Bias,
            bits(&[1., 2., 3.]),
        ),
        (
            "sampler1DShadow",
            "shadow1D(s, vec3(1, 9, 2))",
            Implicit,
            bits(&[1., 2.]),
        ),
        (
            "sampler2DShadow",
            "textureProjLod(s, vec4(2, 4, 6, 2), 4.)",
            Explicit,
            bits(&[1., 2., 3., 4.]),
        ),
        (
            "samplerCubeArrayShadow",
            "texture(s, vec4(1, 2, 3, 4), 5.)",
            Implicit,
            bits(&[1., 2., 3., 4., 5.]),
        ),
        (
            "sampler1DArray",
            "textureGradOffset(s, vec2(1, 2), 3., 4., 5)",
            Gradients,
            mixed(&[1., 2., 3., 4.], &[5]),
        ),
        (
            "sampler2D",
            "textureOffset(s, vec2(1, 2), ivec2(4, 5), 3.)",
            Bias,
            mixed(&[1., 2., 3.], &[4, 5]),
        ),
        (
            "isampler2D",
            "texelFetchOffset(s, ivec2(1, 2), 3, ivec2(4, 5))",
            Explicit,
            vec![1, 2, 3, 4, 5],
        ),
        (
            "layout(r32i) iimage2D",
            "imageAtomicCompSwap(s, ivec2(1, 2), 4, 3)",
            Base,
            vec![1, 2, 3, 4],
        ),
    ] {
        let (op, given) = calls(&format!("uniform {ty} s;"), call).remove(0);
        assert_eq!((op.level, given), (level, operands), "{call}");
        assert_eq!(op.compares, ty.ends_with("Shadow"), "{call}");
    }
}

#[test]
fn a_gather_names_its_channel() {
    let (op, _) = calls("uniform sampler2D s;", "textureGather(s, vec2(0), 2)").remove(0);
    assert_eq!(op.action, TextureAction::Gather(2));
}

const SAMPLERS: &str = "struct S { float f; sampler2D t[2]; }; uniform sampler3D other; uniform S s[2];
    vec4 read(sampler2D t) { return texture(t, vec2(0)); } vec4 second(S s) { return read(s.t[1]); }";

fn textures_read(body: &str) -> Vec<u32> {
    calls(SAMPLERS, body)
        .iter()
        .map(|(op, _)| op.texture.0)
        .collect()
}

#[test]
fn a_function_is_made_again_for_each_sampler() {
    assert_eq!(textures_read("second(s[1]) + read(s[0].t[0])"), [4, 1]);
    let text = format!("{SAMPLERS} vec4 test() {{ return second(s[1]); }}");
    assert!(!module(&text, &testing(Language::Glsl)).has_inst(|inst| inst.op == Op::IEq));
}

#[test]
fn a_run_time_index_chooses_among_the_samplers_of_its_type() {
    let read = textures_read("second(s[i])");
    assert!(
        read.contains(&2) && read.contains(&4) && !read.contains(&0),
        "{read:?}"
    );
}
