#![no_main]

use shadelane::debug::{Player, Trace};

const MOVES: [fn(&mut Player); 8] = [
    Player::step,
    Player::step,
    Player::step_over,
    Player::step,
    Player::step_back,
    Player::step_out,
    Player::run,
    Player::run_back,
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(trace) = Trace::from_json(text) else {
        return;
    };
    Trace::from_json(&trace.to_json()).expect("what is written can be read");
    trace.log().to_string();
    let mut player = Player::new(trace);
    player.breakpoints_mut().insert(5);
    for advance in MOVES.iter().cycle().take(24) {
        advance(&mut player);
        player.visits_left();
        for variable in player.globals() {
            player.variable(&variable.name);
        }
        for frame in 0..player.stack().len() {
            player.variables(frame);
        }
    }
});
