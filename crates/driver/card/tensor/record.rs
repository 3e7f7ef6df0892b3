//! Records a real card's answers about tensor cores, asynchronous copies and clusters, for `cargo test` to replay.
//!
//! ```text
//! record_tensor run FILE           on an H100 or an H200: saves every output
//! record_tensor count              the same, under ncu: runs the trials whose bank conflicts are counted
//! record_tensor differ FILE        anywhere: shows where the emulated device's outputs are not those
//! record_tensor fixture FILE CSV   anywhere: prints tests/driver/h100-tensor.tsv, with ncu's counts
//! ```

#[path = "../digest.rs"]
mod digest;
mod moves;
mod products;
mod trial;

use std::error::Error;
use std::{env, fs};

use driver::Choice;
use trial::{BYTES, Trial};

const USAGE: &str = "usage: record_tensor run FILE | count | differ FILE | fixture FILE CSV";

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments = Vec::from_iter(env::args().skip(1));
    let trials = Vec::from_iter(products::all().into_iter().chain(moves::all()));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["run", file] => {
            let outputs = outputs(Choice::Gpu, trials.iter())?;
            Ok(fs::write(file, bytemuck::cast_slice(&outputs))?)
        }
        ["count"] => outputs(Choice::Gpu, trials.iter().filter(|it| it.is_counted())).map(drop),
        ["differ", file] => differ(&trials, &read(file, &trials)?),
        ["fixture", file, counts] => {
            fixture(&trials, &read(file, &trials)?, &fs::read_to_string(counts)?)
        }
        _ => Err(USAGE.into()),
    }
}

fn outputs<'a>(
    device: Choice,
    trials: impl Iterator<Item = &'a Trial>,
) -> Result<Vec<u32>, Box<dyn Error>> {
    driver::select(Some(device))?;
    let _context = cust::quick_init()?;
    let mut outputs = Vec::new();
    for trial in trials {
        outputs.extend(
            trial
                .run()
                .map_err(|error| format!("{}: {error}", trial.name))?,
        );
    }
    Ok(outputs)
}

fn read(file: &str, trials: &[Trial]) -> Result<Vec<u32>, Box<dyn Error>> {
    let bytes = fs::read(file)?;
    if bytes.len() != BYTES * trials.len() {
        return Err("the file holds the outputs of other trials; record it again".into());
    }
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

fn differ(trials: &[Trial], card: &[u32]) -> Outcome {
    let ours = outputs(Choice::Emulated, trials.iter())?;
    let mut agreeing = 0;
    for (trial, (card, ours)) in trials
        .iter()
        .zip(card.chunks(BYTES / 4).zip(ours.chunks(BYTES / 4)))
    {
        let wrong = Vec::from_iter((0..card.len()).filter(|&at| card[at] != ours[at]));
        if wrong.is_empty() {
            agreeing += 1;
            continue;
        }
        println!("{}: {} words differ", trial.name, wrong.len());
        for &at in wrong.iter().take(3) {
            println!(
                "  word {at} is {:x} on the card, and {:x} here",
                card[at], ours[at]
            );
        }
    }
    println!("{agreeing} of {} trials agree", trials.len());
    (agreeing == trials.len())
        .then_some(())
        .ok_or("some differ".into())
}

/// ncu's CSV has a row for each counted trial, which ends with the value of its one metric.
fn fixture(trials: &[Trial], card: &[u32], counts: &str) -> Outcome {
    let rows = counts.lines().filter(|row| row.contains("\"counted\""));
    let mut counts = rows.filter_map(|row| row.rsplit('"').nth(1));
    for (trial, output) in trials.iter().zip(card.chunks(BYTES / 4)) {
        let conflicts = match trial.is_counted() {
            true => counts
                .next()
                .ok_or("the CSV lacks some trials; count again")?,
            false => "-",
        };
        println!(
            "{}\t{:016x}\t{}",
            trial.name,
            digest::digest(output),
            conflicts.replace(',', "")
        );
    }
    Ok(())
}
