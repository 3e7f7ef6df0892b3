//! Records a real card's answers about textures, surfaces and arrays, for `cargo test` to replay.
//! A FILE is a recording, such as `tests/driver/h200-textures.tsv`, and so is what these print.
//!
//! ```text
//! record_textures run FILE       on a machine with a GPU: its cases, with that card's answers
//! record_textures differ FILE    anywhere: shows where the emulated device's answers are not its own
//! record_textures fixture FILE   anywhere: the same cases, with digests for the exact answers
//! record_textures draw SEED      anywhere: fresh cases, with no answers yet
//! ```

mod answers;
mod bench;
mod calls;
mod cases;
mod digest;
mod inputs;
mod recording;
mod statuses;

use std::error::Error;
use std::{env, fs};

use driver::Choice;
use recording::{Line, words};

const USAGE: &str = "usage: record_textures run|differ|fixture FILE, or record_textures draw SEED";

fn main() -> Result<(), Box<dyn Error>> {
    let [_, command, argument] = Vec::from_iter(env::args()).try_into().map_err(|_| USAGE)?;
    if command == "draw" {
        for (name, case) in cases::all(argument.parse().map_err(|_| USAGE)?) {
            println!("{name}\t{}\t", recording::write(&case));
        }
        return Ok(());
    }
    let text = fs::read_to_string(argument)?;
    let lines = recording::read(&text)?;
    let ask = |device| -> Result<_, Box<dyn Error>> {
        driver::select(Some(device))?;
        driver::set_quiet(true);
        let _context = cust::quick_init()?;
        Ok(answers::of_device(&lines))
    };
    let answers = match command.as_str() {
        "run" => ask(Choice::Gpu)?,
        "fixture" => Vec::from_iter(lines.iter().map(|line| answers::summary(line, line.answer))),
        "differ" => return Ok(differ(&lines, &ask(Choice::Emulated)?)?),
        _ => return Err(USAGE.into()),
    };
    (lines.iter().zip(answers)).for_each(|(line, answer)| println!("{}\t{answer}", line.question));
    Ok(())
}

fn differ(lines: &[Line], ours: &[String]) -> Result<(), String> {
    let mut wrong = 0;
    for (line, answer) in
        (lines.iter().zip(ours)).filter(|(line, answer)| !answers::agrees(line, answer))
    {
        wrong += 1;
        println!(
            "{}\n  card     {:.80}\n  emulated {answer:.80}",
            line.name, line.answer
        );
        let pairs = words(line.answer)
            .into_iter()
            .zip(words(answer))
            .enumerate();
        for (index, (card, ours)) in pairs.filter(|(_, (card, ours))| card != ours).take(4) {
            println!("  word {index} is {card:x} on the card, and {ours:x} here");
        }
    }
    println!("{} of {} lines agree", lines.len() - wrong, lines.len());
    (wrong == 0)
        .then_some(())
        .ok_or(format!("{wrong} lines differ"))
}
