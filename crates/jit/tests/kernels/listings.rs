//! Each encoder's bytes, read back by a disassembler that is not ours. These run on any host.

use iced_x86::{Decoder, DecoderOptions};
use shadelane_jit::Isa;

use crate::harness::{kernel, program};

/// Instructions, and what each encoder must be read as writing for them, in the order of `Isa::ALL`.
#[rustfmt::skip]
const EXPECTED: &[(&str, [&str; 3])] = &[
    ("fadd %a, %b", ["vaddps zmm", "vaddps ymm", "fadd v"]),
    ("fsub %a, %b", ["vsubps zmm", "vsubps ymm", "fsub v"]),
    ("fmul %a, %b", ["vmulps zmm", "vmulps ymm", "fmul v"]),
    ("fdiv %a, %b", ["vdivps zmm", "vdivps ymm", "fdiv v"]),
    ("fma %a, %b, %id", ["vfmadd", "vfmadd", "fmla v"]),
    ("fmin %a, %b", ["vrangeps zmm", "vminps ymm", "fminnm v"]),
    ("fmax %a, %b", ["vrangeps zmm", "vmaxps ymm", "fmaxnm v"]),
    ("fneg %a", ["vpxord zmm", "vpxor ymm", "fneg v"]),
    ("fabs %a", ["vpandd zmm", "vpand ymm", "fabs v"]),
    ("sqrt %a", ["vsqrtps zmm", "vsqrtps ymm", "fsqrt v"]),
    ("floor %a", ["vrndscaleps zmm", "vroundps ymm", "frintm v"]),
    ("ceil %a", ["vrndscaleps zmm", "vroundps ymm", "frintp v"]),
    ("trunc %a", ["vrndscaleps zmm", "vroundps ymm", "frintz v"]),
    ("round %a", ["vrndscaleps zmm", "vroundps ymm", "frintn v"]),
    ("stof %a", ["vcvtdq2ps zmm", "vcvtdq2ps ymm", "scvtf v"]),
    ("utof %a", ["vcvtudq2ps zmm", "vcvtdq2ps ymm", "ucvtf v"]),
    ("ftos %a", ["vcvttps2dq zmm", "vcvttps2dq ymm", "fcvtzs v"]),
    ("ftou %a", ["vcvttps2udq zmm", "vblendvps ymm", "fcvtzu v"]),
    ("exp2 %a", ["vscalefps zmm", "vpslld ymm", "shl v"]),
    ("log2 %a", ["vgetmantps zmm", "vpsrld ymm", "ushr v"]),
    ("isub %a, %b", ["vpsubd zmm", "vpsubd ymm", "sub v"]),
    ("imul %a, %b", ["vpmulld zmm", "vpmulld ymm", "mul v"]),
    ("umulhigh %a, %b", ["vpmuludq zmm", "vpmuludq ymm", "umull2 v"]),
    ("iabs %a", ["vpabsd zmm", "vpabsd ymm", "abs v"]),
    ("smin %a, %b", ["vpminsd zmm", "vpminsd ymm", "smin v"]),
    ("umax %a, %b", ["vpmaxud zmm", "vpmaxud ymm", "umax v"]),
    ("shl %a, %b", ["vpsllvd zmm", "vpsllvd ymm", "ushl v"]),
    ("sshr %a, %b", ["vpsravd zmm", "vpsravd ymm", "sshl v"]),
    ("sshr %a, 3", ["vpsrad zmm", "vpsrad ymm", "sshr v"]),
    ("ddx %a", ["vpermd zmm", "vpermd ymm", "tbl v"]),
    ("load m0 %a", ["vpgatherdd zmm", "vpgatherdd ymm", "smov x"]),
    ("load m0 7", ["vbroadcastss zmm", "vbroadcastss ymm", "ld1r {"]),
    ("atomic.add m1 %a, %b, 0", ["kmovw eax", "vmovmskps eax", "addv s"]),
];

#[test]
fn each_instruction_reads_back_as_meant() {
    for (instruction, mnemonics) in EXPECTED {
        let kernel = kernel(&format!(
            "%a = load m0 %id
             %b = load m1 %id
             %result = {instruction}
             store m1 %id, %result"
        ));
        for (isa, mnemonic) in Isa::ALL.into_iter().zip(mnemonics) {
            let program = program(&kernel, isa);
            let listing = program.listing();
            assert!(
                listing.contains(&format!("  {mnemonic}")) && !listing.contains("(bad)"),
                "`{instruction}` should give `{mnemonic}`:\n{listing}"
            );
            if isa == Isa::Avx2 {
                assert!(!has_evex(program.code()), "AVX-512 in\n{listing}");
            }
        }
    }
}

/// A CPU that has AVX-512 would run such an instruction without complaint.
fn has_evex(code: &[u8]) -> bool {
    let mut instructions = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    instructions.any(|instruction| code[instruction.ip() as usize] == 0x62)
}

#[test]
fn code_for_another_cpu_is_refused() {
    let kernel = kernel("store m1 %id, %id");
    let missing = Isa::ALL.into_iter().find(|isa| !isa.is_available());
    let isa = missing.expect("no CPU is both x86 and Arm");
    let error = program(&kernel, isa).load().err().expect("a refusal");
    assert_eq!(
        error.to_string(),
        format!("this CPU does not have {}", isa.name())
    );
}
