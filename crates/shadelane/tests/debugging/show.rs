use crate::{Color, WINDING, debugger, render};

fn shown(text: &str, line: u32, path: &str) -> Result<Vec<Color>, String> {
    let debugger = debugger(text);
    let instance = debugger.show(&debugger.shader().instance(), line, path);
    Ok(render(
        &instance.map_err(|error| error.to_string())?,
        [8, 1],
    ))
}

fn grey(level: f32) -> Color {
    [level, level, level, 1.0]
}

#[test]
fn a_variable_is_drawn_as_it_is_after_its_line_last_runs() {
    assert_eq!(shown(WINDING, 11, "sum").unwrap()[3], grey(0.0));
    assert_eq!(shown(WINDING, 15, "sum").unwrap()[3], grey(0.5));
    assert_eq!(shown(WINDING, 15, "i").unwrap()[3], grey(3.0));
    assert_eq!(shown(WINDING, 18, "hit.steps[1]").unwrap()[0], grey(7.0));
    assert_eq!(
        shown(WINDING, 10, "xy.yx").unwrap()[2],
        [0.5, 2.5, 0.0, 1.0]
    );
    let partly = shown(WINDING, 4, "x").unwrap();
    assert_eq!([partly[3], partly[4]], [grey(3.5), [0.0; 4]]);
}

#[test]
fn a_name_means_what_it_does_on_that_line() {
    let text = "float v = 1; float bump() { v += 10; return 0; }
        half4 main(float2 xy) {
            bump();
            { bool v = xy.x > 1;
              xy.x = v ? 1 : 0; }
            return half4(v);
        }";
    assert_eq!(shown(text, 3, "v").unwrap()[0], grey(11.0));
    assert_eq!(shown(text, 5, "v").unwrap()[..2], [grey(0.0), grey(1.0)]);
    assert_eq!(shown(text, 6, "v").unwrap()[0], grey(11.0));
}

#[test]
fn a_wrong_place_says_what_would_do() {
    let error = |line, path| shown(WINDING, line, path).unwrap_err();
    assert!(error(17, "i").ends_with("there are: hit, sum, xy"));
    assert!(error(16, "sum").ends_with("line 15 or line 17"));
    assert!(error(18, "hit").contains("`hit.at`"));
    assert!(error(18, "xy.z").contains("no part `.z`"));
}
