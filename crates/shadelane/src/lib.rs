//! Runs SkSL, AGSL, GLSL, WGSL and SPIR-V shaders on the CPU.
//!
//! Compile a [`Shader`] once. Make an [`Instance`] of it, set its inputs, and run it any number of
//! times, from any thread, on your own memory.
//!
//! # Rendering
//!
//! ```
//! use shadelane::{Format, Layout, RunOptions, Shader, Target};
//!
//! let shader = Shader::sksl(
//!     "uniform float blue;
//!      half4 main(float2 xy) { return half4(xy / 64, blue, 1); }",
//! )?;
//! let mut instance = shader.instance();
//! instance.set_uniform("blue", &[1.0])?;
//!
//! let mut pixels = vec![0u32; 64 * 64];
//! let target = Target::new(&mut pixels, Layout::new(Format::Rgba8, 64, 64))?;
//! instance.render(&target, &RunOptions::default())?;
//! assert_eq!(pixels[63].to_le_bytes(), [253, 2, 255, 255]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Filtering a picture
//!
//! ```
//! use shadelane::{Filter, Format, Layout, RunOptions, Sampler, Shader, Target, Texture, Wrap};
//!
//! let shader = Shader::sksl(
//!     "uniform shader photo;
//!      half4 main(float2 xy) { return photo.eval(xy + float2(0.5, 0)); }",
//! )?;
//! let photo = [[0.0, 0.0, 0.0, 1.0], [1.0, 0.5, 0.0, 1.0f32]];
//! let layout = Layout::new(Format::Rgba32, 2, 1);
//! let sampler = Sampler::new(Filter::Linear, Wrap::Repeat);
//! let mut instance = shader.instance();
//! instance.set_child("photo", Texture::new(&photo, layout)?.with_sampler(sampler))?;
//!
//! let mut pixels = [[0f32; 4]; 2];
//! instance.render(&Target::new(&mut pixels, layout)?, &RunOptions::default())?;
//! assert_eq!(pixels, [[0.5, 0.25, 0.0, 1.0]; 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Compute
//!
//! ```
//! use shadelane::{Buffer, RunOptions, Shader};
//!
//! let shader = Shader::glsl(
//!     "#version 430
//!      layout(local_size_x = 4) in;
//!      layout(binding = 0, std430) buffer Numbers { float numbers[]; };
//!      void main() { numbers[gl_GlobalInvocationID.x] *= 2.0; }",
//! )?;
//! let mut numbers = [1.0, 2.0, 3.0, 4.0f32];
//! let mut instance = shader.instance();
//! instance.set_buffer(0, Buffer::writable(&mut numbers)?)?;
//! instance.dispatch([1, 1, 1], &RunOptions::default())?;
//! assert_eq!(numbers, [2.0, 4.0, 6.0, 8.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Vertices
//!
//! ```
//! use shadelane::{Batch, RunOptions, Shader};
//!
//! let shader = Shader::glsl(
//!     "#version 330
//!      in vec2 corner;
//!      void main() { gl_Position = vec4(corner * 2.0, gl_VertexID, 1.0); }",
//! )?;
//! let corners = [[1.0, 2.0], [3.0, 4.0f32]];
//! let batch = Batch::new(2).with_input("corner", &corners);
//! let outputs = shader.instance().run_batch(&batch, &RunOptions::default())?;
//! assert_eq!(outputs.get::<[f32; 4]>("gl_Position")?[1], [6.0, 8.0, 1.0, 1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "gpu")]
pub mod bifrost;
#[cfg(feature = "debug")]
pub mod debug;
mod diagnostics;
mod dialect;
pub mod embedded;
pub mod files;
mod function;
#[cfg(feature = "gpu")]
pub mod gpu;
mod listing;
#[cfg(feature = "media")]
pub mod media;
#[cfg(feature = "port")]
mod port;
#[cfg(feature = "project")]
pub mod project;
#[cfg(feature = "gpu")]
pub mod r700;
mod reader;
mod sampling;
mod shader;
#[cfg(feature = "shader-test")]
pub mod shader_test;

/// What an editor asks about a source: its symbols, their uses and their types.
pub mod analysis {
    pub use shadelane_front::analysis::*;
    pub use shadelane_front::source::{FileId, Origin, SourceMap, Span};
}

/// What a shader asks of its caller, by the names in its source.
pub mod interface {
    pub use shadelane_front::hosts::table::{DATES, POINTERS, Pointer};
    pub use shadelane_front::hosts::{Convention, SIZE_UNIFORMS};
    pub use shadelane_ir::interface::*;
}

pub use diagnostics::{Diagnostic, Diagnostics};
pub use dialect::Dialect;
pub use listing::Listing;
#[cfg(feature = "media")]
pub use media::Comparison;
#[cfg(feature = "port")]
pub use port::{PortOptions, Ported, port_to_sksl, port_to_sksl_with};
pub use sampling::Sampling;
pub use shadelane_front::limits::SOURCE_BYTES as MAX_SOURCE_BYTES;
pub use shadelane_front::{
    Include, Included, Language, Options as CompileOptions, Severity, Source, Stage as Kind,
    Version,
};
pub use shadelane_ir::Stage;
pub use shadelane_jit::Isa;
pub use shadelane_runtime::{
    Alpha, Backend, Batch, Binding, Buffer, Color, Compare, Error, Filter, Format, Gaps, Instance,
    Layout, MAX_SIDE, Moment, Outputs, Paint, Rect, RowOrder, RunOptions, Sampler, Target, Texture,
    Timeline, Wrap,
};
/// The rasteriser, and the forms of textures and descriptors that a graphics API needs.
pub mod raster {
    pub use shadelane_ir::subgroup::SIZE as SUBGROUP_SIZE;
    pub use shadelane_runtime::raster::*;
    pub use shadelane_runtime::{
        BoundTexture, Descriptors, Encoding, SamplerState, Slot, Swizzle, TexelFormat, ViewLayout,
    };
}
pub use shader::{Checked, Shader, check};

/// Runs the examples of the library's page in the manual.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
