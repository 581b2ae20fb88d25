//! Work that would never end.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use shadelane::{Buffer, Error, RunOptions};

use crate::{dispatch, every_backend, kernel};

#[test]
fn endless_work_of_every_kind_meets_its_time_limit() {
    const ONE: [u32; 3] = [1; 3];
    const VAST: [u32; 3] = [1 << 24, 1 << 30, 1 << 30];
    for (globals, body, groups) in [
        ("", "for (;;) {}", ONE),
        ("", "while (id == 7) {}", ONE),
        ("", "for (int i = 0; i != 1; i += 2) {}", ONE),
        ("", "while (data[0] == 0) { barrier(); }", ONE),
        (
            "",
            "do { if (id > 3) continue; } while (data[0] == 0);",
            ONE,
        ),
        ("", "while (atomicOr(data[0], 0) == 0) {}", ONE),
        ("", "", VAST),
        ("", "data[0] = 0;", VAST),
        ("int a[200000];", "data[0] = a[data[0]++];", VAST),
        ("shared int a[200000];", "data[0] = a[id]++;", VAST),
    ] {
        let shader = kernel(64, globals, body);
        for mut options in every_backend() {
            (options.time_limit, options.threads) = (Duration::from_millis(5), 1);
            assert_eq!(
                dispatch(&shader, &mut [0], groups, &options),
                Err(Error::TimedOut(options.time_limit)),
                "`{body}` on {}",
                options.backend
            );
        }
    }
}

#[test]
fn a_run_is_cancelled_in_the_middle_and_the_shader_runs_again() {
    let body = "atomicOr(data[0], 1); while (atomicOr(data[1], 0) == 0) {} atomicAdd(data[2], 1);";
    let shader = kernel(8, "", body);
    for options in every_backend() {
        let data: [AtomicU32; 3] = Default::default();
        let mut instance = shader.instance();
        instance.set_buffer(0, Buffer::shared(&data)).unwrap();
        let flag = AtomicBool::new(false);
        let watched = RunOptions {
            cancelled: Some(&flag),
            ..options
        };
        std::thread::scope(|scope| {
            let run = scope.spawn(|| instance.dispatch([50, 1, 1], &watched));
            while data[0].load(Ordering::Relaxed) == 0 && !run.is_finished() {
                std::thread::sleep(Duration::from_millis(1));
            }
            flag.store(true, Ordering::Relaxed);
            assert_eq!(run.join().unwrap(), Err(Error::Cancelled));
        });
        data[1].store(1, Ordering::Relaxed);
        instance.dispatch([50, 1, 1], &options).unwrap();
        assert_eq!(data[2].load(Ordering::Relaxed), 400, "{}", options.backend);
    }
}

#[test]
fn threads_that_share_a_shader_do_not_stop_each_other() {
    let body = "int a[20]; a[id] = data[id]; while (a[id] == 0) {} data[id] = a[id] * 2;";
    let shader = &kernel(16, "", body);
    std::thread::scope(|scope| {
        for (mut options, value) in every_backend().flat_map(|o| (0..4).map(move |v| (o, v))) {
            let mut wanted = Ok([2 * value; 16]);
            if value == 0 {
                options.time_limit = Duration::from_millis(20);
                wanted = Err(Error::TimedOut(options.time_limit));
            }
            scope.spawn(move || {
                let mut data = [value; 16];
                let ran = dispatch(shader, &mut data, [1; 3], &options);
                assert_eq!(ran.map(|()| data), wanted);
            });
        }
    });
}

#[test]
fn compiling_is_cancelled_too() {
    let shader = kernel(
        8,
        "",
        &"if (data[id] > 0) data[data[id]] += id;".repeat(2000),
    );
    let flag = AtomicBool::new(true);
    let allocated = |options: &RunOptions| {
        let mut outcome = Ok(());
        let used = allocation_counter::measure(|| {
            outcome = dispatch(&shader, &mut [0], [1; 3], options);
        });
        (outcome, used.bytes_total)
    };
    let cancelled = RunOptions {
        cancelled: Some(&flag),
        ..RunOptions::default()
    };
    let [(stopped, little), (ran, much)] =
        [cancelled, RunOptions::default()].map(|o| allocated(&o));
    assert_eq!((stopped, ran), (Err(Error::Cancelled), Ok(())));
    assert!(little < much / 4, "{little} bytes, and {much} in full");
}
