//! Shadertoys, as the site's player runs them.

use serde_json::{Value, json};
use shadelane::project::{Player, Project};
use shadelane::{Instance, RunOptions, Timeline};

use crate::{Color, glsl, render};

fn main_image(body: &str) -> String {
    format!("void mainImage(out vec4 c, vec2 p) {{ {body} }}")
}

fn color_at(mut instance: Instance, seconds: f64) -> Color {
    instance.set_frame([4, 2], seconds);
    render(&instance, 1, 1)[0]
}

fn pass(name: &str, id: &str, inputs: Value, body: &str) -> Value {
    let kind = if name == "Image" { "image" } else { "buffer" };
    let outputs = json!([{"id": id, "channel": 0}]);
    json!({"name": name, "type": kind, "inputs": inputs, "outputs": outputs, "code": main_image(body)})
}

fn player(passes: &[Value], timeline: Timeline) -> Player {
    let text = json!({"renderpass": passes}).to_string();
    let project = Project::from_json(&text, "toy.json".as_ref()).unwrap();
    Player::new(&project, [1, 1], timeline).unwrap()
}

fn frame(player: &mut Player, frame: u32) -> Color {
    render(&player.frame(frame, &RunOptions::default()).unwrap(), 1, 1)[0]
}

/// A buffer that counts its steps, and an image of that count, `iFrame` and `iTime`.
fn counter(timeline: Timeline) -> Player {
    let buffer = json!([{"id": "4dXGR8", "channel": 0, "type": "buffer"}]);
    let shown = "c = vec4(texture(iChannel0, p).x, iFrame, iTime, 1);";
    let passes = [
        pass(
            "Buffer A",
            "4dXGR8",
            buffer.clone(),
            "c = texture(iChannel0, p) + 1.0;",
        ),
        pass("Image", "4dfGRr", buffer, shown),
    ];
    player(&passes, timeline)
}

#[test]
fn the_sites_uniforms_have_its_values() {
    let body = "c = vec4(iSampleRate, iChannelTime[2], iCh1.time, 0);";
    assert_eq!(
        color_at(glsl(&main_image(body)), 2.5),
        [44_100.0, 2.5, 2.5, 1.0]
    );
}

#[test]
fn a_failed_assertion_paints_the_pixel() {
    for (assertion, color) in [
        ("st_assert(iTime > 1.0)", [0.5, 0.5, 0.5, 1.0]),
        ("st_assert(iTime < 1.0)", [1.0, 0.0, 0.0, 1.0]),
        ("st_assert(iTime < 1.0, 2)", [0.0, 0.0, 1.0, 1.0]),
    ] {
        let toy = glsl(&main_image(&format!("c = vec4(0.5); {assertion};")));
        assert_eq!(color_at(toy, 2.0), color, "{assertion}");
    }
}

#[test]
fn size_and_time_are_set_wherever_they_are_declared() {
    for (declarations, values) in [
        (
            "#version 330\nuniform Frame { float iTime; vec2 iResolution; };",
            "iResolution, iTime",
        ),
        (
            "#version 330\nuniform F { vec2 u_resolution; float u_time; } f;",
            "f.u_resolution, f.u_time",
        ),
        (
            "#version 330\nstruct F { vec3 iResolution; float time; }; uniform F f;",
            "f.iResolution.xy, f.time",
        ),
        ("", "iResolution.xy, iTime"),
    ] {
        let text = format!("{declarations}\nout vec4 c; void main() {{ c = vec4({values}, 1); }}");
        assert_eq!(color_at(glsl(&text), 2.5), [4.0, 2.0, 2.5, 1.0], "{text}");
    }
}

#[test]
fn a_keyboard_and_a_sound_have_their_real_sizes() {
    let inputs = json!([
        {"id": "4dXGRr", "channel": 0, "type": "keyboard"},
        {"id": "4sXGzn", "channel": 1, "type": "music"},
    ]);
    let sizes = "c = vec4(textureSize(iChannel0, 0), float(textureSize(iChannel1, 0).x) + iChannelResolution[1].y / 8.0, 1);";
    let mut player = player(
        &[pass("Image", "4dfGRr", inputs, sizes)],
        Timeline::new(60.0),
    );
    assert_eq!(frame(&mut player, 0), [256.0, 3.0, 512.25, 1.0]);
}

#[test]
fn feedback_runs_from_time_zero_whenever_the_clip_starts() {
    let mut late = counter(Timeline {
        start: 2.0,
        ..Timeline::new(60.0)
    });
    assert_eq!(frame(&mut late, 0), [121.0, 120.0, 2.0, 1.0]);
    assert_eq!(frame(&mut late, 30), [151.0, 150.0, 2.5, 1.0]);
}

#[test]
fn feedback_takes_sixty_steps_a_second_at_the_sites_rate() {
    for (most, frame_at_one_second) in [(f64::INFINITY, 60), (50.0, 30)] {
        let mut player = counter(Timeline::new(Timeline::USUAL_RATE));
        player.step_at_site_rate(most);
        assert_eq!(
            frame(&mut player, frame_at_one_second),
            [61.0, 60.0, 1.0, 1.0]
        );
    }
}

#[test]
fn the_time_limit_covers_the_whole_warm_up() {
    let options = RunOptions {
        time_limit: std::time::Duration::from_millis(20),
        ..RunOptions::default()
    };
    let mut player = counter(Timeline::new(60.0));
    let stopped = player.frame(u32::MAX - 1, &options).err();
    assert_eq!(
        stopped,
        Some(shadelane::Error::TimedOut(options.time_limit))
    );
}
