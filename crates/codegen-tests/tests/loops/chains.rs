//! A range or a slice's iterator with adapters, as in `b.iter().skip(i).step_by(3).take(n)`.

use std::fmt::{self, Display, Formatter};

use crate::program::Expression;

#[derive(Clone)]
pub struct Chain {
    pub source: Source,
    pub is_reversed: bool,
    /// `skip`, `take` or `step_by`, with its argument.
    pub adapters: Vec<(&'static str, Expression)>,
    /// With `for_each`, for which each adapter has other code than for a `for`.
    pub is_folded: bool,
}

/// All but the first are over the slice `b`.
#[derive(Clone)]
pub enum Source {
    Range {
        start: Expression,
        end: Expression,
        is_inclusive: bool,
    },
    Elements,
    Positions,
    /// The last element of each.
    Windows(usize),
    Chunks(usize),
}

impl Source {
    fn pattern(&self) -> &'static str {
        match self {
            Self::Positions => "(x, _)",
            _ => "x",
        }
    }

    /// The counter, from what the pattern binds.
    fn item(&self) -> String {
        match self {
            Self::Range { .. } | Self::Positions => "x".to_owned(),
            Self::Elements => "*x".to_owned(),
            Self::Windows(size) | Self::Chunks(size) => format!("x[{}]", size - 1),
        }
    }
}

impl Chain {
    /// The line that starts the loop, and what follows its closing brace.
    pub fn around(&self, counter: &str) -> (String, &'static str) {
        let pattern = self.source.pattern();
        let bind = format!("let {counter} = {} as T;", self.source.item());
        match self.is_folded {
            true => (format!("{self}.for_each(|{pattern}| {{ {bind}"), ");"),
            false => (format!("for {pattern} in {self} {{ {bind}"), ""),
        }
    }
}

impl Display for Chain {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.source {
            Source::Range {
                start,
                end,
                is_inclusive,
            } => write!(
                f,
                "({start}..{}{end})",
                if *is_inclusive { "=" } else { "" }
            )?,
            Source::Elements => f.write_str("b.iter()")?,
            Source::Positions => f.write_str("b.iter().enumerate()")?,
            Source::Windows(size) => write!(f, "b.windows({size})")?,
            Source::Chunks(size) => write!(f, "b.chunks_exact({size})")?,
        }
        if self.is_reversed {
            f.write_str(".rev()")?;
        }
        let mut adapters = self.adapters.iter();
        adapters.try_for_each(|(name, count)| write!(f, ".{name}({count} as usize)"))
    }
}
