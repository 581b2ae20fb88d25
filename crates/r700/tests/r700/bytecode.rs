//! Reading binaries and logs.

use shadelane_gpu::Random;
use shadelane_r700::isa::Program;
use shadelane_r700::sim::{Launch, Simulator};
use shadelane_r700::{Place, Shader, read};

use crate::support::{BUSY, program};

/// `R0.x = R0.y * 1.5; export R0.xx01`, put together by hand from the bit fields.
const WORDS: [u32; 8] = [
    0x0000_0002,
    0xa004_0000,
    0xc000_0000,
    0x9420_0b00,
    0x801f_a400,
    0x0000_0110,
    0x3fc0_0000,
    0,
];

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn known_words_are_listed_and_run() {
    let listing = Shader::from(Program::from_bytes(&bytes(&WORDS)).unwrap()).to_string();
    let lines: Vec<&str> = listing.lines().collect();
    assert_eq!(
        lines[2..6],
        [
            "0000  00000002 a0040000 ALU 2 @4",
            " 0004  801fa400 00000110     1      x: MUL_IEEE           R0.x,  R0.y, [0x3fc00000 1.5].x",
            " 0006  3fc00000",
            "0002  c0000000 94200b00 EXPORT_DONE        PIXEL 0     R0.xx01  EOP",
        ]
    );
    let launch = Launch {
        threads: vec![vec![[0, 4f32.to_bits(), 0, 0]]],
        ..Launch::default()
    };
    let run = Simulator::new(&bytes(&WORDS))
        .unwrap()
        .run(&launch)
        .unwrap();
    let color = run.threads[0].exports.values().next().unwrap();
    assert_eq!(
        *color,
        [6f32, 6.0, 0.0, 1.0].map(|value| Some(value.to_bits()))
    );
}

#[test]
fn a_pasted_listing_reads_back() {
    let shader = Shader::from(program(BUSY));
    let listing = shader.to_string();
    let quoted: String = listing
        .lines()
        .map(|line| format!("> >{line}\r\n"))
        .collect();
    let squeezed = listing
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let array: String = shader
        .program
        .to_words()
        .iter()
        .map(|w| format!("{w:#010x}, "))
        .collect();
    for text in [
        format!("\u{feff}Grüße, it hangs on frame 1234:\r\n{quoted}Thanks"),
        squeezed.collect::<Vec<_>>().join("\n"),
        array,
    ] {
        let found = read(text.as_bytes()).unwrap();
        assert_eq!(found[0].program.to_bytes(), shader.program.to_bytes());
    }
    assert_eq!(read(listing.repeat(3).as_bytes()).unwrap().len(), 3);
}

#[test]
fn a_log_that_lost_a_line_names_the_word() {
    let listing = Shader::from(Program::from_bytes(&bytes(&WORDS)).unwrap()).to_string();
    let damaged = listing.replace(" 0004  801fa400", "");
    let message = read(damaged.as_bytes()).unwrap_err().to_string();
    assert!(
        message.contains("word 0004") && message.contains("missing"),
        "{message}"
    );
}

#[test]
fn bad_words_are_named() {
    for (word, bits, expected) in [
        (3, 0x9f20_0b00, "not an R700 control-flow opcode"),
        (5, 0x0000_3f90, "not an R700 ALU opcode"),
        (3, 0x9420_1b00, "reserved bits"),
        (4, 0x001f_a400, "ends inside this group"),
    ] {
        let mut words = [&WORDS[..6], &[0, 0]].concat();
        words[word] = bits;
        let error = Program::from_bytes(&bytes(&words)).unwrap_err();
        assert!(
            error.place == Place::Word(word) && error.message.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn every_truncation_is_refused() {
    let bytes = program(BUSY).to_bytes();
    for len in 0..bytes.len() {
        let error = Program::from_bytes(&bytes[..len]).unwrap_err();
        assert!(matches!(error.place, Place::Word(_)), "{error}");
    }
}

#[test]
fn damaged_words_are_refused_or_keep_their_bits() {
    let (words, mut random) = (program(BUSY).to_words(), Random(1));
    let mut accepted = 0;
    for _ in 0..1500 {
        let mut words = words.clone();
        let at = random.below(words.len());
        words[at] ^= 1 << random.below(32);
        let Ok(program) = Program::from_bytes(&bytes(&words)) else {
            continue;
        };
        let shader = Shader::from(program.clone());
        assert_eq!(Program::from_bytes(&program.to_bytes()).unwrap(), program);
        assert!(shader.to_string().contains("SHADER_END"));
        accepted += usize::from(shader.faults().is_empty());
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
