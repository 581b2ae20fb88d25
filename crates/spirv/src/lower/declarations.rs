//! All that comes before the functions' bodies.

use std::rc::Rc;

use shadelane_front::types::{Basic, Scalar, Texture};
use shadelane_ir::interface::{Dimension, ScalarKind};
use spirv::{
    AddressingModel, Capability, Decoration, Dim, ImageFormat, Op, SourceLanguage, StorageClass,
};

use super::{Item, Reader, Set};
use crate::annotations::Subject;
use crate::binary::{Instruction, Result, require};
use crate::types::{Image, MatrixLayout, Member, Size, Ty};

impl Reader<'_> {
    /// `name` is that of the module's file.
    pub(super) fn declarations(&mut self, name: &str) -> Result {
        let mut function = None;
        for instruction in self.instructions {
            self.current = instruction.index;
            match (instruction.op, function) {
                (Op::Function, None) => function = Some(instruction),
                (Op::FunctionEnd, Some(first)) => {
                    self.set(
                        first.take::<2>()?[1],
                        Item::Function(first.index..instruction.index),
                    )?;
                    function = None;
                }
                (Op::Kill | Op::TerminateInvocation, _) => self.kills = true,
                (Op::Line, Some(_)) => self.source.has_lines = true,
                (_, Some(_)) => {}
                (_, None) => self.declaration(instruction)?,
            }
        }
        require!(function.is_none(), "the module ends within a function");
        self.list_if_sourceless(name)
    }

    fn declaration(&mut self, instruction: &Instruction) -> Result {
        if self.annotations.read(instruction)? {
            return Ok(());
        }
        match instruction.op {
            Op::Capability => check_capability(instruction.take::<1>()?[0]),
            Op::MemoryModel => {
                require!(
                    instruction.take()? == [AddressingModel::Logical as u32],
                    "device addresses are not supported"
                );
                Ok(())
            }
            Op::ExtInstImport => {
                let set = match &*instruction.string(1).0 {
                    "GLSL.std.450" => Set::Glsl,
                    "NonSemantic.DebugPrintf" => Set::Printing,
                    "NonSemantic.Shader.DebugInfo.100" => Set::DebugInfo,
                    name if name.starts_with("NonSemantic.") => Set::NonSemantic,
                    name => return Err(format!("the instruction set `{name}` is not supported")),
                };
                self.set(instruction.take::<1>()?[0], Item::Set(set))
            }
            Op::String => self.set(
                instruction.take::<1>()?[0],
                Item::Text(instruction.string(1).0.into()),
            ),
            Op::Source => {
                let language = SourceLanguage::from_u32(instruction.take::<1>()?[0]);
                self.is_from_glsl |=
                    matches!(language, Some(SourceLanguage::GLSL | SourceLanguage::ESSL));
                self.read_source(instruction)
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.read_debug_source(instruction),
            Op::Variable => {
                self.globals.push(instruction.index);
                self.set(
                    instruction.take::<2>()?[1],
                    Item::Variable(instruction.index),
                )
            }
            Op::Extension | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => Ok(()),
            Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed => Ok(()),
            Op::Line | Op::NoLine | Op::Nop => Ok(()),
            _ => match self.read_type(instruction)? {
                Some(ty) => self.set(instruction.take::<1>()?[0], Item::Type(ty)),
                None => self.constant(instruction),
            },
        }
    }

    /// The type that an instruction declares, if it declares one.
    fn read_type(&mut self, instruction: &Instruction) -> Result<Option<Ty>> {
        let number = |kind, bits| match Scalar::sized(kind, bits) {
            Some(scalar) => Ok(Ty::Basic(Basic::vector(scalar, 1))),
            None if kind == ScalarKind::Float => {
                Err(format!("{bits}-bit floats are not supported"))
            }
            None => Err(format!("there are no {bits}-bit integers")),
        };
        Ok(Some(match instruction.op {
            Op::TypeVoid => Ty::Void,
            Op::TypeBool => Ty::Basic(Basic::vector(Scalar::Bool, 1)),
            Op::TypeInt => {
                let [_, bits, is_signed] = instruction.take()?;
                number(
                    if is_signed == 0 {
                        ScalarKind::Uint
                    } else {
                        ScalarKind::Int
                    },
                    bits,
                )?
            }
            Op::TypeFloat => {
                require!(
                    instruction.from(2).is_empty(),
                    "only IEEE floats are supported"
                );
                number(ScalarKind::Float, instruction.take::<2>()?[1])?
            }
            Op::TypeVector | Op::TypeMatrix => {
                let [_, part, count] = instruction.take()?;
                let part = self.ty(part)?.basic()?;
                require!((2..=4).contains(&count), "it must have 2, 3 or 4 parts");
                Ty::Basic(match instruction.op {
                    Op::TypeVector if part.is_scalar() => Basic::vector(part.scalar, count as u8),
                    Op::TypeMatrix if part.is_vector() && part.scalar.is_float() => Basic {
                        columns: count as u8,
                        ..part
                    },
                    _ => return Err("it cannot have parts of that type".to_owned()),
                })
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let [id, element] = instruction.take()?;
                let length = match instruction.op {
                    Op::TypeArray => Some(self.constant_integer(instruction.take::<3>()?[2])?),
                    _ => None,
                };
                // The defaults of constants that the host always sets need not make sense.
                let length = length.map(|length| length.max(1));
                Ty::array(
                    self.ty(element)?,
                    length,
                    self.annotations.get(id, Decoration::ArrayStride),
                )?
            }
            Op::TypeStruct => self.read_struct(instruction)?,
            Op::TypePointer => {
                let [_, class, pointee] = instruction.take()?;
                let (class, pointee) = (
                    StorageClass::from_u32(class).ok_or("its storage class is unknown")?,
                    self.ty(pointee)?,
                );
                require!(
                    !matches!(pointee, Ty::Pointer(..)),
                    "pointers to pointers are not supported"
                );
                Ty::Pointer(class, Rc::new(pointee))
            }
            Op::TypeFunction => Ty::Function,
            Op::TypeSampler => Ty::Sampler,
            Op::TypeImage => Ty::Image(self.read_image(instruction)?),
            Op::TypeSampledImage => match self.ty(instruction.take::<2>()?[1])? {
                Ty::Image(image) => Ty::Image(Image {
                    texture: Texture {
                        is_separate: false,
                        ..image.texture
                    },
                    ..image
                }),
                _ => return Err("it needs the type of an image".to_owned()),
            },
            _ => return Ok(None),
        }))
    }

    fn read_struct(&self, instruction: &Instruction) -> Result<Ty> {
        let [id] = instruction.take()?;
        let member = |(&ty, index): (&u32, u32)| {
            let get = |decoration| self.annotations.get(Subject(id, Some(index)), decoration);
            Ok(Member {
                ty: self.ty(ty)?,
                offset: get(Decoration::Offset),
                matrices: MatrixLayout {
                    stride: get(Decoration::MatrixStride).unwrap_or(0),
                    is_row_major: get(Decoration::RowMajor).is_some(),
                },
                before: Size::default(),
            })
        };
        Ty::structure(
            id,
            instruction
                .from(1)
                .iter()
                .zip(0..)
                .map(member)
                .collect::<Result<_>>()?,
        )
    }

    fn read_image(&self, instruction: &Instruction) -> Result<Image> {
        let [
            _,
            texel,
            dimension,
            depth,
            is_array,
            is_multisample,
            sampled,
            format,
        ] = instruction.take()?;
        let (texel, dimension) = (self.ty(texel)?.basic()?.scalar, Dim::from_u32(dimension));
        require!(
            texel != Scalar::Bool && !texel.is_wide(),
            "images of that type are not supported"
        );
        let is_subpass_input = dimension == Some(Dim::DimSubpassData);
        let is_image = sampled == 2 && !is_subpass_input;
        let texture = Texture {
            dimension: match dimension {
                Some(Dim::Dim1D) => Dimension::D1,
                Some(Dim::Dim2D | Dim::DimSubpassData) => Dimension::D2,
                Some(Dim::Dim3D) if is_array == 0 => Dimension::D3,
                Some(Dim::DimCube) => Dimension::Cube,
                Some(Dim::DimRect) if is_array == 0 => Dimension::Rect,
                Some(Dim::DimBuffer) if is_array == 0 => Dimension::Buffer,
                _ => return Err("images of that shape are not supported".to_owned()),
            },
            kind: texel.kind(),
            is_array: is_array != 0 || is_subpass_input,
            is_shadow: depth == 1,
            is_image,
            is_multisample: is_multisample != 0,
            is_separate: !is_image,
        };
        require!(
            !texture.is_multisample || texture.dimension == Dimension::D2,
            "only a 2D image has samples"
        );
        Ok(Image {
            texture,
            format: qualifier(format),
            is_subpass_input,
        })
    }
}

fn check_capability(number: u32) -> Result {
    use Capability::*;
    let Some(capability) = Capability::from_u32(number) else {
        return Err(format!("the capability {number} is unknown"));
    };
    let lacking = match capability {
        Float64 => "64-bit floats are",
        Int64Atomics | Int64ImageEXT => "atomics and images of 64 bits are",
        AtomicFloat16AddEXT | AtomicFloat32AddEXT | AtomicFloat32MinMaxEXT => {
            "atomics on floats are"
        }
        Addresses | PhysicalStorageBufferAddresses => "device addresses are",
        CooperativeMatrixKHR | CooperativeMatrixNV => "cooperative matrices are",
        ClipDistance | CullDistance => "clip and cull distances are",
        Kernel => "OpenCL's kernels are",
        // The rest are refused where they are used, since compilers declare some that they never use.
        _ => return Ok(()),
    };
    Err(format!("{lacking} not supported"))
}

/// GLSL's name for a format.
fn qualifier(format: u32) -> Option<&'static str> {
    const NAMES: &str = "rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 \
        rgb10_a2 rg16 rg8 r16 r8 rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i \
        rgba8i r32i rg32i rg16i rg8i r16i r8i rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui \
        rg8ui r16ui r8ui";
    NAMES
        .split(' ')
        .nth(format.checked_sub(ImageFormat::Rgba32f as u32)? as usize)
}
