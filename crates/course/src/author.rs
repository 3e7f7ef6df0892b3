//! Proves lessons, for someone who writes them.

use anyhow::Result;

use crate::console::say;
use crate::tutor::{BAD, GOOD, print_verdict};
use crate::{Checker, Lesson};

/// Proves each lesson, prints what became of each file, and says whether all is as it should be.
///
/// # Errors
/// Where a lesson is malformed, or the machine is at fault.
pub fn verify(checker: &Checker, lessons: &[Lesson], seed: u64) -> Result<bool> {
    let mut sound = true;
    for lesson in lessons {
        for proof in checker.prove(lesson, seed)? {
            let file = format!("{}/{}", lesson.name, proof.file);
            if proof.holds {
                say!("{GOOD}ok{GOOD:#}     {file} {}", proof.verdict.status)?;
            } else {
                say!(
                    "{BAD}FAULT{BAD:#}  {file} has to {} (seed {seed})\n",
                    proof.duty
                )?;
                print_verdict(&file, &proof.verdict)?;
                sound = false;
            }
        }
    }
    Ok(sound)
}
