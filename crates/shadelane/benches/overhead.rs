//! What the library adds to a shader's own time: `cargo bench -p shadelane --bench overhead`.

use std::error::Error;
use std::time::{Duration, Instant};

use shadelane::{Batch, Buffer, Format, Layout, RunOptions, Shader, Target, Texture};

const TINT: &str = "uniform shader image; uniform float gain;
    half4 main(float2 xy) { return image.eval(xy) * gain; }";
const SCALE: &str = "#version 430
    layout(local_size_x = 64) in;
    layout(std430) buffer Numbers { float numbers[]; };
    void main() { numbers[gl_GlobalInvocationID.x] *= 0.5; }";
const TRANSFORM: &str = "#version 330
    uniform mat4 view; in vec3 position;
    void main() { gl_Position = view * vec4(position, 1.0); }";

type Outcome = Result<(), Box<dyn Error>>;

/// Prints the median time of `work` over a fifth of a second.
fn time(name: &str, mut work: impl FnMut() -> Outcome) -> Outcome {
    work()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_millis(200) {
        let before = Instant::now();
        work()?;
        times.push(before.elapsed());
    }
    times.sort();
    println!("{name:32}{:10.2?}", times[times.len() / 2]);
    Ok(())
}

fn main() -> Outcome {
    let options = RunOptions::default();
    for (width, height) in [(1, 1), (64, 64), (256, 256), (1920, 1080)] {
        let layout = Layout::new(Format::Rgba8, width, height);
        let (image, mut pixels) = (vec![!0u32; layout.words()?], vec![0u32; layout.words()?]);
        let mut instance = Shader::sksl(TINT)?.instance();
        instance.set_child("image", Texture::new(&image, layout)?)?;
        time(&format!("render {width}x{height}"), || {
            instance.set_uniform("gain", &[1.0])?;
            Ok(instance.render(&Target::new(&mut pixels, layout)?, &options)?)
        })?;
    }
    for count in [64, 1 << 22] {
        let mut numbers = vec![0f32; count as usize];
        let mut instance = Shader::glsl(SCALE)?.instance();
        instance.set_buffer(0, Buffer::writable(&mut numbers)?)?;
        time(&format!("dispatch {count} invocations"), || {
            Ok(instance.dispatch([count / 64, 1, 1], &options)?)
        })?;
    }
    for count in [64, 1 << 20] {
        let positions = vec![[1f32; 3]; count as usize];
        let instance = Shader::glsl(TRANSFORM)?.instance();
        time(&format!("batch of {count} vertices"), || {
            let batch = Batch::new(count).with_input("position", &positions);
            Ok(instance.run_batch(&batch, &options).map(drop)?)
        })?;
    }
    Ok(())
}
