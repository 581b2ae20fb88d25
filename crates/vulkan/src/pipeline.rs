//! Shader modules and pipelines.
//!
//! Creating a pipeline reads its SPIR-V. Machine code is made at the first draw or dispatch, when
//! the formats and samplers are known, and is quick enough that a pipeline cache holds nothing.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, Handle as _};
use shadelane::debug::{Debugger, FaultLog};
use shadelane::{CompileOptions, Instance, Kind, Language, Shader, Source};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::fixed_function::FixedFunction;
use crate::physical::CACHE_ID;
use crate::report::{Account, FaultReporter, say};
use crate::settings::SETTINGS;

pub struct Pipeline {
    /// The compute or vertex shader.
    pub first: Instance<'static>,
    pub fragment: Option<Instance<'static>>,
    pub fixed_function: Option<FixedFunction>,
    pub account: Arc<Account>,
    pub reporters: Vec<FaultReporter>,
}

pub fn create_module(
    _: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    _: Allocator,
    module: &mut vk::ShaderModule,
) -> Outcome {
    *module = Handle::new(abi::list(info.p_code, (info.code_size / 4) as u32).to_vec());
    Ok(())
}

/// A layout is only the set, binding and length of each array of descriptors.
pub fn create_layout(
    _: vk::Device,
    info: &vk::PipelineLayoutCreateInfo,
    _: Allocator,
    layout: &mut vk::PipelineLayout,
) -> Outcome {
    let sets = abi::list(info.p_set_layouts, info.set_layout_count)
        .iter()
        .zip(0..);
    let arrays = sets.flat_map(|(set, number)| {
        set.get()
            .bindings
            .iter()
            .map(move |own| [number, own.number, own.count])
    });
    *layout = Handle::new(arrays.collect());
    Ok(())
}

/// Each word of each constant, with its id.
fn specialization(info: &vk::SpecializationInfo) -> Vec<(u32, u32)> {
    let data = abi::list(info.p_data.cast::<u8>(), info.data_size as u32);
    let words = |entry: &vk::SpecializationMapEntry| {
        let (id, words) = (
            entry.constant_id,
            data[entry.offset as usize..][..entry.size].chunks(4),
        );
        words.map(move |bytes| {
            (
                id,
                bytes
                    .iter()
                    .rev()
                    .fold(0, |word, &byte| word << 8 | u32::from(byte)),
            )
        })
    };
    abi::list(info.p_map_entries, info.map_entry_count)
        .iter()
        .flat_map(words)
        .collect()
}

fn compile(
    info: &vk::PipelineShaderStageCreateInfo,
    layout: vk::PipelineLayout,
    reporters: &mut Vec<FaultReporter>,
) -> Result<Instance<'static>, String> {
    let (stage, name) = match info.stage {
        vk::ShaderStageFlags::VERTEX => (Kind::Vertex, "vertex shader"),
        vk::ShaderStageFlags::FRAGMENT => (Kind::Fragment, "fragment shader"),
        vk::ShaderStageFlags::COMPUTE => (Kind::Compute, "compute shader"),
        other => return Err(format!("the stage {other:?} is not supported")),
    };
    let entry_point = abi::text(info.p_name);
    let options = CompileOptions {
        language: Language::SpirV,
        stage: Some(stage),
        entry_point: Some(&entry_point),
        specialization: &abi::optional(info.p_specialization_info)
            .map(specialization)
            .unwrap_or_default(),
        descriptor_counts: layout.get(),
        ..CompileOptions::default()
    };
    let source = [Source::spirv(name, bytemuck::cast_slice(info.module.get()))];
    if !SETTINGS.finds_nan {
        return Ok(Shader::compile(&source, &options)
            .map_err(|errors| errors.render(false))?
            .instance());
    }
    let debugger = Debugger::compile(&source, &options).map_err(|errors| errors.render(false))?;
    let (log, instance) = FaultLog::new(debugger).map_err(|error| error.to_string())?;
    reporters.push(FaultReporter::new(log, instance.stage()));
    Ok(instance)
}

impl Pipeline {
    fn new(
        stages: &[&vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
        fixed_function: Option<FixedFunction>,
    ) -> Outcome<Self> {
        let account = Account::open(
            Vec::from_iter(stages.iter().map(|own| abi::text(own.p_name))).join(", "),
        );
        let mut reporters = Vec::new();
        let shaders: Result<Vec<_>, _> = stages
            .iter()
            .map(|own| compile(own, layout, &mut reporters))
            .collect();
        let shaders =
            shaders.inspect_err(|why| say(format_args!("{account} cannot be made: {why}")));
        let mut shaders = shaders.unwrap_or_default().into_iter();
        Ok(Self {
            first: shaders.next().ok_or(vk::Result::ERROR_UNKNOWN)?,
            fragment: shaders.next(),
            fixed_function,
            account,
            reporters,
        })
    }
}

/// What a pipeline is made from.
pub trait Recipe {
    fn make(&self) -> Outcome<Pipeline>;
}

impl Recipe for vk::ComputePipelineCreateInfo<'_> {
    fn make(&self) -> Outcome<Pipeline> {
        Pipeline::new(&[&self.stage], self.layout, None)
    }
}

impl Recipe for vk::GraphicsPipelineCreateInfo<'_> {
    fn make(&self) -> Outcome<Pipeline> {
        let fixed_function = FixedFunction::new(self)?;
        let mut stages = Vec::from_iter(abi::list(self.p_stages, self.stage_count));
        stages.sort_by_key(|own| own.stage);
        stages.retain(|own| {
            own.stage != vk::ShaderStageFlags::FRAGMENT || !fixed_function.discards_all
        });
        Pipeline::new(&stages, self.layout, Some(fixed_function))
    }
}

pub fn create<R: Recipe>(
    _: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    recipes: *const R,
    _: Allocator,
    first: *mut vk::Pipeline,
) -> Outcome {
    let (pipelines, mut outcome) = (abi::list_mut(first, count), Ok(()));
    pipelines.fill(vk::Pipeline::null());
    for (pipeline, recipe) in pipelines.iter_mut().zip(abi::list(recipes, count)) {
        match recipe.make() {
            Ok(made) => *pipeline = Handle::new(made),
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

pub fn cache_data(
    _: vk::Device,
    _: vk::PipelineCache,
    size: &mut usize,
    data: *mut c_void,
) -> Outcome {
    let fields = [32, vk::PipelineCacheHeaderVersion::ONE.as_raw(), 0, 0].map(i32::to_le_bytes);
    let header = [fields.as_flattened(), &CACHE_ID].concat();
    let mut count = if *size < header.len() { 0 } else { u32::MAX };
    let outcome = abi::enumerate(&mut count, data.cast(), &header);
    *size = count as usize;
    outcome
}

pub fn set_name(_: vk::Device, info: &vk::DebugUtilsObjectNameInfoEXT) -> Outcome {
    if info.object_type == vk::ObjectType::PIPELINE {
        let pipeline = vk::Pipeline::from_raw(info.object_handle).get();
        *pipeline.account.label.lock() = abi::text(info.p_object_name).into_owned();
    }
    Ok(())
}
