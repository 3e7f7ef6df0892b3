//! A range or a slice's iterator with adapters, as in `b.iter().skip(i).step_by(3).take(n)`.

use std::fmt::{self, Display, Formatter};

use crate::program::Expression;

#[derive(Clone)]
pub struct Chain {
    pub source: Source,
    pub is_reversed: bool,
    /// Each with its count, or with what it compares an item to.
    pub adapters: Vec<(&'static str, Expression)>,
    /// With `for_each`, for which each adapter has other code than for a `for`.
    pub is_folded: bool,
}

/// All but the first two are over the slice `b`.
#[derive(Clone)]
pub enum Source {
    Range {
        start: Expression,
        end: Expression,
        is_inclusive: bool,
    },
    /// Three ranges by `flat_map`, each of which starts one later.
    Rows {
        start: Expression,
        end: Expression,
    },
    Elements,
    Positions,
    /// The last element of each.
    Windows(usize),
    Chunks(usize),
    /// The last element of each of `chunks` or `rchunks`.
    Pieces(&'static str, Expression),
    /// Zipped with its own last two thirds.
    Pairs,
}

impl Source {
    fn pattern(&self) -> &'static str {
        match self {
            Self::Positions | Self::Pairs => "(x, _)",
            _ => "x",
        }
    }

    /// The counter, from what the pattern binds.
    fn item(&self) -> String {
        match self {
            Self::Range { .. } | Self::Rows { .. } | Self::Positions => "x".to_owned(),
            Self::Elements | Self::Pairs => "*x".to_owned(),
            Self::Pieces(..) => "x[x.len() - 1]".to_owned(),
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

impl Display for Source {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Range {
                start,
                end,
                is_inclusive,
            } => write!(
                f,
                "({start}..{}{end})",
                if *is_inclusive { "=" } else { "" }
            ),
            Self::Rows { start, end } => write!(
                f,
                "{{ let (start, end) = ({start}, {end}); (0..3).flat_map(move |y| start.wrapping_add(y)..end) }}"
            ),
            Self::Elements => f.write_str("b.iter()"),
            Self::Positions => f.write_str("b.iter().enumerate()"),
            Self::Windows(size) => write!(f, "b.windows({size})"),
            Self::Chunks(size) => write!(f, "b.chunks_exact({size})"),
            Self::Pieces(name, size) => write!(f, "b.{name}({size} as usize)"),
            Self::Pairs => f.write_str("b.iter().zip(&b[b.len() / 3..])"),
        }
    }
}

impl Display for Chain {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (source, pattern, item) = (&self.source, self.source.pattern(), self.source.item());
        write!(
            f,
            "({source}){}",
            if self.is_reversed { ".rev()" } else { "" }
        )?;
        self.adapters
            .iter()
            .try_for_each(|(name, count)| match *name {
                "chain" => write!(f, ".chain({source})"),
                "filter" | "skip_while" | "take_while" => {
                    write!(f, ".{name}(|&{pattern}| ({item} as T) != {count})")
                }
                _ => write!(f, ".{name}({count} as usize)"),
            })
    }
}
