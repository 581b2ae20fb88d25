//! What the environment asks of the driver.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use shadelane::RunOptions;

use crate::report::say;

pub struct Settings {
    pub run: RunOptions<'static>,
    pub finds_nan: bool,
    pub profiles: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let default = RunOptions::default();
    let limit = |seconds: f64| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    Settings {
        run: RunOptions {
            backend: variable("SHADELANE_BACKEND").unwrap_or(default.backend),
            threads: variable("SHADELANE_THREADS").unwrap_or(default.threads),
            time_limit: variable("SHADELANE_TIME_LIMIT").map_or(default.time_limit, limit),
            cancelled: None,
        },
        finds_nan: variable::<u8>("SHADELANE_FIND_NAN") > Some(0),
        profiles: variable::<u8>("SHADELANE_PROFILE") > Some(0),
    }
});

fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str) -> Option<T> {
    let parsed = std::env::var(name).ok()?.parse();
    parsed
        .inspect_err(|why| say(format_args!("{name} is ignored: {why}")))
        .ok()
}
