//! Records a real card's answers to every instruction form, for `cargo test` to replay.
//!
//! ```text
//! record_card run FILE       on a machine with an H100 or newer: saves every answer
//! record_card differ FILE    anywhere: shows where the emulator's answers are not the card's
//! record_card fixture FILE   anywhere: prints tests/fixtures/h200-answers.tsv
//! ```

mod answers;
mod cases;
mod gpu;
mod inputs;

use std::error::Error;
use std::{env, fs};

use cases::{Case, THREADS};

fn main() -> Result<(), Box<dyn Error>> {
    let usage = "usage: record_card run|differ|fixture FILE";
    let [_, command, file] = env::args()
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| usage)?;
    let cases = cases::all();
    if command == "run" {
        return Ok(fs::write(
            file,
            bytemuck::cast_slice(&gpu::record(&cases)?),
        )?);
    }
    let recorded: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&fs::read(file)?);
    if recorded.len() != cases.len() * THREADS {
        return Err("the file holds the answers to other cases; record it again".into());
    }
    for (case, card) in cases.iter().zip(recorded.chunks(THREADS)) {
        let summary = answers::summarise(case, card);
        match command.as_str() {
            "fixture" => println!("{}\t{summary}", case.name),
            "differ" if answers::agrees(case, &summary) && !answers::is_approximate(case) => {}
            "differ" => show_differences(case, card),
            _ => return Err(usage.into()),
        }
    }
    Ok(())
}

fn show_differences(case: &Case, card: &[[u64; 2]]) {
    let inputs = inputs::generate(&case.inputs);
    let ours = answers::emulate(case, &inputs);
    let is_close = |thread: usize| {
        answers::is_approximate(case)
            && answers::is_close(case, inputs[thread][0], card[thread][0], ours[thread][0])
    };
    let wrong: Vec<_> = (0..THREADS)
        .filter(|&thread| card[thread] != ours[thread] && !is_close(thread))
        .collect();
    for &thread in wrong.iter().step_by(wrong.len() / 8 + 1) {
        let (inputs, outputs) = (&inputs[thread][..case.inputs.len()], ..case.outputs.len());
        let (card, ours) = (&card[thread][outputs], &ours[thread][outputs]);
        println!(
            "{} ({} differ) {inputs:x?}: card {card:x?}, emulator {ours:x?}",
            case.name,
            wrong.len()
        );
    }
}
