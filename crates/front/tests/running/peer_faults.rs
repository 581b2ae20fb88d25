//! Mistakes that other shader compilers have shipped.

use shadelane_front::Language;

use crate::support::{value, value_in, value_in_both};

#[test]
fn an_inner_counter_starts_again() {
    let body = "float r=0.; for(int j=0;j<3;j++) for(int i=0;i<2;i++) r+=1.;";
    assert_eq!(value_in_both("", body), 6.0);
}

#[test]
fn logical_operators_skip_their_right_side() {
    let globals = "float n=0.; bool hit(){n+=1.;return true;}";
    let skips = "bool b=one>0.||hit(); b=one<0.&&hit(); float r=n;";
    assert_eq!(value_in_both(globals, skips), 0.0);
    let needs = "bool b=one<0.||hit(); b=one>0.&&hit(); b=b^^hit(); float r=n;";
    assert_eq!(value_in_both(globals, needs), 3.0);
}

#[test]
fn a_choice_runs_one_arm() {
    let body = "float a=0.,b=0.; float t=one>0.?(a+=2.):(b+=5.); float r=a+b+t;";
    assert_eq!(value_in_both("", body), 4.0);
}

#[test]
fn a_vector_fills_a_matrix() {
    assert_eq!(
        value("", "mat2 m=mat2(vec4(1,2,3,4)*one); float r=m[1][0];"),
        3.0
    );
}

#[test]
fn a_constant_may_swizzle_and_call() {
    let globals = "const vec2 K=mix(vec2(2,4).yx,vec2(0).xy,.5);";
    assert_eq!(value_in_both(globals, "float r=K.x;"), 2.0);
}

#[test]
fn cases_take_named_constants_and_break_from_braces() {
    for (selector, wanted) in [("int(one)", 3.0), ("int(one)-1", 5.0), ("int(one)+1", 2.0)] {
        let cases = "case A:{r=5.;break;} case B:{r+=1.;} default:{r+=2.;break;}";
        let body = format!("float r=0.; switch({selector}){{{cases}}}");
        assert_eq!(value_in_both("const int A=0,B=1;", &body), wanted);
    }
}

#[test]
fn a_macro_argument_expands_once() {
    let globals = "struct S{float k;}; const S s=S(3.);\n#define k s.k\n#define TWICE(x) (2.*(x))";
    assert_eq!(value(globals, "float r=TWICE(k);"), 6.0);
}

#[test]
fn a_long_loop_runs_to_its_end() {
    let body = "float r=0.; for(int i=0;i<int(one)*100000;i++) r+=1.;";
    assert_eq!(value("", body), 100000.0);
}

#[test]
fn tokens_paste_in_a_condition() {
    let globals = "#define J2(a,b) a##b\n#define J(a,b) J2(a,b)\n#define ID B\n#define ON_B 1
        #if J(ON_,ID)\nconst float r=1.;\n#else\nconst float r=0.;\n#endif";
    assert_eq!(value(globals, ""), 1.0);
}

#[test]
fn both_sides_may_update_a_swizzle() {
    let body = "vec3 v=vec3(1,2,3); mat2 m=mat2(one); v.zx+=++m[0].yx; float r=v.x*10.+v.z;";
    assert_eq!(value_in_both("", body), 34.0);
}

#[test]
fn atan_of_zero_over_a_negative_is_pi() {
    let angle = value_in_both("", "float r=atan(one-1.,-one);");
    assert!((angle - std::f32::consts::PI).abs() < 1e-6);
}

#[test]
fn a_counter_may_outlive_its_loop() {
    let body = "int i; for(i=0;i<9;i++) if(float(i)>one+1.) break; float r=float(i);";
    assert_eq!(value_in_both("", body), 3.0);
}

#[test]
fn an_array_has_a_constructor() {
    let body = "float w[3]=float[3](1.,2.,4.); float r=w[int(one)];";
    assert_eq!(value("", body), 2.0);
    assert_eq!(value_in(Language::Sksl, "#version 300", body), 2.0);
}
