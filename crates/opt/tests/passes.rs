//! Each pass keeps a program's values, and leaves the shape that it promises.

use shadelane_ir::launch::Watch;
use shadelane_ir::reference::invoke;
use shadelane_ir::text::parse;
use shadelane_ir::{Module, Node, Op};
use shadelane_opt::{Divergence, Options, Passes, TooLarge, Uniformity, optimize, settle, sink};

const EDGES: [f32; 8] = [0.0, -0.0, 1.0, 2.5, -7.25, 1e-40, f32::INFINITY, f32::NAN];

/// A module whose entry point takes `%x` and `%y`, and gives one word.
fn module(declarations: &str, body: &str) -> Module {
    let text = format!(
        "inputs varying.0, varying.1\noutputs varying.0
        function f0 \"main\" (%x, %y) -> (word) {{\n{body}\n}}\n{declarations}"
    );
    parse(&text).unwrap()
}

fn results(module: &Module, inputs: &[Vec<u32>]) -> Vec<u32> {
    let outputs = invoke(module, inputs, &[], &Watch::default()).unwrap();
    let canonical = |bits| {
        if f32::from_bits(bits).is_nan() {
            u32::MAX
        } else {
            bits
        }
    };
    outputs
        .into_iter()
        .map(|output| canonical(output.unwrap()[0]))
        .collect()
}

/// Optimises a module, and checks that no result changes.
fn optimized(mut module: Module) -> Module {
    settle(&mut module);
    let pairs = EDGES
        .iter()
        .flat_map(|x| EDGES.map(|y| vec![x.to_bits(), y.to_bits()]));
    let inputs: Vec<_> = pairs.chain((0..8).map(|n| vec![n, 7 - n])).collect();
    let before = results(&module, &inputs);
    optimize(&mut module, &Options::default(), &mut Passes::default()).unwrap();
    assert_eq!(results(&module, &inputs), before, "{module}");
    module
}

fn ops(module: &Module) -> Vec<&'static str> {
    let mut names = Vec::new();
    module.entry().body.walk(&mut |node| {
        names.push(match node {
            Node::Inst(value) => module.entry().insts[*value].op.name(),
            Node::Call(_) => "call",
            Node::If(_) => "if",
            Node::Block(_) => "block",
            Node::Loop(_) => "loop",
        });
    });
    names
}

#[test]
fn a_product_with_one_use_is_fused_even_through_a_variable() {
    let body = "%p = fmul %x, %y\nstore m0 0, %p\n%q = load m0 0\n%r = fsub %q, 1.0\nyield %r";
    let mut fused = module("memory m0 \"v\" local word 1", body);
    settle(&mut fused);
    let x = 1.0 + f32::EPSILON;
    let y = 1.0 - f32::EPSILON;
    let expected = -f32::EPSILON * f32::EPSILON;
    assert_eq!(
        results(&fused, &[vec![x.to_bits(), y.to_bits()]]),
        [expected.to_bits()]
    );
}

#[test]
fn a_shared_or_precise_product_is_not_fused() {
    for body in [
        "%p = fmul %x, %y\n%f = floor %p\n%r = fsub %p, %f\nyield %r",
        "%p = fmul.precise %x, %y\n%r = fadd %p, 1.0\nyield %r",
    ] {
        assert!(
            !ops(&optimized(module("", body))).contains(&"fma"),
            "{body}"
        );
    }
}

#[test]
fn a_trace_marker_is_not_a_use() {
    let body = "%p = fmul %x, %y\ntrace_write 0, %p\n%r = fadd %p, 1.0\nyield %r";
    assert_eq!(
        ops(&optimized(module("", body))),
        ["fmul", "trace_write", "fma"]
    );
}

#[test]
fn only_exact_algebra_is_done() {
    let body =
        "%a = fmul %x, 1.0\n%b = fdiv %a, 4.0\n%c = fadd %b, 0.0\n%d = fdiv %c, 3.0\nyield %d";
    assert_eq!(ops(&optimized(module("", body))), ["fmul", "fadd", "fdiv"]);
}

#[test]
fn an_inlined_early_return_becomes_a_select() {
    let callee = "function f1 \"f\" (%v) -> (word) {
        %r = block L0 {
            %low:bool = flt %v, 1.0
            if %low {
                break L0 0.0
            }
            %n = fneg %v
            yield %n
        }
        yield %r
    }";
    let body = "%a = call f1 (%x)\n%b = call f1 (%x)\n%r = fadd %a, %b\nyield %r";
    assert_eq!(
        ops(&optimized(module(callee, body))),
        ["flt", "fneg", "select", "fadd"]
    );
}

#[test]
fn unrolling_puts_an_array_in_values() {
    let body = "loop L0 (%i = 0, %v = %x) {
            %done:bool = sle 3, %i
            if %done {
                break L0
            }
            store m0 %i, %v
            %next = iadd %i, 1
            %more = fdiv %v, %y
            yield %next, %more
        }
        %r = load m0 2
        yield %r";
    let module = optimized(module("memory m0 \"a\" local word 3", body));
    assert_eq!(ops(&module), ["fdiv", "fdiv"]);
}

#[test]
fn invariant_work_leaves_a_loop_and_unused_work_goes() {
    let body = "%count = and %y, 7
        %r, %unused = loop L0 (%i = 0, %sum = 0.0, %other = 1.0) {
            %done:bool = ule %count, %i
            if %done {
                break L0 %sum, %other
            }
            %root = sqrt %x
            %more = fadd %sum, %root
            %wasted = cos %other
            %next = iadd %i, 1
            yield %next, %more, %wasted
        }
        yield %r";
    let expected = ["and", "sqrt", "loop", "ule", "if", "fadd", "iadd"];
    assert_eq!(ops(&optimized(module("", body))), expected);
}

#[test]
fn a_loop_that_may_not_end_is_kept() {
    let body = "loop L0 () {\n%done:bool = ieq %x, 1\nif %done {\nbreak L0\n}\n}\nyield 0";
    let mut module = module("", body);
    optimize(&mut module, &Options::default(), &mut Passes::default()).unwrap();
    assert!(ops(&module).contains(&"loop"));
}

#[test]
fn work_sinks_into_the_branch_that_needs_it() {
    let body = "%s = sin %x\n%c:bool = flt %x, %y
        %r = if %c {\n%t = tan %s\nyield %t\n} else {\nyield %y\n}\nyield %r";
    let mut module = optimized(module("", body));
    sink(&mut module.functions[module.entry]);
    assert_eq!(ops(&optimized(module)), ["flt", "if", "sin", "tan"]);
}

#[test]
fn a_counter_is_uniform_inside_a_divergent_loop_and_varies_after() {
    let body = "%r = loop L0 (%i = 0) {
            %done:bool = ule %x, %i
            if %done {
                break L0 %i
            }
            %next = iadd %i, 1
            yield %next
        }
        yield %r";
    let module = module("", body);
    let Node::Loop(node) = &module.entry().body.nodes[0] else {
        panic!("the body is a loop");
    };
    for (divergence, diverges) in [(Divergence::Varying, true), (Divergence::Uniform, false)] {
        let found = Uniformity::new(module.entry(), &module.memories, &[divergence; 2]);
        assert!(found.is_uniform(node.params[0]));
        assert_eq!(found.is_divergent(node.label), diverges);
        assert_eq!(found.divergence(node.results[0]), divergence);
    }
}

#[test]
fn calls_that_double_at_each_level_are_refused_unexpanded() {
    let level = |n: u32| {
        let next = n + 1;
        format!("function f{n} \"level{n}\" () -> () {{\ncall f{next} ()\ncall f{next} ()\n}}\n")
    };
    let callees = (1..60).map(level).collect::<String>() + "function f60 \"leaf\" () -> () {\n}";
    let mut module = module(&callees, "call f1 ()\nyield 0");
    let refusal = optimize(&mut module, &Options::default(), &mut Passes::default());
    assert!(matches!(refusal, Err(TooLarge::Size { .. })));
}

#[test]
fn every_rewrite_of_two_ops_keeps_the_bits() {
    use Op::*;
    let is_plain = |op: &&Op| {
        let takes_words = op
            .arg_types()
            .iter()
            .all(|ty| *ty == Some(shadelane_ir::Type::Word));
        let gives_word = op.result_type() == Some(shadelane_ir::Type::Word);
        op.arity() == 2 && takes_words && gives_word && op.evaluate_simple([1; 4]).is_some()
    };
    let inner = [
        (FNeg, ""),
        (FAbs, ""),
        (And, ", 15"),
        (IAdd, ", 9"),
        (UShr, ", 28"),
    ];
    let constants = [
        "0", "1", "4", "15", "16", "-1", "33", "1.0", "-1.0", "-0.0", "0.25", "%x",
    ];
    for outer in Op::ALL.iter().filter(is_plain).filter(|op| **op != Scale) {
        for ((op, rest), constant) in inner.iter().flat_map(|i| constants.map(|c| (i, c))) {
            let (op, outer) = (op.name(), outer.name());
            let body = format!("%a = {op} %x{rest}\n%r = {outer} %a, {constant}\nyield %r");
            optimized(module("", &body));
        }
    }
}

#[test]
fn a_local_that_both_arms_use_starts_afresh_in_each() {
    let arm = |name: &str| {
        format!(
            "if %low {{
                store m0 0, %y
            }}
            %{name} = load m0 0
            yield %{name}"
        )
    };
    let body = format!(
        "%low:bool = flt %y, 2.0
        %high:bool = flt 0.5, %x
        %result = if %high {{
            {}
        }} else {{
            {}
        }}
        yield %result",
        arm("first"),
        arm("second"),
    );
    let module = optimized(module("memory m0 \"local\" local word 1", &body));
    let inputs = [[0.0, 1.0], [0.0, 3.0]].map(|pair| pair.map(f32::to_bits).to_vec());
    assert_eq!(results(&module, &inputs), [1f32.to_bits(), 0]);
}
