//! Shaders that try to hurt their host, on every back end.

#[cfg(unix)]
mod guarded;
mod limits;
#[cfg(unix)]
mod memory;
mod stopping;

use shadelane::{Backend, Buffer, Error, RunOptions, Shader};

/// Options for each back end that this machine can run.
fn every_backend() -> impl Iterator<Item = RunOptions<'static>> {
    let backends = Backend::all().filter(|&b| b != Backend::Auto && b.is_available());
    backends.map(|backend| RunOptions {
        backend,
        ..RunOptions::default()
    })
}

/// A compute shader whose body has its invocation's number in `id`, and a buffer in `data`.
fn kernel_text(group: u32, globals: &str, body: &str) -> String {
    format!(
        "#version 450
        layout(local_size_x = {group}) in;
        layout(binding = 0) buffer Data {{ int data[]; }};
        {globals}
        void main() {{ int id = int(gl_GlobalInvocationID.x); {body} }}"
    )
}

fn kernel(group: u32, globals: &str, body: &str) -> Shader {
    Shader::glsl(&kernel_text(group, globals, body)).unwrap()
}

fn dispatch(
    shader: &Shader,
    data: &mut [i32],
    groups: [u32; 3],
    options: &RunOptions,
) -> Result<(), Error> {
    let mut instance = shader.instance();
    instance.set_buffer(0, Buffer::writable(data)?)?;
    instance.dispatch(groups, options)
}
