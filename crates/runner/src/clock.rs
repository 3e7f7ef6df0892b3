//! Whether a card was fit to be timed. One that is hot or short of power lowers its SM clock, and
//! does not slow all kernels alike, so times taken then cannot even be compared with each other.

use serde::Serialize;

use crate::{Quartiles, Speed};

/// A sample below this share of the nominal clock is slowed. It is nvbench's default.
const LEAST_SHARE: f64 = 0.75;

/// One time, and the SM clock while it was taken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    /// The time.
    pub microseconds: f64,
    /// Unknown where the card's timer did not move.
    pub megahertz: Option<f64>,
}

impl Sample {
    pub(crate) fn is_slowed(&self, nominal_megahertz: f64) -> bool {
        (self.megahertz).is_some_and(|rate| rate < LEAST_SHARE * nominal_megahertz)
    }
}

/// The SM clock over one contender's samples.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Clock {
    /// The median, slowed samples included.
    pub megahertz: Option<f64>,
    /// What the driver says that the card runs at.
    pub nominal_megahertz: f64,
    /// How many samples were taken.
    pub samples: usize,
    /// How many of them were slowed.
    pub slowed_samples: usize,
}

/// What one contender's samples say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Timing {
    /// Of the samples that were not slowed, or of all where those are too few.
    pub microseconds: Quartiles,
    /// The card's state meanwhile.
    pub clock: Clock,
}

impl Clock {
    /// Whether at least half of the samples are left.
    pub fn is_reliable(&self) -> bool {
        self.samples > 0 && 2 * self.slowed_samples <= self.samples
    }
}

impl Timing {
    /// Drops the slowed samples. With a nominal 2000 MHz, those are the ones below 1500.
    pub fn of(samples: &[Sample], nominal_megahertz: f64) -> Self {
        let is_slowed = |sample: &Sample| sample.is_slowed(nominal_megahertz);
        let rates: Vec<f64> = samples.iter().filter_map(|it| it.megahertz).collect();
        let clock = Clock {
            megahertz: (!rates.is_empty()).then(|| Quartiles::of(rates).median),
            nominal_megahertz,
            samples: samples.len(),
            slowed_samples: samples.iter().filter(|it| is_slowed(it)).count(),
        };
        let kept = samples
            .iter()
            .filter(|it| !(clock.is_reliable() && is_slowed(it)));
        Self {
            microseconds: Quartiles::of(kept.map(|it| it.microseconds).collect()),
            clock,
        }
    }

    /// The verdict, if both have enough samples left.
    pub fn against(&self, other: &Self) -> Speed {
        match self.clock.is_reliable() && other.clock.is_reliable() {
            true => self.microseconds.against(&other.microseconds),
            false => Speed::Unreliable,
        }
    }
}

/// The clock between two readings of an SM's cycles and the card's nanoseconds.
pub(crate) fn megahertz(before: [u64; 2], after: [u64; 2]) -> Option<f64> {
    let cycles = after[0].checked_sub(before[0])?;
    let nanoseconds = after[1].checked_sub(before[1]).filter(|&time| time > 0)?;
    Some(1e3 * cycles as f64 / nanoseconds as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of so many samples, each of this time at this clock, on a card of 2000 MHz.
    fn timing(groups: &[(usize, f64, f64)]) -> Timing {
        let group = |&(count, microseconds, rate): &(usize, f64, f64)| {
            vec![
                Sample {
                    microseconds,
                    megahertz: Some(rate)
                };
                count
            ]
        };
        Timing::of(&groups.iter().flat_map(group).collect::<Vec<_>>(), 2000.0)
    }

    #[test]
    fn slowed_samples_are_dropped_and_counted() {
        let mixed = timing(&[(5, 10.0, 1500.0), (5, 30.0, 1499.0)]);
        assert_eq!(mixed.microseconds.upper, 10.0);
        assert_eq!((mixed.clock.samples, mixed.clock.slowed_samples), (10, 5));
        assert_eq!(mixed.against(&timing(&[(10, 20.0, 2000.0)])), Speed::Faster);
    }

    #[test]
    fn too_few_samples_on_either_side_give_no_verdict() {
        let healthy = timing(&[(10, 20.0, 2000.0)]);
        for slowed in [
            timing(&[(4, 10.0, 2000.0), (6, 30.0, 600.0)]),
            timing(&[(10, 30.0, 600.0)]),
        ] {
            assert_eq!(slowed.against(&healthy), Speed::Unreliable);
            assert_eq!(healthy.against(&slowed), Speed::Unreliable);
            assert_eq!(slowed.microseconds.median, 30.0);
            assert_eq!(slowed.clock.megahertz, Some(600.0));
        }
        assert_eq!(timing(&[]).against(&healthy), Speed::Unreliable);
    }

    #[test]
    fn the_clock_is_cycles_over_time_where_time_has_passed() {
        assert_eq!(megahertz([500, 7000], [20_300, 17_000]), Some(1980.0));
        assert_eq!(megahertz([500, 7000], [900, 7000]), None);
        assert_eq!(megahertz([500, 7000], [400, 8000]), None);
    }
}
