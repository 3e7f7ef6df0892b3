//! Many samples of a time, and what they say.

use std::thread::sleep;
use std::time::Duration;

use serde::Serialize;

use crate::{Sample, Timing};

/// The middle half of some samples, in microseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Quartiles {
    /// A quarter of the samples are below this.
    pub lower: f64,
    /// Half are below this.
    pub median: f64,
    /// Three quarters are below this.
    pub upper: f64,
}

/// How one time stands against another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Speed {
    /// Less, beyond the noise.
    Faster,
    /// Within the noise.
    Tie,
    /// More, beyond the noise.
    Slower,
    /// Unknown, because the card was slowed for too many of the samples.
    Unreliable,
}

impl Quartiles {
    /// With no samples, all three are NaN.
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let last = samples.len().saturating_sub(1);
        let at = |quarters: usize| *samples.get(last * quarters / 4).unwrap_or(&f64::NAN);
        Self {
            lower: at(1),
            median: at(2),
            upper: at(3),
        }
    }

    /// Where the middle halves overlap, the difference is within the noise.
    pub fn against(&self, other: &Self) -> Speed {
        if self.upper < other.lower {
            Speed::Faster
        } else if self.lower > other.upper {
            Speed::Slower
        } else {
            Speed::Tie
        }
    }
}

/// Samples each of `contenders` once a round. The order is new in each round, because what ran
/// just before changes a time by a percent or two. The samples are held against the card's
/// `nominal_megahertz`. Once one has been slowed, the card gets a rest after each.
///
/// # Errors
/// The first that `sample` returns.
pub fn alternate<E>(
    contenders: usize,
    rounds: usize,
    nominal_megahertz: f64,
    mut sample: impl FnMut(usize) -> Result<Sample, E>,
) -> Result<Vec<Timing>, E> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..contenders).collect();
    let mut samples = vec![Vec::new(); contenders];
    let mut needs_rest = false;
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &contender in &order {
            let taken = sample(contender)?;
            needs_rest |= taken.is_slowed(nominal_megahertz);
            if needs_rest {
                sleep(rest_after(taken));
            }
            samples[contender].push(taken);
        }
    }
    Ok(samples
        .iter()
        .map(|all| Timing::of(all, nominal_megahertz))
        .collect())
}

/// Tensor cores at full speed draw more power than a card allows for long, and it lowers its clock.
/// It recovers if it is idle for most of the time.
fn rest_after(sample: Sample) -> Duration {
    Duration::from_micros((12.0 * sample.microseconds).min(20_000.0) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_nothing() {
        let quartiles = Quartiles::of(vec![900.0, 2.0, 4.0, 1.0, 3.0]);
        assert_eq!(
            quartiles,
            Quartiles {
                lower: 2.0,
                median: 3.0,
                upper: 4.0
            }
        );
    }

    #[test]
    fn overlapping_quartiles_are_a_tie() {
        let around = |median: f64| Quartiles::of((-2..=2).map(|d| median + f64::from(d)).collect());
        assert_eq!(around(10.0).against(&around(12.0)), Speed::Tie);
        assert_eq!(around(10.0).against(&around(12.5)), Speed::Faster);
        assert_eq!(around(12.5).against(&around(10.0)), Speed::Slower);
    }

    #[test]
    fn a_card_that_needs_rests_gets_them_and_so_a_verdict() {
        let mut last = std::time::Instant::now();
        let times = alternate(2, 5, 2000.0, |_| {
            let has_rested = last.elapsed() >= Duration::from_millis(10);
            last = std::time::Instant::now();
            Ok::<_, ()>(Sample {
                microseconds: 1000.0,
                megahertz: Some(if has_rested { 1900.0 } else { 1400.0 }),
            })
        });
        assert!(times.unwrap().iter().all(|it| it.clock.slowed_samples <= 1));
    }

    #[test]
    fn every_round_has_every_contender_and_none_is_always_first() {
        let mut order = Vec::new();
        let times = alternate(3, 21, 0.0, |contender| {
            order.push(contender);
            Ok::<_, ()>(Sample {
                microseconds: contender as f64,
                megahertz: None,
            })
        });
        let medians: Vec<f64> = times
            .unwrap()
            .iter()
            .map(|time| time.microseconds.median)
            .collect();
        assert_eq!(medians, [0.0, 1.0, 2.0]);
        for contender in 0..3 {
            assert!(order.chunks(3).all(|round| round.contains(&contender)));
            assert!(order.chunks(3).any(|round| round[0] == contender));
        }
    }
}
