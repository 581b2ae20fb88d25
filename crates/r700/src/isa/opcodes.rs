//! The opcodes of control-flow and fetch instructions.

use super::bits::Bits;

/// Declares an enum from rows of variant, name and code. The first row is the default.
macro_rules! opcodes {
    ($(#[$doc:meta])* $ty:ident { $($op:ident $name:literal $code:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $ty {
            #[default]
            $($op = $code,)*
        }

        impl $ty {
            pub fn name(self) -> &'static str {
                match self {
                    $($ty::$op => $name,)*
                }
            }
        }

        impl Bits for $ty {
            fn from_bits(bits: u32) -> Option<Self> {
                match bits {
                    $($code => Some($ty::$op),)*
                    _ => None,
                }
            }

            fn to_bits(self) -> u32 {
                self as u32
            }
        }
    };
}

opcodes! {
    /// A control-flow opcode. The four-bit codes of ALU clauses are the top of the same seven bits.
    ControlOp {
        Nop "NOP" 0x00;
        Tex "TEX" 0x01;
        Vtx "VTX" 0x02;
        VtxTc "VTX_TC" 0x03;
        LoopStart "LOOP_START" 0x04;
        LoopEnd "LOOP_END" 0x05;
        LoopStartDx10 "LOOP_START_DX10" 0x06;
        LoopStartNoAl "LOOP_START_NO_AL" 0x07;
        LoopContinue "LOOP_CONTINUE" 0x08;
        LoopBreak "LOOP_BREAK" 0x09;
        Jump "JUMP" 0x0a;
        Push "PUSH" 0x0b;
        PushElse "PUSH_ELSE" 0x0c;
        Else "ELSE" 0x0d;
        Pop "POP" 0x0e;
        PopJump "POP_JUMP" 0x0f;
        PopPush "POP_PUSH" 0x10;
        PopPushElse "POP_PUSH_ELSE" 0x11;
        Call "CALL" 0x12;
        CallFs "CALL_FS" 0x13;
        Return "RET" 0x14;
        EmitVertex "EMIT_VERTEX" 0x15;
        EmitCutVertex "EMIT_CUT_VERTEX" 0x16;
        CutVertex "CUT_VERTEX" 0x17;
        Kill "KILL" 0x18;
        WaitAck "WAIT_ACK" 0x1a;
        TexAck "TEX_ACK" 0x1b;
        VtxAck "VTX_ACK" 0x1c;
        VtxTcAck "VTX_TC_ACK" 0x1d;
        MemStream0 "MEM_STREAM0" 0x20;
        MemStream1 "MEM_STREAM1" 0x21;
        MemStream2 "MEM_STREAM2" 0x22;
        MemStream3 "MEM_STREAM3" 0x23;
        MemScratch "MEM_SCRATCH" 0x24;
        MemReduct "MEM_REDUCT" 0x25;
        MemRing "MEM_RING" 0x26;
        Export "EXPORT" 0x27;
        ExportDone "EXPORT_DONE" 0x28;
        MemExport "MEM_EXPORT" 0x3a;
        Alu "ALU" 0x40;
        AluPushBefore "ALU_PUSH_BEFORE" 0x48;
        AluPopAfter "ALU_POP_AFTER" 0x50;
        AluPop2After "ALU_POP2_AFTER" 0x58;
        AluContinue "ALU_CONTINUE" 0x68;
        AluBreak "ALU_BREAK" 0x70;
        AluElseAfter "ALU_ELSE_AFTER" 0x78;
    }
}

opcodes! {
    /// An opcode of a TEX or VTX clause.
    FetchOp {
        Vfetch "VFETCH" 0x00;
        Semfetch "SEMFETCH" 0x01;
        ReadScratch "READ_SCRATCH" 0x02;
        Ld "LD" 0x03;
        GetResinfo "GET_TEXTURE_RESINFO" 0x04;
        GetNumberOfSamples "GET_NUMBER_OF_SAMPLES" 0x05;
        GetLod "GET_LOD" 0x06;
        GetGradientsH "GET_GRADIENTS_H" 0x07;
        GetGradientsV "GET_GRADIENTS_V" 0x08;
        GetLerp "GET_LERP" 0x09;
        KeepGradients "KEEP_GRADIENTS" 0x0a;
        SetGradientsH "SET_GRADIENTS_H" 0x0b;
        SetGradientsV "SET_GRADIENTS_V" 0x0c;
        Pass "PASS" 0x0d;
        SetCubemapIndex "SET_CUBEMAP_INDEX" 0x0e;
        Fetch4 "FETCH4" 0x0f;
        Sample "SAMPLE" 0x10;
        SampleL "SAMPLE_L" 0x11;
        SampleLb "SAMPLE_LB" 0x12;
        SampleLz "SAMPLE_LZ" 0x13;
        SampleG "SAMPLE_G" 0x14;
        SampleGL "SAMPLE_G_L" 0x15;
        SampleGLb "SAMPLE_G_LB" 0x16;
        SampleGLz "SAMPLE_G_LZ" 0x17;
        SampleC "SAMPLE_C" 0x18;
        SampleCL "SAMPLE_C_L" 0x19;
        SampleCLb "SAMPLE_C_LB" 0x1a;
        SampleCLz "SAMPLE_C_LZ" 0x1b;
        SampleCG "SAMPLE_C_G" 0x1c;
        SampleCGL "SAMPLE_C_G_L" 0x1d;
        SampleCGLb "SAMPLE_C_G_LB" 0x1e;
        SampleCGLz "SAMPLE_C_G_LZ" 0x1f;
    }
}

opcodes! {
    /// Where an export goes.
    ExportKind {
        Pixel "PIXEL" 0;
        Position "POS" 1;
        Parameter "PARAM" 2;
    }
}

/// The families of [`ControlOp`], each with its own fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlKind {
    Flow,
    Alu,
    Fetch,
    Export,
    Memory,
}

impl ControlOp {
    pub fn kind(self) -> ControlKind {
        match self as u32 {
            0x01..=0x03 | 0x1b..=0x1d => ControlKind::Fetch,
            0x27 | 0x28 => ControlKind::Export,
            0x20..=0x3f => ControlKind::Memory,
            0x40.. => ControlKind::Alu,
            _ => ControlKind::Flow,
        }
    }

    pub fn starts_loop(self) -> bool {
        use ControlOp::*;
        matches!(self, LoopStart | LoopStartDx10 | LoopStartNoAl)
    }
}

impl FetchOp {
    /// Whether it reads a buffer at one index, rather than a texture.
    pub fn reads_buffer(self) -> bool {
        self <= FetchOp::ReadScratch
    }

    /// Whether it reads what `SET_GRADIENTS_H` and `SET_GRADIENTS_V` set.
    pub fn takes_gradients(self) -> bool {
        self as u32 & 0x14 == 0x14
    }

    /// Whether it reads the coordinates of the other pixels of the quad.
    pub fn reads_quad(self) -> bool {
        use FetchOp::*;
        matches!(
            self,
            Sample | SampleLb | SampleC | SampleCLb | GetLod | GetGradientsH | GetGradientsV
        )
    }
}
