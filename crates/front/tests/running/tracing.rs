//! The markers for the debugger.

use shadelane_front::Options;
use shadelane_ir::{Module, Op};

use crate::support::*;

fn traced(text: &str) -> Module {
    let trace = true;
    module(
        text,
        &Options {
            trace,
            ..Options::default()
        },
    )
}

/// The markers of a function, in the order of its code.
fn markers(module: &Module, name: &str) -> String {
    let mut markers = Vec::new();
    let function = module
        .functions
        .iter()
        .find(|function| function.name == name)
        .unwrap();
    function.walk_insts(|_, inst| {
        let number = inst.imm as usize;
        markers.push(match inst.op {
            Op::TraceLine => number.to_string(),
            Op::TraceScope if number == 1 => "{".to_owned(),
            Op::TraceScope => "}".to_owned(),
            Op::TraceEnter => format!("<{}>", module.debug.functions[number]),
            Op::TraceExit => "exit".to_owned(),
            Op::TraceWrite => {
                let slot = &module.debug.slots[number];
                format!("{}:{}", slot.name, slot.component)
            }
            _ => return,
        });
    });
    markers.join(" ")
}

const PROGRAM: &str = "uniform float gain;
struct S { float2 v[2]; };
float f(out float y) {
    for (int i = 0;
        i < 3;
        i++) {
        if (gain > 0) { return 1; }
    }
    y = 2;
    return 3;
}
half4 main(float2 p) {
    S s;
    s.v[1].y = f(p.x);
    return p.xyxy + s.v[1].y;
}";

#[test]
fn scopes_balance_on_every_way_out() {
    let wanted = "<float f(out float y)> y:0 { { 4 i:0 { 7 { 7 [f].result:0 } } } } } 6 i:0 } \
        9 y:0 10 [f].result:0 } exit";
    assert_eq!(markers(&traced(PROGRAM), "f"), wanted);
}

#[test]
fn stores_name_their_slots_and_outs_are_copied_after_the_call() {
    let module = traced(PROGRAM);
    assert_eq!(markers(&module, "globals"), "gain:0");
    let start = "<half4 main(float2 p)> p:0 p:1 { 13 s.v[0]:0 s.v[0]:1 s.v[1]:0 s.v[1]:1 14 p:0 s.v[1]:1 15";
    assert!(
        markers(&module, "main").starts_with(start),
        "{}",
        markers(&module, "main")
    );
}

#[test]
fn there_are_none_unless_asked_for() {
    let module = module(PROGRAM, &Options::default());
    assert!(!module.has_inst(|inst| inst.op.is_trace()) && module.debug.slots.is_empty());
}
