//! Vertex shaders over arrays, and triangles.

use std::sync::atomic::{AtomicU32, Ordering};

use shadelane::{Batch, Buffer, Format, Layout, Outputs, RowOrder, RunOptions, Target};

use crate::{Color, assert_near, glsl};

/// Vertices at these clip positions, whose varyings hold each one's index.
fn vertices(positions: &[[f32; 4]]) -> Outputs {
    let shader = glsl(
        "#version 330
        in vec4 position;
        out float curved; noperspective out float straight; flat out int last;
        void main() { gl_Position = position; curved = straight = last = gl_VertexID; }",
    );
    let batch = Batch::new(positions.len() as u32).with_input("position", positions);
    shader.run_batch(&batch, &RunOptions::default()).unwrap()
}

#[test]
fn attributes_fill_up_and_outputs_come_back_by_name() {
    let shader = glsl(
        "#version 330
        in vec4 short_one; in mat2 turn; in ivec4 absent;
        out vec2 turned; flat out ivec2 ids;
        void main() {
            gl_Position = short_one;
            turned = turn[1];
            ids = ivec2(gl_VertexID + absent.w, gl_InstanceID);
        }",
    );
    let (short, turn) = ([1.0, 2.0f32], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0f32]);
    let batch = Batch::new(2).with_first_vertex(10).with_instance(3);
    let batch = batch
        .with_input("short_one", &short)
        .with_input("turn", &turn);
    let options = RunOptions::default();
    let outputs = shader.run_batch(&batch, &options).unwrap();
    let positions: &[Color] = outputs.get("gl_Position").unwrap();
    assert_eq!(positions, [[1.0, 0.0, 0.0, 1.0], [2.0, 0.0, 0.0, 1.0]]);
    assert_eq!(outputs.get::<f32>("turned").unwrap(), [2.0, 3.0, 6.0, 7.0]);
    assert_eq!(outputs.get::<i32>("ids").unwrap(), [11, 3, 12, 3]);

    for (name, values) in [("misspelt", &turn[..]), ("turn", &turn[..3])] {
        let batch = Batch::new(2).with_input(name, values);
        assert!(shader.run_batch(&batch, &options).is_err());
    }
}

#[test]
fn varyings_are_interpolated_with_perspective() {
    let fragment = glsl(
        "#version 330
        in float curved; noperspective in float straight; flat in int last;
        out vec4 color;
        void main() { color = vec4(curved, straight, last, gl_FragCoord.w); }",
    );
    // The only pixel's centre has the window weights 1/2, 1/4 and 1/4.
    let corners = [
        [-1.0, -1.0, 0.0, 1.0],
        [6.0, -2.0, 0.0, 2.0],
        [-4.0, 12.0, 0.0, 4.0],
    ];
    let mut pixel = [0f32; 4];
    let target = Target::new(&mut pixel, Layout::new(Format::Rgba32, 1, 1)).unwrap();
    let options = RunOptions::default();
    let drawn = fragment.draw_triangles(&vertices(&corners), &[[0, 1, 2]], &target, &options);
    drawn.unwrap();
    assert_near(&pixel, &[0.25 / 0.6875, 0.75, 2.0, 0.6875]);
}

/// How often each pixel of a 16x16 picture is shaded.
fn coverage(positions: &[[f32; 4]], triangles: &[[u32; 3]]) -> Vec<u32> {
    let mut fragment = glsl(
        "#version 430
        layout(std430) buffer Counts { uint counts[16][16]; };
        void main() {
            uint one = uint(dFdx(gl_FragCoord.x));
            atomicAdd(counts[int(gl_FragCoord.y)][int(gl_FragCoord.x)], one);
        }",
    );
    let counts: Vec<_> = (0..256).map(|_| AtomicU32::new(0)).collect();
    fragment.set_buffer(0, Buffer::shared(&counts)).unwrap();
    let mut pixels = [0u32; 256];
    let layout = Layout::new(Format::Rgba8, 16, 16).with_rows(RowOrder::Coordinate);
    let (target, options) = (
        Target::new(&mut pixels, layout).unwrap(),
        Default::default(),
    );
    let drawn = fragment.draw_triangles(&vertices(positions), triangles, &target, &options);
    drawn.unwrap();
    counts.iter().map(|c| c.load(Ordering::Relaxed)).collect()
}

#[test]
fn triangles_that_share_edges_cover_each_pixel_once() {
    // The hub is on a pixel's centre, and the spokes run through others and out of view.
    let hub = 1.0 / 16.0;
    let rim = [
        [9, 0],
        [7, 7],
        [0, 5],
        [-8, 3],
        [-6, 0],
        [-4, -4],
        [0, -7],
        [5, -3],
    ];
    let mut positions: Vec<_> = rim
        .map(|[x, y]| [hub + x as f32, hub + y as f32, 0.0, 1.0])
        .into();
    positions.push([hub, hub, 0.0, 1.0]);
    let fan = [0, 1, 2, 3, 4, 5, 6, 7].map(|i| [8, (i + i % 2) % 8, (i + 1 - i % 2) % 8]);
    assert_eq!(coverage(&positions, &fan), [1; 256]);
}

#[test]
fn the_view_volume_clips() {
    // Depth is 1 down the middle of the picture, and passes it to the right.
    let deep = [
        [-1.0, -1.0, 0.0, 1.0],
        [3.0, -1.0, 4.0, 1.0],
        [-1.0, 3.0, 0.0, 1.0],
    ];
    let left_half = [[1; 8], [0; 8]].concat().repeat(16);
    assert_eq!(coverage(&deep, &[[0, 1, 2]]), left_half);
    let behind = deep.map(|position| position.map(|part| -part));
    assert_eq!(coverage(&behind, &[[0, 1, 2]]), [0; 256]);
    let broken = [deep[0], deep[1], [f32::NAN; 4]];
    assert_eq!(coverage(&broken, &[[0, 1, 2], [0, 0, 1]]), [0; 256]);
}
