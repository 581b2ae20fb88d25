use std::path::Path;

use shadelane::{Backend, Format, Instance, Layout, Listing, Paint, Shader, Source, Texture};
use shadelane_generator::{Options, Stage};

use crate::{WINDING, bits, debugger, render, render_on};

fn listing(text: &str, traced: Option<[u32; 2]>) -> String {
    Listing::skrp(&debugger(text), traced, false).unwrap().text
}

fn read(listing: &str) -> Result<Shader, String> {
    Shader::from_listing(Source::new("test.skrp", listing)).map_err(|error| error.to_string())
}

/// What a wide batch does to a lane whose neighbours keep every branch from being skipped.
fn without_skips(listing: &str) -> String {
    let line = |line: &str| match line.split_once("branch_if_no_lanes_active") {
        Some((number, _)) => format!("{number}stack_rewind\n"),
        None => format!("{line}\n"),
    };
    listing.lines().map(line).collect()
}

#[track_caller]
fn assert_round_trip(text: &str, bind: impl Fn(&mut Instance<'static>)) {
    let picture = |shader: &Shader| {
        let mut instance = shader.instance();
        bind(&mut instance);
        bits(&render_on(Backend::Reference, &instance, [8, 2]))
    };
    let expected = picture(debugger(text).shader());
    let plain = listing(text, None);
    for listing in [without_skips(&plain), plain, listing(text, Some([1, 0]))] {
        let shader = read(&listing).unwrap_or_else(|error| panic!("{error}"));
        assert!(picture(&shader) == expected, "{text}\n{listing}");
    }
}

#[test]
fn a_listing_has_skias_names_and_the_sources_variables() {
    let (plain, traced) = (listing(WINDING, None), listing(WINDING, Some([3, 4])));
    assert!(plain.starts_with("    1. store_src_rg                   xy = src.rg\n"));
    for word in [
        "init_lane_masks",
        "merge_loop_mask",
        "copy_slot_masked",
        " sum",
    ] {
        assert!(plain.contains(word), "{word}\n{plain}");
    }
    assert!(!plain.contains("trace_"));
    for word in [
        "0x40900000 (4.5)",
        "TraceLine(15) when $",
        "TraceVar(xy) when",
    ] {
        assert!(traced.contains(word), "{word}\n{traced}");
    }
    assert_round_trip(WINDING, |_| {});
    assert_round_trip("half4 main(float2) { return half4(0.5); }", |_| {});
}

#[test]
fn listings_keep_their_uniforms_children_and_samplers() {
    let effect = "uniform shader plain; uniform int3 counts; uniform float unused, table[3];
        half4 main(half4 source, half4 destination) {
            for (int i = 0; i < 3; i++) source.r += table[i] * float(counts[i]);
            return source + plain.eval(float2(0)) * destination;
        }";
    assert_round_trip(effect, |instance| {
        instance.set_uniform("counts", &[1, 2, -3]).unwrap();
        instance.set_uniform("table", &[0.5, 0.25, 4.0]).unwrap();
        instance.set_uniform("unused", &[1]).unwrap();
        (instance.set_child("plain", Paint::Color([0.5; 4]))).unwrap();
        instance.set_destination(Paint::Color([0.75; 4])).unwrap();
    });
    static TEXELS: [u32; 4] = [0xFF0000FF, 0xFF00FF00, 0xFFFF0000, 0x80808080];
    let fragment = "#version 330
        uniform sampler2D picture; uniform float gain = 3.0;
        layout(std140) uniform Look { mat2 turn; };
        in vec2 uv; out vec3 color;
        void main() { color = texture(picture, turn * uv).rgb * gain; }";
    assert_round_trip(fragment, |instance| {
        let texture = Texture::new(&TEXELS, Layout::new(Format::Rgba8, 2, 2));
        instance.set_texture("picture", texture.unwrap()).unwrap();
        instance.set_uniform("turn", &[0, 1, 1, 0]).unwrap();
    });
}

#[test]
fn random_shaders_come_back_from_their_listings() {
    let options = Options {
        derivatives: true,
        discard: true,
        statements: 40,
        ..Options::exact(Stage::Fragment)
    };
    let seeds = std::env::var("SHADELANE_LISTINGS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let text = shadelane_generator::Shader::generate(seed, &options).text();
        let text = text.replace("in vec4 place;", "\n#define place (gl_FragCoord * 7.25)\n");
        assert_round_trip(&text, |instance| {
            instance.set_uniform("counts", &[3, -2, 5, 1]).unwrap();
            instance
                .set_uniform("scales", &[0.5, 2.0, -1.0, 4.0])
                .unwrap();
        });
    }
}

#[test]
fn skias_own_listings_run() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/seeds");
    let instance = |name| {
        Some(
            read(&std::fs::read_to_string(folder.join(name)).ok()?)
                .unwrap()
                .instance(),
        )
    };
    let (Some(mut flow), Some(loops)) = (
        instance("skia-loop-control-flow.skrp"),
        instance("skia-for-loop-multiple-init.skrp"),
    ) else {
        return eprintln!("skipped: Skia's listings are not in {}", folder.display());
    };
    flow.set_uniform("colorGreen", &[0, 1, 0, 1]).unwrap();
    flow.set_uniform("colorRed", &[1, 0, 0, 1]).unwrap();
    assert_eq!(render(&flow, [2, 1]), [[0.0, 1.0, 0.0, 1.0]; 2]);
    assert_eq!(render(&loops, [2, 1]), [[45.0, 45.0, 10.0, 9.0]; 2]);
}

const STORED: &str = include_str!("stored.skrp");

#[test]
fn a_stored_listing_runs_however_it_is_saved() {
    for text in [
        STORED.to_owned(),
        format!("\u{feff}{}", STORED.replace('\n', "\r\n")),
    ] {
        let mut instance = read(&text).unwrap().instance();
        instance.set_uniform("step", &[0.5]).unwrap();
        let reds = render(&instance, [3, 1]).into_iter().map(|color| color[0]);
        assert_eq!(Vec::from_iter(reds), [0.5, 1.5, 2.5]);
    }
}

#[test]
fn a_damaged_listing_is_refused_at_its_line() {
    let damages = [
        ("add_float", "add_flat", "not a known stage", 6),
        ("    6.", "    7.", "starts with `6.`", 6),
        ("at #5", "at #6", "do not name one stage", 10),
        (
            "-5 (label 0 at #5",
            "+40 (label 0 at #50",
            "past the end",
            10,
        ),
        ("+= step", "+= stride", "`stride` is no uniform", 6),
        ("+= step", "+= $0..5", "is not 1 slots", 6),
        ("x += step", "step += x", "cannot be written", 6),
        ("float 1 1", "float 9 1", "not a valid declaration", 16),
    ];
    for (good, bad, cause, line) in damages {
        let error = read(&STORED.replacen(good, bad, 1)).unwrap_err();
        assert!(
            error.contains(cause) && error.contains(&format!("skrp:{line}:")),
            "{error}"
        );
    }
    let last_stage = STORED.find("load_src").unwrap();
    let mut cuts = (0..last_stage).filter_map(|end| STORED.get(..end));
    assert!(cuts.all(|cut| read(cut).is_err()));
}
