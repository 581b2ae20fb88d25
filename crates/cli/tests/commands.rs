//! Runs the `shadelane` binary on files, as a user would.

mod common;

use std::fs;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, Rgba, RgbaImage};
use serde_json::Value;

use common::Folder;

const COPY: &str = "uniform shader image; half4 main(float2 xy) { return image.eval(xy); }";
const FLAT: &str = "uniform float4 color; half4 main(float2 xy) { return color; }";
const DOUBLE: &str = "#version 430
    layout(local_size_x = 2) in;
    layout(binding = 3, std430) buffer Numbers { float numbers[]; };
    void main() { uint i = gl_GlobalInvocationID.x; numbers[i] = 2.0 * numbers[i] + float(i); }";

#[test]
fn each_output_type_holds_the_colour() {
    let folder = Folder::with(&[("flat.sksl", FLAT)]);
    let render = |out: &str| {
        let words = format!("render flat.sksl --size 3x2 -u color=0.5,0.1,0,0.5 -o {out}");
        folder.run(&words, 0);
        folder.picture(out.split(' ').next().unwrap())
    };
    assert_eq!(render("a.png").to_rgba8()[(2, 1)].0, [255, 51, 0, 128]);
    let premultiplied = render("a.png --premultiplied").to_rgba8();
    assert_eq!(premultiplied[(2, 1)].0, [128, 26, 0, 128]);
    let deep = render("a.png --depth 16").to_rgba16();
    assert_eq!(deep[(2, 1)].0, [65535, 13107, 0, 32768]);
    assert_eq!(render("a.exr").to_rgba32f()[(2, 1)].0, [0.5, 0.1, 0.0, 0.5]);
    assert!(render("a.jpg").to_rgb8()[(2, 1)][0].abs_diff(128) < 3);
}

#[test]
fn pictures_of_any_depth_come_through_upright_in_both_languages() {
    let fragment = "uniform sampler2D image; varying vec2 uv;
        void main() { gl_FragColor = texture2D(image, uv); }";
    let folder = Folder::with(&[("copy.sksl", COPY), ("copy.frag", fragment)]);
    let ramp = RgbaImage::from_fn(4, 2, |x, y| {
        let level = (x * 20 + y * 100) as u8;
        Rgba([level, level, level, 255])
    });
    let whole = DynamicImage::from(ramp.clone());
    let forms: [DynamicImage; 5] = [
        whole.to_luma8().into(),
        whole.to_luma_alpha16().into(),
        whole.to_rgb8().into(),
        whole.to_rgb16().into(),
        whole,
    ];
    for form in forms {
        form.save(folder.path("in,put.png")).unwrap();
        for shader in ["copy.sksl", "copy.frag"] {
            folder.run(
                &format!("render {shader} -i image=in,put.png,nearest -o out.png"),
                0,
            );
            assert_eq!(folder.picture("out.png").to_rgba8(), ramp, "{shader}");
        }
    }
}

#[test]
fn a_photo_is_turned_as_its_exif_data_says() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let turn_clockwise = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let left_is_white = [[255; 8], [0; 8]].concat().repeat(8);
    let mut encoder = JpegEncoder::new(fs::File::create(folder.path("in.jpg")).unwrap());
    encoder.set_exif_metadata(turn_clockwise.to_vec()).unwrap();
    let grey = image::ExtendedColorType::L8;
    encoder.write_image(&left_is_white, 16, 8, grey).unwrap();
    folder.run("render copy.sksl -i image=in.jpg -o out.png", 0);
    let out = folder.picture("out.png").to_luma8();
    assert_eq!(out.dimensions(), (8, 16));
    assert!(out[(4, 2)][0] > 250 && out[(4, 13)][0] < 5);
}

#[test]
fn a_large_picture_comes_through_unless_it_is_cut_short() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let ramp = image::RgbImage::from_fn(260, 256, |x, y| [x as u8, y as u8, (x * y) as u8].into());
    for name in ["in.png", "in.jpg"] {
        ramp.save(folder.path(name)).unwrap();
        let words = format!("render copy.sksl -i image={name} --threads 2 -o out.png");
        folder.run(&words, 0);
        assert!(folder.picture("out.png").to_rgba8() == folder.picture(name).to_rgba8());

        let whole = fs::read(folder.path(name)).unwrap();
        fs::write(folder.path(name), &whole[..whole.len() / 2]).unwrap();
        assert!(folder.run(&words, 1)[1].contains("unexpected end of file"));
    }
}

#[test]
fn a_child_effect_takes_its_own_uniforms() {
    let folder = Folder::with(&[("copy.sksl", COPY), ("flat.sksl", FLAT)]);
    let render = "render copy.sksl -i image=flat.sksl --size 1x1 -o out.png";
    assert!(folder.run(render, 0)[1].contains("are zero: image.color"));
    assert_eq!(
        folder.run(&format!("{render} -u image.color=0,1,0,1"), 0)[1],
        ""
    );
    assert_eq!(folder.picture("out.png").as_bytes(), [0, 255, 0, 255]);
}

#[test]
fn a_failure_names_its_cause_and_keeps_the_old_output() {
    let endless = "uniform float one; void main() { while (one < 1.0) {} gl_FragColor = vec4(1); }";
    let folder = Folder::with(&[
        ("flat.sksl", FLAT),
        ("copy.sksl", COPY),
        (
            "broken.sksl",
            "half4 main(float2 xy) {\n    return nothing;\n}",
        ),
        ("endless.frag", endless),
        ("out.png", "old"),
    ]);
    for (words, status, cause) in [
        ("broken.sksl", 1, "broken.sksl:2:12"),
        ("absent.sksl", 1, "cannot read absent.sksl"),
        ("flat.sksl -u colour=1", 1, "it has color (float4)"),
        ("flat.sksl -u color=1", 1, "takes 4 numbers"),
        ("flat.sksl --size 99999x99999", 1, "past the limit"),
        ("copy.sksl -i image=out.png", 1, "cannot read out.png"),
        ("endless.frag --time-limit 0.05", 1, "time limit"),
        ("flat.sksl --size 0x4", 2, "above 0"),
        ("flat.sksl --kind vertex", 2, "it has shader, color_filter"),
        ("flat.sksl --std 450", 2, "no version"),
        ("copy.sksl -i image=a.png,blurry", 2, "`blurry`"),
    ] {
        let [_, messages] = folder.run(&format!("render {words} -o out.png"), status);
        assert!(messages.contains(cause), "{words}: {messages}");
    }
    assert_eq!(fs::read(folder.path("out.png")).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 5);
}

#[test]
fn includes_stay_in_the_allowed_folders() {
    let folder = Folder::with(&[
        (
            "own/a.frag",
            "#include \"../other/b.glsl\"\nvoid main() { gl_FragColor = RED; }",
        ),
        ("other/b.glsl", "#include \"c.glsl\""),
        ("other/c.glsl", "#define RED vec4(LEVEL, 0, 0, 1)"),
    ]);
    assert!(folder.run("check own/a.frag", 1)[1].contains("-I"));
    folder.run(
        "render own/a.frag -I other -D LEVEL=0.2 --size 1x1 -o out.png",
        0,
    );
    assert_eq!(folder.picture("out.png").as_bytes(), [51, 0, 0, 255]);
}

#[test]
fn check_prints_a_line_of_json_for_each_file() {
    let good =
        "\u{feff}// Größe\r\nuniform sampler2D maps[2]; uniform float gains[3];\r\nvoid main() {}";
    let folder = Folder::with(&[("good.frag", good), ("bad.frag", "\nint x = y;")]);
    let [lines, _] = folder.run("check --json good.frag bad.frag", 1);
    let reports = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let reports: Vec<Value> = reports.collect();
    let uniforms = reports[0]["uniforms"].as_array().unwrap().iter();
    let names: Vec<_> = uniforms.map(|uniform| &uniform["name"]).collect();
    assert_eq!(names, ["gains", "maps"]);
    assert_eq!([&reports[0]["ok"], &reports[1]["ok"]], [true, false]);
    let error = &reports[1]["diagnostics"][0];
    assert_eq!([&error["line"], &error["column"]], [2, 9]);
}

#[test]
fn a_buffer_goes_round_through_npy_and_raw_files() {
    let folder = Folder::with(&[("double.comp", DOUBLE)]);
    let run = |files, status| folder.run(&format!("run double.comp --groups 2 {files}"), status);
    run("-b 3=zeros:16 --save 3=a.npy", 0);
    run("-b Numbers=a.npy --save 3=a.npy --save Numbers=a.bin", 0);
    let array = npyz::NpyFile::new(fs::File::open(folder.path("a.npy")).unwrap()).unwrap();
    let expected = [0.0, 3.0, 6.0, 9.0f32];
    assert_eq!(array.into_vec::<f32>().unwrap(), expected);
    let bytes = fs::read(folder.path("a.bin")).unwrap();
    assert_eq!(bytes, bytemuck::bytes_of(&expected));

    assert!(run("-b 0=a.bin", 1)[1].contains("Numbers (binding 3)"));
    assert!(run("--save 3=a.bin", 1)[1].contains("needs -b"));
    run("-b 3=a.bin --save 3=a.bin --save 3=double.comp/b.bin", 1);
    assert_eq!(fs::read(folder.path("a.bin")).unwrap(), bytes);
}

#[test]
fn an_image_is_saved_upright() {
    let paint = "#version 430
        layout(local_size_x = 1) in;
        layout(rgba32f) uniform image2D canvas;
        void main() { imageStore(canvas, ivec2(0), vec4(2, 0.2, 0, 1)); }";
    let folder = Folder::with(&[("paint.comp", paint)]);
    let saves = "--save-image 0=a.png --save-image canvas=a.exr";
    folder.run(
        &format!("run paint.comp --groups 1 --image 0=zeros:1x2 {saves}"),
        0,
    );
    assert_eq!(
        folder.picture("a.png").as_bytes(),
        [0, 0, 0, 0, 255, 51, 0, 255]
    );
    assert_eq!(folder.picture("a.exr").to_rgba32f()[(0, 1)][0], 2.0);
}

#[test]
fn test_counts_its_failures() {
    let test = "[fragment shader]\nvoid main() { gl_FragColor = vec4(1); }
[test]\ndraw rect -1 -1 1 1\nprobe rgb 0 0 1 1 1\n";
    let failing = format!("{test}probe rgb 200 3 1 1 1");
    let folder = Folder::with(&[("a.shader_test", test), ("b.shader_test", &failing)]);
    let [counts, messages] = folder.run("test a.shader_test b.shader_test", 1);
    assert_eq!(counts, "1 passed, 1 failed\n");
    assert!(
        messages.contains("b.shader_test:6: at (200, 3)"),
        "{messages}"
    );
}

#[test]
fn compile_reads_ir_text() {
    let kernel = "stage compute 1 1 1
        inputs global_id.0
        memory m0 \"out\" writable word 0
        function f0 \"main\" (%x) -> () {
            %f = stof %x ; à la carte
            %half = fdiv %f, 2.0
            store m0 %x, %half
        }";
    let folder = Folder::with(&[
        ("k.ir", kernel),
        (
            "saved.ir",
            &format!("\u{feff}{}", kernel.replace('\n', "\r\n")),
        ),
        ("typo.ir", &kernel.replace("fdiv", "fdvi")),
        ("lanes.ir", &kernel.replace("stof", "first_lane")),
        ("wide.ir", &kernel.replace("1 1 1", "65536 65536 1")),
    ]);
    let [optimised, _] = folder.run("compile k.ir --target ir", 0);
    assert!(optimised.contains("fmul") && !optimised.contains("fdiv"));
    assert_eq!(folder.run("compile saved.ir --target ir", 0)[0], optimised);
    folder.run("compile k.ir --target ir -o again.ir", 0);
    let [assembly, _] = folder.run("compile again.ir --target x86-64-avx2", 0);
    assert!(assembly.contains("vmulps ymm"), "{assembly}");

    for (words, status, cause) in [
        ("typo.ir --target ir", 1, "line 6"),
        (
            "lanes.ir --target ir",
            1,
            "`first_lane` belongs to a back end",
        ),
        ("wide.ir --target aarch64", 1, "1 to 1024 invocations"),
        ("k.ir --target r700", 2, "IR text compiles only to"),
    ] {
        let [_, message] = folder.run(&format!("compile {words}"), status);
        assert!(message.contains(cause), "{words}: {message}");
    }
}

#[test]
fn compile_and_bench_describe_a_shader() {
    let folder = Folder::with(&[("copy.sksl", COPY)]);
    let [ir, _] = folder.run("compile copy.sksl --target ir --dump-passes", 0);
    assert!(ir.contains("; after inline"), "{ir}");
    let [assembly, _] = folder.run("compile copy.sksl --target x86-64", 0);
    assert!(assembly.contains("vcvtdq2ps"), "{assembly}");
    let [times, _] = folder.run("bench copy.sksl --size 8x8 --json", 0);
    let times: Value = serde_json::from_str(&times).unwrap();
    assert!(times["compile_ms"].is_f64() && times["run_ms"].is_f64());
}

#[test]
fn peaks_kernels_compute_what_they_count() {
    let [lines, _] = Folder::with(&[]).run("peak --groups 1 --json", 0);
    assert_eq!(lines.lines().count(), 10);
    for line in lines.lines() {
        let report: Value = serde_json::from_str(line).unwrap();
        let (scalar, width) = report["kernel"].as_str().unwrap().split_once("_v").unwrap();
        let width: u32 = width.parse().unwrap();
        let floats = |id: u32| {
            let c = -1.9 + id as f32 / 262_144.0;
            let end = |chain| (0..2048 / width).fold(chain as f32 / 32.0, |x, _| x.mul_add(x, c));
            let ends: Vec<_> = (0..width).map(end).collect();
            let sums = ends.chunks(4).map(|vector| vector.iter().sum::<f32>());
            sums.sum::<f32>().to_bits()
        };
        let integers = |id: u32| {
            let step = |x: u32, _| x.wrapping_mul(8 * id + 5).wrapping_add(2 * id + 1);
            let ends = (0..width).map(|chain| (0..2048 / width).fold(chain, step));
            ends.fold(0, u32::wrapping_add)
        };
        let results = (0..256).map(|id| {
            if scalar == "float" {
                floats(id)
            } else {
                integers(id)
            }
        });
        let checksum = crc32fast::hash(bytemuck::cast_slice(&results.collect::<Vec<u32>>()));
        assert_eq!(report["crc32"], format!("{checksum:08x}"), "{line}");
    }
}

#[test]
fn the_examples_run() {
    let folder = Folder::with(&[]);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap() {
        let entry = entry.unwrap();
        if entry.path().is_file() {
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
    }
    let halftone = "halftone.agsl -i image=julia.sksl -u pitch=4";
    for shader in [
        "aurora.sksl",
        "stained-glass.sksl",
        "rings.glsl",
        "islands.frag",
        halftone,
    ] {
        let [_, messages] = folder.run(&format!("render {shader} --size 16x9 -o out.png"), 0);
        assert!(!messages.contains("uniforms"), "{shader}: {messages}");
        let picture = folder.picture("out.png").to_rgba8();
        let colors: std::collections::HashSet<_> = picture.pixels().collect();
        assert!(colors.len() > 20, "{shader} is nearly flat");
    }
    let inputs = "--image 0=out.png -b 0=zeros:1024 --save 0=counts.bin";
    folder.run(&format!("run histogram.comp --groups 1 {inputs}"), 0);
    let counts: Vec<u32> =
        bytemuck::pod_collect_to_vec(&fs::read(folder.path("counts.bin")).unwrap());
    assert_eq!(counts.iter().sum::<u32>(), 16 * 9);
}

const TINT: &str = "uniform half4 tint; half4 main(half4 color) { return color * tint; }";

#[test]
fn r700_code_goes_through_compile_disasm_and_opt() {
    let folder = Folder::with(&[("tint.sksl", TINT)]);
    let [json, _] = folder.run("compile tint.sksl --target r700 -o tint.bin --json", 0);
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["programs"]["main"]["stats"]["alu_groups"], 1);
    assert_eq!(report["interface"]["uniforms"]["tint"], 0);

    let [listing, _] = folder.run("disasm tint.bin --target r700", 0);
    assert_eq!(listing.matches("MUL_IEEE").count(), 4);
    fs::write(folder.path("tint.log"), listing).unwrap();
    let [stats, _] = folder.run("opt tint.log --target r700 -o out.bin --verify --stats", 0);
    assert!(stats.contains("diff: dw:0%"), "{stats}");
    let bytes = fs::read(folder.path("tint.bin")).unwrap();
    assert_eq!(fs::read(folder.path("out.bin")).unwrap(), bytes);

    fs::write(folder.path("cut.bin"), &bytes[..24]).unwrap();
    let [_, message] = folder.run("opt cut.bin --target r700 -o out.bin", 1);
    assert!(message.contains("word 0006"), "{message}");
    assert_eq!(fs::read(folder.path("out.bin")).unwrap(), bytes);
}

#[test]
fn a_baseline_fails_on_a_shader_that_costs_more() {
    let folder = Folder::with(&[("tint.sksl", TINT), ("flat.sksl", FLAT)]);
    let compile = "compile tint.sksl flat.sksl --target r700 --effort 0";
    let [json, _] = folder.run(&format!("{compile} --json"), 0);
    fs::write(folder.path("old.json"), json).unwrap();
    folder.run(&format!("{compile} --baseline old.json"), 0);
    fs::write(folder.path("tint.sksl"), TINT.replace("* tint", "/ tint")).unwrap();
    let [changes, _] = folder.run(&format!("{compile} --baseline old.json"), 1);
    assert!(
        changes.contains("tint.sksl (main): alu_groups 1 -> 5"),
        "{changes}"
    );
}

#[test]
fn the_ported_example_draws_the_same_picture() {
    let rings = include_str!("../../../examples/rings.glsl");
    let cube = "uniform samplerCube sky;\nvoid main() { gl_FragColor = texture(sky, vec3(1)); }";
    let folder = Folder::with(&[("rings.glsl", rings), ("cube.glsl", cube)]);
    folder.run("port rings.glsl --to sksl -o rings.sksl", 0);
    let [_, refusal] = folder.run("port cube.glsl --to sksl -o rings.sksl", 1);
    assert!(refusal.contains("cube.glsl:2"), "{refusal}");
    folder.run("render rings.glsl --size 32x18 --time 4 -o rings.png", 0);
    folder.run(
        "render rings.sksl --time 4 --expect rings.png --tolerance 1",
        0,
    );
}
