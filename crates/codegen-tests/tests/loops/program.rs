//! A small kernel of loops and indices, as a tree, and as Rust with one statement on each line.

use std::fmt::{self, Display, Formatter};

use crate::chains::Chain;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub bits: u32,
    pub is_signed: bool,
}

const fn of(name: &'static str, bits: u32, is_signed: bool) -> Type {
    Type {
        name,
        bits,
        is_signed,
    }
}

pub const USIZE: Type = of("usize", 64, false);
pub const COMMON_TYPES: [Type; 3] = [USIZE, of("i32", 32, true), of("u32", 32, false)];
pub const RARE_TYPES: [Type; 4] = [
    of("u8", 8, false),
    of("i8", 8, true),
    of("u16", 16, false),
    of("i64", 64, true),
];
pub const PARAMETERS: usize = 4;

impl Type {
    pub fn wrap(self, number: i128) -> i128 {
        let unused = 128 - self.bits;
        match self.is_signed {
            true => number << unused >> unused,
            false => ((number as u128) << unused >> unused) as i128,
        }
    }
}

/// Each has the program's own type.
#[derive(Clone)]
pub enum Expression {
    Constant(i128),
    Parameter(usize),
    /// The counter of the loop at this depth.
    Counter(usize),
    Length,
    /// An element of the slice `b`.
    Element(Box<Expression>),
    Method(&'static str, Box<[Expression; 2]>),
    Operator(&'static str, Box<[Expression; 2]>),
    Clamp(Box<[Expression; 3]>),
    Through(Type, Box<Expression>),
    Choice(Box<(Condition, Expression, Expression)>),
}

/// Comparisons that must all hold.
#[derive(Clone)]
pub struct Condition(pub Vec<(Expression, &'static str, Expression)>);

#[derive(Clone)]
pub enum Rounds {
    Range {
        start: Expression,
        end: Expression,
        is_inclusive: bool,
        is_reversed: bool,
        step: Option<Expression>,
    },
    While {
        start: Expression,
        test: &'static str,
        end: Expression,
        step: Expression,
    },
    /// Over the slice `b`.
    Enumerate,
    Chain(Chain),
}

pub enum Statement {
    /// Mixes this element of the slice `a` into the sum.
    Read(Expression),
    Store,
    Assert(Condition),
    Break(Condition),
    Continue(Condition),
    If(Condition, Vec<Statement>),
    Loop(Rounds, Vec<Statement>),
}

pub struct Program {
    pub number: Type,
    pub body: Vec<Statement>,
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(number) => write!(f, "({number}_i64 as T)"),
            Self::Parameter(position) => write!(f, "(p{position} as T)"),
            Self::Counter(depth) => write!(f, "i{depth}"),
            Self::Length => write!(f, "(a.len() as T)"),
            Self::Element(index) => write!(f, "(b[{index} as usize] as T)"),
            Self::Method(name, x) => write!(f, "{}.{name}({})", x[0], x[1]),
            Self::Operator(name, x) => write!(f, "({} {name} {})", x[0], x[1]),
            Self::Clamp(x) => write!(f, "{}.clamp({}, {})", x[0], x[1], x[2]),
            Self::Through(other, x) => write!(f, "({x} as {} as T)", other.name),
            Self::Choice(x) => write!(f, "(if {} {{ {} }} else {{ {} }})", x.0, x.1, x.2),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let each = self
            .0
            .iter()
            .map(|(left, test, right)| format!("{left} {test} {right}"));
        f.write_str(&each.collect::<Vec<_>>().join(" && "))
    }
}

impl Statement {
    pub fn lines(&self) -> u32 {
        match self {
            Self::If(_, body) | Self::Loop(_, body) => {
                2 + body.iter().map(Self::lines).sum::<u32>()
            }
            _ => 1,
        }
    }

    fn source(&self, depth: usize) -> String {
        let all =
            |body: &[Self], depth| body.iter().map(|one| one.source(depth)).collect::<String>();
        match self {
            Self::Read(index) => {
                format!("sum = sum.wrapping_mul(31).wrapping_add(a[{index} as usize]);\n")
            }
            Self::Store => "*out.add(1) = sum;\n".to_owned(),
            Self::Assert(condition) => format!("assert!({condition});\n"),
            Self::Break(condition) => format!("if {condition} {{ break; }}\n"),
            Self::Continue(condition) => format!("if {condition} {{ continue; }}\n"),
            Self::If(condition, body) => format!("if {condition} {{\n{}}}\n", all(body, depth)),
            Self::Loop(rounds, body) => {
                let (start, end) = rounds.source(depth);
                format!("{start}\n{}}}{end}\n", all(body, depth + 1))
            }
        }
    }
}

impl Rounds {
    /// The line that starts the loop, and what follows its closing brace.
    fn source(&self, depth: usize) -> (String, &'static str) {
        let start = match self {
            Self::Chain(chain) => return chain.around(&format!("i{depth}")),
            Self::Range {
                start,
                end,
                is_inclusive,
                is_reversed,
                step,
            } => {
                let dots = if *is_inclusive { "..=" } else { ".." };
                let reverse = if *is_reversed { ".rev()" } else { "" };
                let step = step
                    .as_ref()
                    .map(|step| format!(".step_by({step} as usize)"));
                format!(
                    "for i{depth} in ({start}{dots}{end}){reverse}{} {{",
                    step.unwrap_or_default()
                )
            }
            Self::While {
                start,
                test,
                end,
                step,
            } => format!(
                "let (mut next, end, step) = ({start}, {end}, {step}); \
                 while next {test} end {{ let i{depth} = next; next = next.wrapping_add(step);"
            ),
            Self::Enumerate => {
                format!("for (i, x) in b.iter().enumerate() {{ let i{depth} = i as T; sum ^= x;")
            }
        };
        (start, "")
    }
}

impl Program {
    /// The body starts on the second line.
    pub fn source(&self, name: &str) -> String {
        let body: String = self.body.iter().map(|one| one.source(0)).collect();
        format!(
            "#[kernel] pub unsafe fn {name}(a: &[u32], b: &[u32], p0: i64, p1: i64, p2: i64, p3: i64, out: *mut u32) {{ \
             type T = {}; let mut sum = 1_u32;\n{body}*out = sum; }}\n",
            self.number.name
        )
    }
}
