//! Variables, calls, control flow and fusing.

use std::time::{Duration, Instant};

use shadelane_front::Language;
use shadelane_ir::launch::Watch;
use shadelane_ir::reference;

use crate::support::*;

#[test]
fn variables_start_as_zero_on_each_pass() {
    let body = "float r=0.; for(int i=0;i<3;i++) {
        float x; float big[300]; x+=one; big[299-i]+=one; r+=x+big[299]; }";
    assert_eq!(value_in_both("", body), 4.0);
}

#[test]
fn a_wild_index_reaches_the_last_element() {
    let setup = "float a[3]; a[2]=7.; vec3 v=vec3(1,2,3); mat2 m=mat2(1,2,3,4); int i=int(one);";
    for index in ["i+9", "-i"] {
        let body = format!(
            "{setup} a[{index}]+=1.; float r=a[2]*100.+v[{index}]*10.+m[{index}][{index}];"
        );
        assert_eq!(value_in_both("", &body), 834.0);
    }
}

#[test]
fn run_time_indices_write_one_component() {
    let body =
        "int i=int(one); mat3 m=mat3(0); m[i][i+1]=5.; m[i+1].zx=vec2(2,3); m[0].zyx[i-1]=7.;
        float r=m==mat3(0,0,7, 0,0,5, 3,0,2)?1.:0.;";
    assert_eq!(value_in_both("", body), 1.0);
}

#[test]
fn nested_arrays_and_structs_keep_their_parts_apart() {
    let globals = "struct In{bool on; vec2 v[2];}; struct Out{In a[2][3]; float f;};";
    let body = "int i=int(one); Out o[2]; o[i].a[i][i+1].v[i].y=4.; o[i].a[0][i].on=true; o[0].f=2.;
        Out p=o[1]; float r=p.a[1][2].v[1].y+p.a[1][1].v[1].y+float(p.a[0][1].on)*10.+p.f+float(p==o[0]);";
    assert_eq!(value(globals, body), 14.0);
}

#[test]
fn constants_and_results_take_run_time_indices() {
    let globals =
        "struct S{bool b; float f;}; const S T[3]=S[3](S(false,1.),S(true,2.),S(false,3.));
        float[2] pair(float x){return float[2](x,x*10.);}";
    let body = "int i=int(one); float r=T[i].b?T[i+1].f+pair(one)[i]:0.;";
    assert_eq!(value(globals, body), 13.0);
}

#[test]
fn out_arguments_are_placed_first_and_copied_in_order() {
    let globals = "void f(out float a, inout float b, inout int i){a=1.; b+=2.; i=0;}";
    let body = "float x[2]; x[0]=10.; x[1]=20.; int i=int(one); f(x[i],x[i],i); float r=x[0]+x[1];";
    assert_eq!(value_in_both(globals, body), 32.0);
}

#[test]
fn out_arguments_convert() {
    assert_eq!(value("void f(out int i){i=3;}", "float r; f(r);"), 3.0);
}

#[test]
fn jumps_leave_the_right_construct() {
    let globals = "float f(float limit, out float seen){ seen=0.;
        for(int i=0;i<9;i++){
            switch(i){case 1: continue; default: seen+=1.; case 2: if(i==3) break; seen+=10.;}
            int j=0; do{ if(j==0) continue; if(float(i)>limit) return float(i); }while(++j<2);
        } return -1.; }";
    assert_eq!(
        value(globals, "float s; float r=f(one*3.,s)*100.; r+=s;"),
        433.0
    );
}

#[test]
fn a_later_case_sees_a_skipped_declaration_as_zero() {
    let body = "float r=5.; switch(int(one)){case 0: float x=3.; case 1: r=x+one;}";
    assert_eq!(value("", body), 1.0);
}

#[test]
fn globals_are_initialised_in_order() {
    let globals = "float a=2.; float next(){return a+=1.;} float b=next()*10.; float c=a+b;";
    assert_eq!(value(globals, "float r=c;"), 33.0);
}

#[test]
fn sksl_swizzles_take_zero_and_one() {
    let body = "float4 v=float2(one*2,3).y01x; float r=dot(v,float4(1000,100,10,1));";
    assert_eq!(value_in(Language::Sksl, "", body), 3012.0);
}

#[test]
fn matrices_multiply_on_either_side() {
    let body = "mat3x2 m=mat3x2(1,2,3,4,5,6)*one; vec2 a=m*vec3(1,10,100); vec3 b=vec2(1,10)*m;
        mat2 c=m*transpose(m); float r=float(a==vec2(531,642)&&b==vec3(21,43,65)&&c==mat2(35,44,44,56));";
    assert_eq!(value_in_both("", body), 1.0);
}

#[test]
fn an_entry_point_gives_its_result_and_then_its_outs() {
    let text = "bool test(bool flip, inout int a, out uvec2 b){a=-a; b=uvec2(3,4); return !flip;}";
    let module = module(text, &testing(Language::Glsl));
    assert_eq!(invoke(&module, &[0, 5], &[]), [1, -5i32 as u32, 3, 4]);
    let names: Vec<_> = module
        .interface
        .outputs
        .iter()
        .map(|out| &out.field.name)
        .collect();
    assert_eq!(names, ["result", "a", "b"]);
}

/// Whether `body` fuses `a * a - b`, on numbers for which that shows.
fn fuses(body: &str, trace: bool) -> bool {
    let text = format!("struct S{{float f;}}; float test(float a, float b){{{body}}}");
    let mut options = testing(Language::Glsl);
    options.trace = trace;
    let a = 1.0 + 1.0 / 8192.0;
    floats(&module(&text, &options), &[a, a * a])[0] != 0.0
}

#[test]
fn a_product_is_fused_only_into_its_one_use() {
    for trace in [false, true] {
        assert!(fuses("return a*a-b;", trace));
        assert!(fuses("float p; p=a*a; S s=S(p); return s.f-b;", trace));
        assert!(!fuses("float p=a*a; return p>0.?p-b:1.;", trace));
        assert!(!fuses(
            "float p; p=a*a; precise float r=p-b; return r;",
            trace
        ));
        assert!(!fuses(
            "precise float r; r=b>0.?sqrt(b*0.)+(a*a-b):1.; return r;",
            trace
        ));
    }
}

#[test]
fn a_discarded_pixel_leaves_a_loop_that_only_discard_would_end() {
    for body in [
        "for (;;) { miss(x); if (x == 0.) break; } return dFdx(x);",
        "miss(x); while (x > 0.) x += 1.; return 3.;",
    ] {
        let text = format!(
            "void miss(float x) {{ if (x > 0.) discard; }} float test(float x) {{ {body} }}"
        );
        let module = module(&text, &testing(Language::Glsl));
        let watch = Watch {
            deadline: Some(Instant::now() + Duration::from_secs(60)),
            ..Watch::default()
        };
        let quad = [0.0, 3.0, 0.0, 3.0].map(|x| bits(&[x]));
        let kept = Some(bits(&[3.0]));
        let outputs = reference::invoke(&module, &quad, &[], &watch);
        assert_eq!(outputs, Ok(vec![kept.clone(), None, kept, None]));
    }
}

#[test]
fn a_float_loop_in_sksl_cannot_step_over_its_bound() {
    // Ten tenths come to just over 1.
    for header in ["a = 0; a != 1; a += 0.1", "a = 0; a != -1; a -= 0.1"] {
        let body = format!("float r; for (float {header}) {{ if (++r > 20) break; }}");
        assert_eq!(value_in(Language::Sksl, "", &body), 10.0, "{header}");
    }
}

#[test]
fn attributes_change_nothing() {
    let header = "#version 450\n#extension GL_EXT_control_flow_attributes : require";
    let body = "float r = 0; [[unroll, dependency_length(4)]] for (int i = 0; i < 3; i++)
        [[flatten]] if (i > 0) r += one;";
    assert_eq!(value(header, body), 2.0);
}

#[test]
fn a_default_runs_wherever_it_stands() {
    let cases = [
        "case 0: r += 1.0; break;",
        "case 1: r += 10.0;",
        "default: r += 100.0;",
        "case 2: r += 1000.0;",
    ];
    for (selector, wanted) in [(0, 1.0), (1, 1110.0), (2, 1000.0), (3, 1100.0)] {
        let body = format!(
            "float r = 0.0; switch (int(one) * {selector}) {{ {} }}",
            cases.join(" ")
        );
        assert_eq!(value("", &body), wanted);
    }
}

#[test]
fn what_drivers_take_beyond_the_specification_runs() {
    for (globals, expression) in [
        ("#version 120", "float(min(int(one) + 4, 3))"),
        (
            "#version 330\nstruct Lamp { float at; }, lamps[2];",
            "lamps[1].at + 3.0",
        ),
        (
            "#version 330\nfloat x;\n#extension GL_ARB_gpu_shader5 : enable",
            "fma(one, 2.0, one)",
        ),
        ("#if __VERSION__ >= 130\n#error\n#endif", "3.0"),
    ] {
        assert_eq!(value(globals, &format!("float r = {expression};")), 3.0);
    }
}
