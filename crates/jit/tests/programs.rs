//! Control flow, memory and work groups: each kernel gives the reference's words on each JIT.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use shadelane_ir::launch::{Job, Kernel, Stopped, Watch, Words};
use shadelane_ir::reference::Reference;
use shadelane_ir::{Module, text};
use shadelane_jit::{Isa, compile, compile_for_tuning, compile_in_shape};
use shadelane_lanes::Optimized;
use shadelane_opt::Passes;

const WORDS: u32 = 4000;

/// A kernel that reads `m0` and writes `m1`. `%i` numbers the invocations of a 100-wide grid.
fn kernel(size: [u32; 3], memories: &str, body: &str) -> Module {
    let [width, height, depth] = size;
    let text = format!(
        "stage compute {width} {height} {depth}
        inputs global_id.0, global_id.1, local_id.0, local_id.1, group_id.0
        memory m0 \"in\" readonly word 0
        memory m1 \"out\" writable word 0
        {memories}
        function f0 \"main\" (%x, %y, %lx, %ly, %group) -> () {{
            %row = imul %y, 100
            %i = iadd %row, %x
            {body}
        }}"
    );
    text::parse(&text).unwrap()
}

/// The kernel in each of its shapes, on each instruction set that runs here.
fn jits(module: &Module) -> impl Iterator<Item = (Isa, impl Kernel)> {
    let available = Isa::ALL.into_iter().filter(|isa| isa.is_available());
    available.flat_map(|isa| {
        let kernel = Optimized::new(module.clone(), isa.machine(), &mut Passes::default()).unwrap();
        kernel.shapes().into_iter().map(move |shape| {
            let program = compile_in_shape(&kernel, shape, isa, &mut Passes::default()).unwrap();
            (isa, program.load().unwrap())
        })
    })
}

fn run(kernel: &dyn Kernel, job: &Job, watch: &Watch) -> Result<Vec<u32>, Stopped> {
    let input: Vec<u32> = (0..WORDS)
        .map(|i| i.wrapping_mul(2_654_435_761) >> 20)
        .collect();
    let output: Vec<AtomicU32> = (0..WORDS).map(|_| AtomicU32::new(7)).collect();
    kernel.run_and_tune(
        job,
        &[Words::ReadOnly(&input), Words::Writable(&output)],
        watch,
    )?;
    Ok(output
        .iter()
        .map(|word| word.load(Ordering::Relaxed))
        .collect())
}

fn check(size: [u32; 3], memories: &str, body: &str) {
    let module = kernel(size, memories, body);
    let job = match size {
        [1, 1, 1] => Job {
            x: 3..94,
            y: 1..12,
            z: 0..1,
        },
        [width, height, _] => Job {
            x: 0..width * (100 / width).max(1),
            y: 0..height,
            z: 0..1,
        },
    };
    let expected = run(&Reference::new(module.clone()), &job, &Watch::default()).unwrap();
    assert!(
        expected.iter().any(|&word| word != 7),
        "nothing was written"
    );
    for (isa, jit) in jits(&module) {
        let got = run(&jit, &job, &Watch::default()).unwrap();
        let wrong = got
            .iter()
            .zip(&expected)
            .enumerate()
            .find(|(_, (a, b))| a != b);
        assert_eq!(wrong, None, "{isa:?} with {size:?}:\n{body}");
    }
}

#[test]
fn breaks_cross_nested_divergent_loops() {
    let body = "%v = load m0 %i
        %r = block L0 {
            %outer = loop L1 (%a = 0, %sum = %v) {
                %done:bool = ule 300, %a
                if %done {
                    break L1 %sum
                }
                %limit = and %sum, 3
                %inner = loop L2 (%b = 0, %t = %sum) {
                    %over:bool = ult %limit, %b
                    if %over {
                        break L2 %t
                    }
                    %low = and %t, 511
                    %hit:bool = ieq %low, 5
                    if %hit {
                        %marked = udiv %t, %limit
                        break L0 %marked
                    }
                    %b1 = iadd %b, 1
                    %t1 = imul %t, 31
                    %t2 = iadd %t1, %a
                    yield %b1, %t2
                }
                %a1 = iadd %a, 1
                yield %a1, %inner
            }
            yield %outer
        }
        store m1 %i, %r";
    check([1; 3], "", body);
}

#[test]
fn every_kind_of_index_is_bounds_checked() {
    let indices = [
        "iadd %i, 3500",
        "isub %i, 300",
        "imul %i, 2",
        "imul %i, 3",
        "shl %i, 2",
        "imul %i, 9",
        "xor %i, 5",
        "isub 700, %i",
        "xor %i, 0x80000000",
        "umax %i, 0x0",
        "umin %i, 2000",
        "shl %i, 3",
    ];
    for index in indices {
        let load = format!("%k = {index}\n%v = load m0 %k\nstore m1 %i, %v");
        check([1; 3], "", &load);
        check(
            [1; 3],
            "",
            &format!("%k = {index}\nstore m1 %k, %i\nstore m1 3999, 1"),
        );
    }
    check(
        [1; 3],
        "",
        "%k = imul %y, 500\n%v = load m0 %k\nstore m1 %i, %v",
    );
}

#[test]
fn private_arrays_take_any_index() {
    for len in [5, 40] {
        let body = format!(
            "%v = load m0 %i
            %k = urem %v, {len}
            %u = urem %y, {len}
            store m2 %k, %v
            %odd = and %v, 1
            %c:bool = ine %odd, 0
            if %c {{
                store m2 %u, %x
            }}
            %j = urem %x, {len}
            %a = load m2 %j
            %b = load m2 %u
            %r = iadd %a, %b
            store m1 %i, %r"
        );
        check(
            [1; 3],
            &format!("memory m2 \"a\" private word {len}"),
            &body,
        );
    }
}

#[test]
fn a_bool_can_stay_in_memory() {
    let body = "%k = and %x, 1
        %c:bool = ult %x, 40
        store m2 %k, %c
        %back:bool = load m2 0
        %r = select %back, 5, 6
        store m1 %i, %r";
    check([1; 3], "memory m2 \"flag\" private bool 1", body);
}

#[test]
fn derivatives_and_discards_follow_quads() {
    let body = "%v = load m0 %i
        %f = stof %v
        %faint:bool = ult %v, 900
        if %faint {
            discard
        }
        %across = ddx %f
        %c:bool = ult %v, 3000
        %r = if %c {
            %down = ddy %f
            %both = fadd %across, %down
            yield %both
        } else {
            yield %across
        }
        store m1 %i, %r";
    check([1; 3], "", body);
}

#[test]
fn barriers_order_shared_memory_for_any_group_size() {
    for [width, height] in [[100, 1], [64, 4], [8, 8], [5, 7], [16, 16], [3, 1]] {
        let size = width * height;
        let body = format!(
            "%above = imul %ly, {width}
            %l = iadd %above, %lx
            %v = load m0 %i
            %r = loop L0 (%step = 1, %sum = %v) {{
                %most = umax %v, 2000
                %limit = ushr %most, 7
                %done:bool = ule %limit, %step
                if %done {{
                    break L0 %sum
                }}
                store m2 %l, %sum
                barrier
                %far = iadd %l, %step
                %other = urem %far, {size}
                %seen = load m2 %other
                barrier
                %more = iadd %sum, %seen
                %next = iadd %step, 3
                yield %next, %more
            }}
            %total = iadd %r, %group
            store m1 %i, %total"
        );
        check(
            [width, height, 1],
            &format!("memory m2 \"s\" shared word {size}"),
            &body,
        );
    }
}

#[test]
fn atomics_count_every_lane() {
    let body = "%v = load m0 %i
        %bin = and %v, 3
        %a = atomic.add m2 %bin, %v, 0
        barrier
        %sum = load m2 %bin
        %b = atomic.umax m1 %bin, %sum, 0
        %c = atomic.add m1 9, %v, 0";
    check([48, 2, 1], "memory m2 \"s\" shared word 4", body);
}

#[test]
fn a_uniform_load_sees_each_invocations_own_earlier_write() {
    let body = "%a = atomic.umax m1 0, %i, 0
        %seen = load m1 0
        %ok:bool = ule %i, %seen
        %flag = select %ok, 1, 0
        store m1 %i, %flag";
    check([1; 3], "", body);
}

#[test]
fn members_of_structs_are_stored_in_order() {
    for stride in [2, 3, 4, 8] {
        let body = format!(
            "%c = umin %i, 420
            %first = imul %c, {stride}
            %second = iadd %first, 1
            %v = load m0 %second
            %inside:bool = ule %i, 420
            if %inside {{
                store m1 %first, %x
                store m1 %second, %v
                store m1 %first, %y
                %back = load m1 %first
                %sum = iadd %back, %v
                store m1 %second, %sum
            }}"
        );
        check([1; 3], "", &body);
    }
}

#[test]
fn additions_that_nothing_reads_all_arrive() {
    let body = "%v = load m0 %i\n%a = atomic.add m1 %v, %i, 0\n%b = atomic.add m1 3, 1, 0";
    check([1; 3], "", body);
    check([20, 5, 1], "", &format!("barrier\n{body}"));
}

#[test]
fn an_endless_loop_stops_when_cancelled() {
    let body = "loop L0 () {\n%c:bool = ine %i, 104\nif %c {\nbreak L0\n}\n}\nstore m1 %i, 1";
    let job = Job {
        x: 0..64,
        y: 0..4,
        z: 0..1,
    };
    let watch = Watch {
        deadline: None,
        cancelled: Some(&AtomicBool::new(true)),
    };
    for (_, jit) in jits(&kernel([1; 3], "", body)) {
        assert_eq!(run(&jit, &job, &watch), Err(Stopped::Cancelled));
    }
}

#[test]
fn a_kernel_gives_the_same_words_while_it_tries_other_shapes() {
    let body = "%v = load m0 %x
        %f = stof %v
        %g = stof %y
        %wave = atan2 %f, %g
        %line = imul %y, 125
        %place = iadd %line, %x
        store m1 %place, %wave";
    let module = kernel([1; 3], "", body);
    let job = Job {
        x: 0..125,
        y: 0..40,
        z: 0..1,
    };
    let expected = run(&Reference::new(module.clone()), &job, &Watch::default());
    for isa in Isa::ALL.into_iter().filter(|isa| isa.is_available()) {
        let untuned = compile_for_tuning(module.clone(), isa, 0, &mut Default::default()).unwrap();
        let tuned = untuned.load().unwrap();
        // The search is paid for by the time that the jobs take, so it ends.
        assert!(tuned.is_searching());
        while tuned.is_searching() {
            assert_eq!(run(&tuned, &job, &Watch::default()), expected, "{isa:?}");
        }
        assert_eq!(run(&tuned, &job, &Watch::default()), expected, "{isa:?}");
    }
}

/// Hashes of the cell of a sheared lattice, for the invocations that a divergent branch picks.
fn lattice(rounding: &str, keys: usize, scale: &str) -> String {
    let key = |key: usize| {
        format!(
            "%sheared{key} = fma %fx, {shear:?}, %fy
            %place{key} = fma %sheared{key}, {scale}, -1.5
            %cell{key} = {rounding} %place{key}
            %inverse{key} = fdiv 3.0, %cell{key}
            %bounded{key} = atan %inverse{key}
            %mixed{key} = fma %hash{key}, 7.0, %bounded{key}
            %hash{next} = sin %mixed{key}\n",
            shear = key as f32 - 0.75,
            next = key + 1,
        )
    };
    format!(
        "%fx = stof %x
        %fy = stof %y
        %word = load m0 5
        %hash0 = stof %word
        %v = load m0 %i
        %picked:bool = ult 900, %v
        if %picked {{
            {}
            %high:bool = flt 0.25, %hash{keys}
            %chosen = select %high, %fx, %hash{keys}
            %bits = float_bits %chosen
            store m1 %i, %bits
        }}",
        (0..keys).map(key).collect::<String>()
    )
}

#[test]
fn work_by_cell_is_right_whether_or_not_neighbours_share_cells() {
    for (rounding, keys) in [("floor", 1), ("floor", 2), ("trunc", 2), ("round", 3)] {
        for scale in ["0.0", "0.02", "0.2", "5.0", "1e9", "inf"] {
            check([1; 3], "", &lattice(rounding, keys, scale));
        }
        let module = kernel([1; 3], "", &lattice(rounding, keys, "0.02"));
        let program = compile(module, Isa::Avx512, &mut Passes::default()).unwrap();
        assert!(program.listing().matches("vpermd").count() > 4 * keys);
    }
}

#[test]
fn a_loop_reads_its_uniform_work_from_a_table_however_long_it_runs() {
    // The first bound is a constant. Of the others, one is within a table and one is past its end.
    for bound in ["iadd 40, 0", "and %word, 63", "or %word, 1024"] {
        let body = format!(
            "%word = load m0 3
            %bound = {bound}
            %angle = stof %word
            %v = load m0 %i
            %total = loop L0 (%n = 0, %turn = %angle, %sum = %v) {{
                %done:bool = ule %bound, %n
                if %done {{
                    break L0 %sum
                }}
                %fn = stof %n
                %wave = sin %fn
                %next_turn = cos %turn
                %product = fmul %wave, %turn
                %more = iadd %sum, %product
                %low = and %more, 2047
                %stops:bool = ieq %low, 0
                if %stops {{
                    break L0 %n
                }}
                %n1 = iadd %n, 1
                yield %n1, %next_turn, %more
            }}
            store m1 %i, %total"
        );
        check([1; 3], "", &body);
    }
}

#[test]
fn a_uniform_loop_that_no_invocation_reaches_is_not_run() {
    let body = "%word = load m0 1
        %never:bool = ult 9000, %i
        store m1 %i, %i
        if %never {
            %end = loop L0 (%n = %word) {
                %odd = or %n, 1
                %done:bool = ieq %odd, 2
                if %done {
                    break L0 %n
                }
                %n1 = iadd %n, 1
                yield %n1
            }
            store m1 %i, %end
        }";
    check([1; 3], "", body);
}

#[test]
fn costly_exits_see_the_iteration_that_each_lane_left_on() {
    let exit = |name: &str, bits: u32, target: &str| {
        format!(
            "%{name}_low = and %mixed, {bits}
            %{name}:bool = ieq %{name}_low, 1
            if %{name} {{
                %{name}_float = stof %mixed
                %{name}_pass = stof %n
                %{name}_angle = atan2 %{name}_float, %{name}_pass
                %{name}_power = sinh %{name}_angle
                store m1 %i, %n
                break {target} %{name}_power
            }}"
        )
    };
    let body = format!(
        "%v = load m0 %i
        %result = block L0 {{
            %inner = loop L1 (%n = 0, %state = %v) {{
                %done:bool = ule 200, %n
                if %done {{
                    break L1 %state
                }}
                %scaled = imul %state, 77
                %mixed = iadd %scaled, %n
                {}
                {}
                %n1 = iadd %n, 1
                yield %n1, %mixed
            }}
            %marked = xor %inner, 5
            yield %marked
        }}
        %pass = load m1 %i
        %both = iadd %pass, %result
        store m1 %i, %both",
        exit("near", 31, "L1"),
        exit("far", 7, "L0"),
    );
    check([1; 3], "", &body);
}

#[test]
fn vectors_at_a_computed_index_are_right_whether_or_not_they_are_consecutive() {
    // The third start runs off the end of the buffer, and the fourth from before its beginning.
    for (scale, start) in [(1.0, 0.0), (0.6, 5.0), (1.0, 950.0), (1.0, -40.0)] {
        let body = format!(
            "%fx = stof %x
            %place = fma %fx, {scale:?}, {start:?}
            %element = ftos %place
            %record = shl %element, 2
            %at0 = iadd %record, %y
            %a = load m0 %at0
            %at3 = iadd %at0, 3
            %d = load m0 %at3
            %at1 = iadd %at0, 1
            %b = load m0 %at1
            %scaled = imul %a, 4099
            %mixed = xor %scaled, %b
            %all = isub %mixed, %d
            store m1 %i, %all"
        );
        check([1; 3], "", &body);
    }
}
