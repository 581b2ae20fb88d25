//! Instances that own their inputs.

use shadelane::{Buffer, Format, Instance, Layout, RunOptions, Shader, Texture};

const COUNTER: &str = "#version 430
    layout(local_size_x = 2) in;
    layout(binding = 0) buffer Counts { uint counts[]; };
    layout(binding = 0, r32ui) uniform uimage2D doubled;
    void main() {
        uint i = gl_GlobalInvocationID.x;
        counts[i] += 1u;
        imageStore(doubled, ivec2(i, 0), uvec4(2u * counts[i]));
    }";

#[test]
fn an_instance_with_owned_outputs_moves_to_another_thread() {
    let counts = Buffer::owned_writable(&[10u32, 20]);
    let doubled = Texture::blank(Layout::new(Format::R32, 2, 1)).unwrap();
    let mut instance: Instance<'static> = Shader::glsl(COUNTER).unwrap().instance();
    instance.set_buffer(0, counts.clone()).unwrap();
    instance.set_image("doubled", doubled.clone()).unwrap();
    let run = move || instance.dispatch([1, 1, 1], &RunOptions::default());
    std::thread::spawn(run).join().unwrap().unwrap();
    assert_eq!(counts.to_vec::<u32>(), [11, 21]);
    assert_eq!(doubled.buffer().to_vec::<u32>(), [22, 42]);
}
