//! Compiles, runs and drops many shaders. It has a process to itself, whose mappings it counts.

use shadelane::{Backend, Format, Layout, RunOptions, Shader, Target};

fn compile_and_drop(number: u32) {
    let shader = match number % 2 {
        0 => Shader::sksl(&format!(
            "half4 main(float2 p{number}) {{ return half4({number}); }}"
        )),
        _ => Shader::glsl(&format!(
            "#define M{number} {number}\nvoid main() {{ gl_FragColor = vec4(M{number}); }}"
        )),
    };
    let options = RunOptions {
        backend: [Backend::Auto, Backend::Auto, Backend::Pipeline][number as usize % 3],
        ..RunOptions::default()
    };
    let mut pixel = [0f32];
    let layout = Layout::new(Format::R32, 1, 1).with_alpha(shadelane::Alpha::Premultiplied);
    let target = Target::new(&mut pixel, layout).unwrap();
    shader
        .unwrap()
        .instance()
        .render(&target, &options)
        .unwrap();
    assert_eq!(pixel, [number as f32]);
    assert!(Shader::glsl(&format!("void main() {{ x{number}; }}")).is_err());
}

/// The bytes of all executable mappings, where the system tells.
fn executable_bytes() -> Option<u64> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let size = |line: &str| {
        let (start, end) = line.split_once(" r-xp ")?.0.split_once('-')?;
        Some(u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?)
    };
    Some(maps.lines().filter_map(size).sum())
}

#[test]
fn dropped_shaders_leave_nothing_behind() {
    let count = std::env::var("SHADELANE_COMPILES").map_or(120, |count| count.parse().unwrap());
    // Tables and arenas are made at first use.
    (0..12).for_each(compile_and_drop);
    let before = executable_bytes();
    let heap = allocation_counter::measure(|| (12..12 + count).for_each(compile_and_drop));
    assert_eq!(heap.bytes_current, 0);
    assert_eq!(executable_bytes(), before);
    assert_ne!(before, Some(0));
}
