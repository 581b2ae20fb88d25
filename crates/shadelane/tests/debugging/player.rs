use shadelane::debug::Player;

use crate::{WINDING, trace};

fn player() -> Player {
    Player::new(trace(WINDING, [2, 0]))
}

fn locals(player: &Player) -> Vec<String> {
    let locals = player.locals().into_iter();
    locals
        .map(|v| format!("{} = {}", v.name, v.value))
        .collect()
}

fn run_to(player: &mut Player, line: u32) {
    *player.breakpoints_mut() = [line].into();
    player.run();
    player.breakpoints_mut().clear();
}

#[test]
fn steps_go_into_over_and_out_of_calls() {
    let mut player = player();
    assert_eq!((player.line(), player.stack().len()), (None, 0));
    run_to(&mut player, 18);
    let mut over = player.clone();
    over.step_over();
    assert_eq!(over.line(), Some(19));

    (0..3).for_each(|_| player.step());
    let stack: Vec<_> = player
        .stack()
        .iter()
        .map(|f| (f.function, f.line))
        .collect();
    let calls = [
        ("half4 main(float2 xy)", Some(18)),
        ("float nested(float x, out Hit hit)", Some(8)),
        ("float twice(float x)", Some(3)),
    ];
    assert_eq!(stack, calls);
    player.step_out();
    assert!(player.line() == Some(8) && player.has_returned());
    let hit = "hit = {at: (0.0, 0.0), steps: [0, 7]}";
    assert_eq!(locals(&player), ["[twice].result = 5.0", hit, "x = 2.5"]);
    player.step();
    assert_eq!(player.variable("[twice].result"), None);
    player.step();
    assert_eq!(player.variable("hit.steps[1]").unwrap().bits, [7]);
    player.run();
    assert!(player.is_finished());
}

#[test]
fn variables_end_with_their_scopes_and_show_what_changed() {
    let mut player = player();
    assert_eq!(player.visits_left()[&15], 2);
    run_to(&mut player, 15);
    run_to(&mut player, 15);
    player.step();
    assert_eq!(locals(&player), ["sum = 0.2", "i = 2", "xy = (2.5, 0.5)"]);
    let changes: Vec<_> = player.locals().iter().map(|v| v.is_changed).collect();
    assert_eq!(changes, [true, false, false]);
    run_to(&mut player, 17);
    assert_eq!(locals(&player), ["sum = 0.2", "xy = (2.5, 0.5)"]);
}

#[test]
fn going_backwards_meets_the_states_of_going_forwards() {
    let mut player = player();
    let state = |player: &Player| (player.position(), player.line(), player.locals());
    let mut states = Vec::new();
    while !player.is_finished() {
        states.push(state(&player));
        player.step();
    }
    for expected in states.iter().rev() {
        player.step_back();
        assert_eq!(&state(&player), expected);
    }
    player.run();
    player.breakpoints_mut().insert(15);
    for i in ["2", "0"] {
        player.run_back();
        assert_eq!(player.variable("i").unwrap().value, i);
    }
    player.run_back();
    assert_eq!(player.position(), 0);
}
