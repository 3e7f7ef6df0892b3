//! The emulator gives the answers that a real card gave. `card/record.rs` records them.

#[path = "../../card/answers.rs"]
mod answers;
#[path = "../../card/cases.rs"]
mod cases;
#[path = "../../card/inputs.rs"]
mod inputs;

use emulator::{TexelFormat, Texture};

use crate::harness::Bench;

#[test]
fn every_instruction_form_agrees_with_an_h200() {
    let recorded: Vec<_> = include_str!("../fixtures/h200-answers.tsv")
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .collect();
    let cases = cases::all();
    assert!(
        cases
            .iter()
            .map(|case| case.name.as_str())
            .eq(recorded.iter().map(|(name, _)| *name)),
        "the cases have changed; record them again"
    );
    let wrong: Vec<_> = (cases.iter().zip(recorded))
        .filter(|(case, (_, summary))| !answers::agrees(case, summary))
        .map(|(case, _)| &case.name)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The card fetched from a texture of these 64 bytes: 0x80, and then 37 more each time.
#[test]
fn texels_agree_with_an_h200() {
    use TexelFormat::*;
    let bytes: Vec<_> = (0..64).map(|index| (0x80 + 37 * index) as u8).collect();
    for row in include_str!("../fixtures/h200-texels.csv").lines().skip(1) {
        let [format, channels, normalized, index, texel] = row.split(',').collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let format = [U8, U16, U32, I8, I16, I32, F16, F32]
            .into_iter()
            .find(|known| format!("{known:?}") == format)
            .unwrap();
        let body = format!(
            "ld.u64 %d0, [%buffer+16]; tex.1d.v4.u32.s32 {{%r0, %r1, %r2, %r3}}, [%d0, {{{index}}}]; st.v4.u32 [%buffer], {{%r0, %r1, %r2, %r3}};"
        );
        let mut bench = Bench::new(&body, 1, 1);
        let texture = Texture {
            address: bench.buffer + 512,
            bytes: 64,
            format,
            channels: channels.parse().unwrap(),
            normalized: normalized == "1",
        };
        bench.memory.write(texture.address, &bytes).unwrap();
        let handle = bench.memory.create_texture(texture).unwrap();
        bench
            .memory
            .write(bench.buffer + 16, &handle.to_le_bytes())
            .unwrap();
        let words: Vec<_> = bench.run().clean().words[..4]
            .iter()
            .map(|word| format!("{word:x}"))
            .collect();
        assert_eq!(words.join(" "), texel, "{row}");
    }
}
