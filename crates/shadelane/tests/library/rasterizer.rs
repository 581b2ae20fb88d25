//! The rasteriser, against values that are worked out here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use shadelane::raster::*;
use shadelane::{Backend, Buffer, Compare, Rect, RunOptions};

use crate::{every_backend, glsl, on};

/// More than one tile each way, and no whole number of quads.
const SIZE: [u32; 2] = [141, 37];
const PIXELS: usize = (SIZE[0] * SIZE[1]) as usize;
const FLOAT: TexelFormat = TexelFormat::new([32, 0, 0, 0], Encoding::Float);
const BYTE: TexelFormat = TexelFormat::new([8, 0, 0, 0], Encoding::Uint);
const ONE: Factor = Factor::OneMinus(Term::Zero);
const ADD: Equation = Equation {
    source: ONE,
    destination: ONE,
    op: BlendOp::Add,
};
const ALL: [f32; 4] = [-1e6, -1e6, 1e6, 1e6];

/// x and y in pixels, the depth, and a value for the fragment shader.
type Vertex = [f32; 4];

fn draw(vertices: &[Vertex], topology: Topology, body: &str) -> Draw<'static> {
    let vertex = glsl(&format!(
        "#version 450
        layout(location = 0) in vec4 given; out float value;
        void main() {{
            vec2 pixel = given.xy + vec2(gl_InstanceIndex, 0);
            gl_Position = vec4(pixel / vec2({}, {}) * 2.0 - 1.0, given.z, 1);
            gl_PointSize = value = given.w;
        }}",
        SIZE[0], SIZE[1]
    ));
    let fragment = glsl(&format!(
        "#version 450\nin float value; out float color; void main() {{ color = value; {body} }}"
    ));
    let attribute = Attribute {
        location: 0,
        format: TexelFormat::even(4, 32, Encoding::Float),
        buffer: Buffer::owned_writable(vertices),
        offset: 0,
        stride: 16,
        is_instanced: false,
    };
    let state = State {
        topology,
        ..State::new(SIZE)
    };
    Draw::new(
        Vertices::Shader(vertex.into(), [attribute].into()),
        Some(fragment.into()),
        vertices.len() as u32,
        state,
    )
}

fn corners([left, top, right, bottom]: [f32; 4], depth: f32, value: f32) -> [Vertex; 4] {
    [[left, top], [right, top], [left, bottom], [right, bottom]].map(|[x, y]| [x, y, depth, value])
}

fn card(sides: [f32; 4], depth: f32, value: f32) -> Draw<'static> {
    draw(&corners(sides, depth, value), Topology::TriangleStrip, "")
}

fn adding(mut draw: Draw) -> Draw {
    draw.state.writes[0].blend = Some([ADD; 2]);
    draw
}

fn tested(mut draw: Draw, compare: Compare) -> Draw {
    (draw.state.depth_test, draw.state.writes_depth) = (Some(compare), true);
    draw
}

/// The resolved colours, from a clear colour of 0, depth of 0.5 and stencil value of 0.
fn run(draws: &[Draw], samples: u32, options: &RunOptions) -> Vec<f32> {
    let surface = |format, samples| {
        Surface::new(
            Buffer::zeroed(PIXELS * samples as usize).unwrap(),
            format,
            SIZE,
        )
    };
    let cleared = |format, value: f32| Attachment {
        clear: Some([value.to_bits(); 4]),
        ..surface(format, samples).into()
    };
    let picture = surface(FLOAT, 1);
    let pass = Pass {
        samples,
        colors: vec![Some(Attachment {
            resolve: Some(picture.clone()),
            ..cleared(FLOAT, 0.0)
        })],
        depth: Some(cleared(FLOAT, 0.5)),
        stencil: Some(cleared(BYTE, 0.0)),
        ..Pass::new(Rect::new(0, 0, SIZE[0], SIZE[1]))
    };
    Rasterizer::default().draw(&pass, draws, options).unwrap();
    picture.texels.to_vec()
}

#[track_caller]
fn check(draws: &[Draw], samples: u32, expected: impl Fn(u32, u32) -> f32) {
    for (index, found) in (0..).zip(run(draws, samples, &RunOptions::default())) {
        let (x, y) = (index % SIZE[0], index / SIZE[0]);
        assert_eq!(found, expected(x, y), "at {x},{y}");
    }
}

fn within([left, top, right, bottom]: [u32; 4], x: u32, y: u32) -> f32 {
    ((left..right).contains(&x) && (top..bottom).contains(&y)).into()
}

#[test]
fn a_centre_on_a_top_or_left_edge_is_covered_within_the_scissor() {
    let mut own = adding(card([2.5, 1.5, 135.5, 35.5], 0.0, 1.0));
    check(&[own.clone()], 1, |x, y| within([2, 1, 135, 35], x, y));
    own.state.scissor = Rect::new(5, 3, 126, 30);
    check(&[own], 1, |x, y| within([5, 3, 131, 33], x, y));
    check(&[adding(card(ALL, 0.0, 1.0))], 1, |_, _| 1.0);
}

#[test]
fn random_triangles_cover_what_exact_arithmetic_says() {
    let mut seed = 1u32;
    let mut next = |range: u32| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        i64::from((seed >> 8) % range)
    };
    // In quarters of a pixel, so that edges often pass through samples.
    let triangle = |reach: u32| {
        let centre = SIZE.map(|side| next(4 * side));
        [(); 3].map(|()| centre.map(|place| place + next(2 * reach) - i64::from(reach)))
    };
    let triangles = Vec::from_iter([6, 40, 300, 12_000].repeat(30).into_iter().map(triangle));
    let vertices = triangles
        .as_flattened()
        .iter()
        .map(|&[x, y]| [x as f32 / 4.0, y as f32 / 4.0, 0.0, 1.0]);
    let plain = adding(draw(&Vec::from_iter(vertices), Topology::Triangles, ""));
    // In sixteenths.
    let covers = |corners: &[[i64; 2]; 3], [x, y]: [i64; 2]| {
        let [a, b, c] = corners.map(|corner| corner.map(|place| 4 * place));
        let area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
        [(a, b), (b, c), (c, a)].iter().all(|(from, to)| {
            let [across, down] =
                [from[1] - to[1], to[0] - from[0]].map(|step| step * area.signum());
            (across * (x - from[0]) + down * (y - from[1]), across, down) > (0, 0, 0)
        })
    };
    for samples in [&[[8, 8]][..], &[[6, 2], [14, 6], [2, 10], [10, 14]]] {
        let expected = |x: u32, y: u32| {
            let count = |[right, down]: &[i64; 2]| {
                triangles
                    .iter()
                    .filter(|own| {
                        covers(own, [16 * i64::from(x) + right, 16 * i64::from(y) + down])
                    })
                    .count()
            };
            samples.iter().map(count).sum::<usize>() as f32 / samples.len() as f32
        };
        for own in [plain.clone(), tested(plain.clone(), Compare::Always)] {
            check(&[own], samples.len() as u32, expected);
        }
    }
}

/// Two triangles over four [`corners`]: turned so many steps, and cut along either diagonal.
fn halves(corners: [Vertex; 4], turns: usize, is_mirrored: bool) -> Vec<Vertex> {
    let mut triangles = [[0, 1, 2], [2, 1, 3]];
    triangles[0].rotate_left(turns % 3);
    triangles[1].rotate_left(turns / 3);
    let order = triangles.as_flattened().iter();
    Vec::from_iter(order.map(|place| corners[place ^ usize::from(is_mirrored)]))
}

#[test]
fn two_triangles_give_their_own_values_whether_or_not_they_are_one_rectangle() {
    // The first is small enough for the queue. The last values lie in no plane.
    let boxes = [[125, 29, 133, 37], [5, 3, 133, 35]];
    let values = [
        [8.0, 8.0, 8.0, 8.0],
        [0.0, 64.0, 0.0, 64.0],
        [64.0, 64.0, 0.0, 0.0],
        [0.0, 64.0, 32.0, 96.0],
        [0.0, 0.0, 0.0, 64.0],
    ];
    for (sides, values) in boxes
        .into_iter()
        .flat_map(|own| values.map(|values| (own, values)))
    {
        let [left, top, right, bottom] = sides.map(|side| side as f32);
        let mut four = corners([left, top, right, bottom], 0.0, 0.0);
        (0..4).for_each(|corner| four[corner][3] = values[corner]);
        for turns in [0, 4, 5, 7] {
            let is_mirrored = turns % 2 == 1;
            let [a, b, c, d] = [0, 1, 2, 3].map(|corner| values[corner ^ usize::from(is_mirrored)]);
            let own = adding(draw(
                &halves(four, turns, is_mirrored),
                Topology::Triangles,
                "color = round(value * 16.0);",
            ));
            check(&[own], 1, |x, y| {
                let u = (x as f32 + 0.5 - left) / (right - left);
                let (u, v) = (
                    if is_mirrored { 1.0 - u } else { u },
                    (y as f32 + 0.5 - top) / (bottom - top),
                );
                let value = match u + v < 1.0 {
                    true => a + (b - a) * u + (c - a) * v,
                    false => d + (c - d) * (1.0 - u) + (b - d) * (1.0 - v),
                };
                16.0 * value * within(sides, x, y)
            });
        }
    }
}

#[test]
fn a_rectangle_faces_the_way_that_its_halves_do() {
    let (sides, body) = ([4, 2, 68, 34], "color = gl_FrontFacing ? 1.0 : 2.0;");
    let four = corners(sides.map(|side| side as f32), 0.0, 0.0);
    for (turns, is_mirrored) in (0..9).map(|turns| (turns, turns % 2 == 1)) {
        let mut vertices = halves(four, turns, is_mirrored);
        let facing = if is_mirrored { 1.0 } else { 2.0 };
        let mut own = adding(draw(&vertices, Topology::Triangles, body));
        check(&[own.clone()], 1, |x, y| facing * within(sides, x, y));
        own.state.culls = [is_mirrored, !is_mirrored];
        check(&[own], 1, |_, _| 0.0);

        vertices.swap(4, 5);
        let found = run(
            &[draw(&vertices, Topology::Triangles, body)],
            1,
            &RunOptions::default(),
        );
        assert_eq!(found.iter().sum::<f32>(), 3.0 * 32.0 * 32.0);
    }
}

#[test]
fn a_triangle_fills_the_viewport_only_as_far_as_its_long_side() {
    for width in [282, 281, 256] {
        let far = width as f32;
        let vertices = [[0.0; 4], [far, 0.0, 0.0, far], [0.0, 74.0, 0.0, 0.0]];
        let own = adding(draw(
            &vertices,
            Topology::Triangles,
            "color = round(2.0 * value);",
        ));
        check(&[own], 1, |x, y| {
            let is_inside = (2 * x + 1) * 74 + (2 * y + 1) * width < 2 * 74 * width;
            (2 * x + 1) as f32 * f32::from(is_inside)
        });
    }
}

#[test]
fn rectangles_in_place_keep_their_turn_among_queued_triangles() {
    let slope = |sides: [f32; 4]| {
        let mut four = corners(sides, 0.0, 0.0);
        (four[1][3], four[3][3]) = (sides[2] - sides[0], sides[2] - sides[0]);
        draw(
            &four,
            Topology::TriangleStrip,
            "if (gl_FragCoord.y < 9.0) discard; color = round(8.0 * dFdx(value));",
        )
    };
    let draws = [
        card([0.0, 0.0, 10.0, 20.0], 0.0, 1.0),
        slope([3.0, 1.0, 139.0, 36.0]),
        adding(card([1.0, 5.0, 11.0, 15.0], 0.0, 2.0)),
        adding(card([2.0, 7.0, 131.0, 33.0], 0.0, 16.0)),
    ];
    let expected = |x, y| {
        let below = f32::max(
            within([0, 0, 10, 20], x, y),
            8.0 * within([3, 9, 139, 36], x, y),
        );
        below + 2.0 * within([1, 5, 11, 15], x, y) + 16.0 * within([2, 7, 131, 33], x, y)
    };
    check(&draws, 1, expected);
    let first = run(&draws, 1, &RunOptions::default());
    for backend in every_backend() {
        assert!(run(&draws, 1, &on(backend)) == first, "{backend}");
    }
}

#[test]
fn many_small_draws_keep_their_own_vertices_and_scissors() {
    let points =
        Vec::from_iter((0..SIZE[0]).map(|x| [x as f32 + 0.5, 3.5, 0.0, (3 + x % 5 * 2) as f32]));
    let plain = adding(draw(&points, Topology::Points, ""));
    let draws = Vec::from_iter((0..SIZE[0]).map(|x| {
        let mut own = Draw {
            elements: [x, 1],
            ..plain.clone()
        };
        own.state.scissor = Rect::new(x, 3, 1, 1 + x % 2);
        // With no fragment shader, a vertex has fewer words.
        own.fragment.take_if(|_| x % 7 == 0);
        own
    }));
    check(&draws, 1, |x, y| {
        (3 + x % 5 * 2) as f32 * within([0, 3, SIZE[0], 4 + x % 2], x, y) * f32::from(x % 7 != 0)
    });
}

#[test]
fn each_depth_comparison() {
    use Compare::*;
    let by_what_passes = [
        Never,
        Less,
        Equal,
        LessOrEqual,
        Greater,
        NotEqual,
        GreaterOrEqual,
        Always,
    ];
    for (passing, compare) in by_what_passes.into_iter().enumerate() {
        let draws = [(0.25, 1.0), (0.5, 2.0), (0.75, 4.0)].map(|(depth, bit)| {
            let mut own = adding(card(ALL, depth, bit));
            own.state.depth_test = Some(compare);
            own
        });
        check(&draws, 1, |_, _| passing as f32);
    }
}

#[test]
fn a_discarded_pixel_writes_no_depth_and_is_not_counted() {
    let (near, passed) = (corners(ALL, 0.1, 1.0), Arc::new(AtomicU64::new(0)));
    let mut near = tested(
        draw(
            &near,
            Topology::TriangleStrip,
            "if (gl_FragCoord.x > 7.0) discard;",
        ),
        Compare::Less,
    );
    near.samples_passed = Some(Arc::clone(&passed));
    check(
        &[near, tested(card(ALL, 0.2, 2.0), Compare::Less)],
        1,
        |x, _| if x < 7 { 1.0 } else { 2.0 },
    );
    assert_eq!(passed.load(Relaxed), 7 * u64::from(SIZE[1]));
}

#[test]
fn a_shader_or_a_bias_moves_the_depth() {
    let own = draw(
        &corners(ALL, 0.9, 1.0),
        Topology::TriangleStrip,
        "gl_FragDepth = gl_FragCoord.y / 20.0;",
    );
    check(&[tested(own, Compare::Less)], 1, |_, y| (y < 10).into());
    let mut biased = tested(card(ALL, 0.5, 1.0), Compare::Less);
    check(&[biased.clone()], 1, |_, _| 0.0);
    biased.state.depth_bias = Some(DepthBias {
        constant: -1.0,
        ..Default::default()
    });
    check(&[biased], 1, |_, _| 1.0);
}

#[test]
fn a_stencil_masks_a_later_draw() {
    let stencilled = |mut own: Draw<'static>, compare, pass| {
        let face = Stencil {
            compare,
            pass,
            reference: 2,
            compare_mask: 255,
            write_mask: 255,
            ..Default::default()
        };
        own.state.stencil = Some([face; 2]);
        own
    };
    let marks = [[0.0, 0.0, 30.0, 20.0], [20.0, 5.0, 140.0, 30.0]].map(|sides| {
        stencilled(
            Draw {
                fragment: None,
                ..card(sides, 0.0, 0.0)
            },
            Compare::Always,
            StencilOp::IncrementAndWrap,
        )
    });
    let fill = stencilled(card(ALL, 0.0, 1.0), Compare::Equal, StencilOp::Keep);
    check(&[&marks[..], &[fill]].concat(), 4, |x, y| {
        within([20, 5, 30, 20], x, y)
    });
}

#[test]
fn points_lines_and_culling() {
    let point = adding(draw(
        &[[130.0, 32.0, 0.0, 6.0]],
        Topology::Points,
        "color = gl_PointCoord.x > 0.5 ? 1.0 : 0.0;",
    ));
    check(&[point], 1, |x, y| within([130, 29, 133, 35], x, y));
    let line = adding(draw(
        &[[-1e5, 4.5, 0.0, 1.0], [50.0, 4.5, 0.0, 1.0]],
        Topology::Lines,
        "",
    ));
    check(&[line], 1, |x, y| within([0, 4, 50, 5], x, y));
    let mut clockwise = card(ALL, 0.0, 1.0);
    clockwise.state.culls = [false, true];
    check(&[clockwise.clone()], 1, |_, _| 0.0);
    clockwise.state.is_clockwise_front = true;
    check(&[clockwise], 1, |_, _| 1.0);
}

#[test]
fn strips_restart_across_pieces_and_waves() {
    let mut own = adding(card([0.0, 0.0, 1.0, 1.0], 0.0, 1.0));
    let indices = [0u16, 1, 2, 3, u16::MAX].repeat(2_000);
    own.indices = Some(Indices {
        buffer: Buffer::owned_writable(&indices),
        is_wide: false,
        base_vertex: 0,
    });
    (own.elements, own.instances, own.state.restarts) = ([0, indices.len() as u32], [3, 110], true);
    check(&[own], 1, |x, y| 2_000.0 * within([3, 0, 113, 1], x, y));
}

#[test]
fn every_back_end_and_thread_count_gives_the_same_bits() {
    let vertices = (0..30).map(|i| {
        [
            (i * 53 % 170) as f32 - 9.3,
            (i * 29 % 50) as f32 - 4.1,
            (i % 7) as f32 * 0.1 - 0.1,
            i as f32,
        ]
    });
    let vertices = Vec::from_iter(vertices);
    let draws = [
        tested(
            draw(
                &vertices,
                Topology::Triangles,
                "color = sin(value) + fwidth(value);",
            ),
            Compare::Less,
        ),
        adding(draw(
            &vertices,
            Topology::TriangleFan,
            "if (fract(value) < 0.3) discard;",
        )),
        adding(draw(&vertices, Topology::LineStrip, "")),
    ];
    let expected = run(
        &draws,
        4,
        &RunOptions {
            threads: 1,
            ..on(Backend::Reference)
        },
    );
    assert!(expected.iter().filter(|value| value.fract() != 0.0).count() > PIXELS / 2);
    for backend in every_backend() {
        assert!(run(&draws, 4, &on(backend)) == expected, "{backend}");
    }
}
