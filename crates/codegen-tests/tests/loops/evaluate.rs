//! What Rust says that a program does.

use crate::chains::{Chain, Source};
use crate::program::{Condition, Expression, PARAMETERS, Program, Rounds, Statement, Type, USIZE};

const MOST_ROUNDS: u32 = 200;

pub struct Input {
    /// Of the slice `a`, whose elements are those of [`element`].
    pub length: usize,
    pub b: Vec<u32>,
    pub parameters: [i64; PARAMETERS],
}

pub fn element(index: usize) -> u32 {
    (index as u32 + 1).wrapping_mul(0x9e37_79b9)
}

pub struct Outcome {
    /// The sum, or the line of the panic, counted from the kernel's own.
    pub end: Result<u32, u32>,
    /// The 0 that was there, and then each sum that was stored on the way.
    pub stores: Vec<u32>,
    /// The length of `a` that it needed.
    pub used: usize,
}

/// `None` if it runs too long.
pub fn evaluate(program: &Program, input: &Input) -> Option<Outcome> {
    let mut run = Run {
        number: program.number,
        input,
        counters: Vec::new(),
        sum: 1,
        stores: vec![0],
        line: 0,
        rounds: 0,
        used: 0,
    };
    let end = match run.block(&program.body, 1) {
        Ok(()) => Ok(run.sum),
        Err(Stop::Panic) => Err(run.line),
        Err(_) => return None,
    };
    Some(Outcome {
        end,
        stores: run.stores,
        used: run.used,
    })
}

enum Stop {
    Panic,
    Break,
    Continue,
    TooLong,
}

struct Run<'i> {
    number: Type,
    input: &'i Input,
    counters: Vec<i128>,
    sum: u32,
    stores: Vec<u32>,
    line: u32,
    rounds: u32,
    used: usize,
}

fn check(holds: bool) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop::Panic) }
}

fn compare(left: i128, test: &str, right: i128) -> bool {
    match test {
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        ">=" => left >= right,
        "==" => left == right,
        _ => left != right,
    }
}

impl Run<'_> {
    fn value(&self, expression: &Expression) -> Result<i128, Stop> {
        Ok(self.number.wrap(match expression {
            Expression::Constant(number) => *number,
            Expression::Parameter(position) => self.input.parameters[*position].into(),
            Expression::Counter(depth) => self.counters[*depth],
            Expression::Length => self.input.length as i128,
            Expression::Element(index) => (*self
                .input
                .b
                .get(self.value(index)? as usize)
                .ok_or(Stop::Panic)?)
            .into(),
            Expression::Method(name, x) | Expression::Operator(name, x) => {
                self.apply(name, self.value(&x[0])?, self.value(&x[1])?)?
            }
            Expression::Clamp(x) => {
                let (value, low, high) =
                    (self.value(&x[0])?, self.value(&x[1])?, self.value(&x[2])?);
                check(low <= high)?;
                value.clamp(low, high)
            }
            Expression::Through(other, x) => other.wrap(self.value(x)?),
            Expression::Choice(x) => self.value(if self.holds(&x.0)? { &x.1 } else { &x.2 })?,
        }))
    }

    fn apply(&self, name: &str, a: i128, b: i128) -> Result<i128, Stop> {
        let least = if self.number.is_signed {
            -1 << (self.number.bits - 1)
        } else {
            0
        };
        if matches!(name, "/" | "%") {
            check(b != 0 && (a, b) != (least, -1))?;
        }
        Ok(match name {
            "wrapping_add" => a + b,
            "wrapping_sub" => a - b,
            "wrapping_mul" => a.wrapping_mul(b),
            "saturating_sub" => (a - b).clamp(least, self.number.wrap(least - 1)),
            "min" => a.min(b),
            "max" => a.max(b),
            "/" => a / b,
            "%" => a % b,
            "&" => a & b,
            "^" => a ^ b,
            "<<" => a << b,
            _ => a >> b,
        })
    }

    fn holds(&self, condition: &Condition) -> Result<bool, Stop> {
        for (left, test, right) in &condition.0 {
            if !compare(self.value(left)?, test, self.value(right)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn block(&mut self, body: &[Statement], mut line: u32) -> Result<(), Stop> {
        for statement in body {
            self.line = line;
            match statement {
                Statement::Read(index) => {
                    let index = self.value(index)? as usize;
                    check(index < self.input.length)?;
                    self.used = self.used.max(index + 1);
                    self.sum = self.sum.wrapping_mul(31).wrapping_add(element(index));
                }
                Statement::Store => self.stores.push(self.sum),
                Statement::Assert(condition) => check(self.holds(condition)?)?,
                Statement::Break(condition) if self.holds(condition)? => return Err(Stop::Break),
                Statement::Continue(condition) if self.holds(condition)? => {
                    return Err(Stop::Continue);
                }
                Statement::If(condition, body) if self.holds(condition)? => {
                    self.block(body, line + 1)?
                }
                Statement::Loop(rounds, body) => self.run_loop(rounds, body, line + 1)?,
                _ => {}
            }
            line += statement.lines();
        }
        Ok(())
    }

    fn run_loop(&mut self, rounds: &Rounds, body: &[Statement], line: u32) -> Result<(), Stop> {
        for (round, counter) in self.counter_values(rounds)?.enumerate() {
            self.rounds += 1;
            if self.rounds > MOST_ROUNDS {
                return Err(Stop::TooLong);
            }
            if matches!(rounds, Rounds::Enumerate) {
                self.sum ^= self.input.b[round];
            }
            self.counters.push(counter);
            let ended = self.block(body, line);
            self.counters.pop();
            match ended {
                Err(Stop::Break) => break,
                Err(Stop::Continue) => {}
                _ => ended?,
            }
        }
        Ok(())
    }

    fn counter_values(&self, rounds: &Rounds) -> Result<Box<dyn Iterator<Item = i128>>, Stop> {
        let number = self.number;
        Ok(match rounds {
            Rounds::Range {
                start,
                end,
                is_inclusive,
                is_reversed,
                step,
            } => {
                let range = self.value(start)?..self.value(end)? + i128::from(*is_inclusive);
                let step = step.as_ref().map_or(Ok(1), |step| self.value(step))?;
                check(step != 0)?;
                match (is_reversed, USIZE.wrap(step) as usize) {
                    (true, step) => Box::new(range.rev().step_by(step)),
                    (false, step) => Box::new(range.step_by(step)),
                }
            }
            Rounds::While {
                start,
                test,
                end,
                step,
            } => {
                let (start, test, end, step) = (
                    self.value(start)?,
                    *test,
                    self.value(end)?,
                    self.value(step)?,
                );
                let all =
                    std::iter::successors(Some(start), move |next| Some(number.wrap(next + step)));
                Box::new(all.take_while(move |&next| compare(next, test, end)))
            }
            Rounds::Enumerate => Box::new(0..self.input.b.len() as i128),
            Rounds::Chain(chain) => self.items(chain)?,
        })
    }

    fn source(&self, source: &Source) -> Result<Box<dyn DoubleEndedIterator<Item = i128>>, Stop> {
        let (b, number) = (&self.input.b, self.number);
        let last_of = |parts: &mut dyn Iterator<Item = &[u32]>| {
            let all: Vec<i128> = parts.map(|part| part[part.len() - 1].into()).collect();
            Box::new(all.into_iter())
        };
        Ok(match source {
            Source::Range {
                start,
                end,
                is_inclusive,
            } => Box::new(self.value(start)?..self.value(end)? + i128::from(*is_inclusive)),
            Source::Rows { start, end } => {
                let (start, end) = (self.value(start)?, self.value(end)?);
                Box::new((0..3).flat_map(move |y| number.wrap(start + y)..end))
            }
            Source::Elements => last_of(&mut b.chunks(1)),
            Source::Positions => Box::new(0..b.len() as i128),
            Source::Windows(size) => last_of(&mut b.windows(*size)),
            Source::Chunks(size) => last_of(&mut b.chunks_exact(*size)),
            Source::Pieces(name, size) => {
                let size = self.value(size)? as usize;
                check(size != 0)?;
                match *name {
                    "chunks" => last_of(&mut b.chunks(size)),
                    _ => last_of(&mut b.rchunks(size)),
                }
            }
            Source::Pairs => last_of(&mut b[..b.len() - b.len() / 3].chunks(1)),
        })
    }

    fn items(&self, chain: &Chain) -> Result<Box<dyn Iterator<Item = i128>>, Stop> {
        let (source, number) = (self.source(&chain.source)?, self.number);
        // Only these pass over many items in one step.
        let leaps = |(name, _): &(&str, _)| matches!(*name, "skip" | "take" | "step_by");
        let can_leap =
            chain.adapters.iter().all(leaps) && !matches!(chain.source, Source::Rows { .. });
        if !can_leap
            && self
                .source(&chain.source)?
                .take(MOST_ROUNDS as usize)
                .count()
                == MOST_ROUNDS as usize
        {
            return Err(Stop::TooLong);
        }
        let mut items: Box<dyn Iterator<Item = i128>> = match chain.is_reversed {
            true => Box::new(source.rev()),
            false => Box::new(source),
        };
        for (name, argument) in &chain.adapters {
            let argument = self.value(argument)?;
            let (count, differs) = (argument as usize, move |item: &i128| {
                number.wrap(*item) != argument
            });
            items = match *name {
                "skip" => Box::new(items.skip(count)),
                "take" => Box::new(items.take(count)),
                "chain" => Box::new(items.chain(self.source(&chain.source)?)),
                "filter" => Box::new(items.filter(differs)),
                "skip_while" => Box::new(items.skip_while(differs)),
                "take_while" => Box::new(items.take_while(differs)),
                _ => {
                    check(count != 0)?;
                    Box::new(items.step_by(count))
                }
            };
        }
        Ok(items)
    }
}
