#![no_main]

use std::path::Path;

use shadelane::project::{Player, Project};
use shadelane::{Backend, Format, Layout, Target, Timeline};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A project may name any file. Below a folder that is not there, only a path from the root
    // could reach one.
    let roots = [
        "\"/", "'/", "\n/", "\\/", "\\u", "\\U", "\\x", "\\\n", "\\\r", "\\ ", "\\\t",
    ];
    if roots.iter().any(|root| text.contains(root)) {
        return;
    }
    let path = Path::new("absent/project");
    let read = match text.starts_with('{') || text.starts_with("[{") {
        true => Project::from_json(text, path),
        false => Project::from_toml(text, path),
    };
    let Ok(project) = read.map_err(|error| error.to_string()) else {
        return;
    };
    let Ok(mut player) = Player::new(&project, [2, 2], Timeline::new(60.0)) else {
        return;
    };
    let (mut pixels, options) = ([0u32; 4], shadelane_fuzz::briefly(Backend::Auto));
    let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 2, 2)).unwrap();
    if let Ok(image) = player.frame(1, &options) {
        _ = image.render(&target, &options);
    }
});
