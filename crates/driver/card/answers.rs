//! A device's answers to the lines of a recording, and whether two devices agree.

use std::collections::HashMap;

use super::bench::Bench;
use super::digest::digest;
use super::recording::{Line, text, words};
use super::statuses;

/// The current context's answer to each line.
pub fn of_device(lines: &[Line]) -> Vec<String> {
    let mut bench = Bench::new().expect("there is a context");
    let statuses = HashMap::<_, _>::from_iter(statuses::all());
    let answer = |line: &Line| match &line.case {
        Some(case) => bench
            .run(case)
            .map_or_else(|error| error.to_string(), |words| text(&words)),
        None => statuses
            .get(line.name)
            .map_or("unknown".to_owned(), |words| text(words)),
    };
    lines.iter().map(answer).collect()
}

/// Unless a case has to be exact: how far a float may be from the card's, and the step between the
/// words that are held to that. With gradients, a fetch's first channel is its level.
fn bound(name: &str) -> Option<(f32, usize)> {
    match name.split(' ').take(2).collect::<Vec<_>>()[..] {
        ["gradient", "cube" | "acube"] => Some((0.5, 4)),
        ["gradient", _] => Some((3.0 / 256.0, 4)),
        ["srgb", "linear"] => Some((1.0 / 128.0, 1)),
        _ => None,
    }
}

/// What a fixture keeps of an answer: only a digest, if it is a case's and has to be exact.
pub fn summary(line: &Line, answer: &str) -> String {
    match words(answer) {
        words if !words.is_empty() && line.case.is_some() && bound(line.name).is_none() => {
            format!("#{:016x}", digest(&words))
        }
        _ => answer.to_owned(),
    }
}

pub fn agrees(line: &Line, answer: &str) -> bool {
    let Some((bound, step)) = bound(line.name) else {
        return summary(line, answer) == summary(line, line.answer);
    };
    let (ours, card) = (words(answer), words(line.answer));
    let is_near = |(&a, &b): (&u32, &u32)| (f32::from_bits(a) - f32::from_bits(b)).abs() <= bound;
    !card.is_empty()
        && ours.len() == card.len()
        && ours.iter().zip(&card).step_by(step).all(is_near)
}
