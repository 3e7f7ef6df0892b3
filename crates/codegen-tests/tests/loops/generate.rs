//! Seeded programs. Most are like real kernels, so that the optimiser acts on them.

use fastrand::Rng;

use crate::chains::{Chain, Source};
use crate::program::Expression::{self, *};
use crate::program::{COMMON_TYPES, Condition, PARAMETERS, Program, RARE_TYPES, Rounds, Statement};

pub fn program(seed: u64) -> Program {
    let mut random = Generator(Rng::with_seed(seed), Chains::for_seed(seed));
    let number = if random.one_in(5) {
        random.pick(&RARE_TYPES)
    } else {
        random.pick(&COMMON_TYPES)
    };
    let mut body = vec![random.a_loop(0)];
    // These are for merged checks.
    body.extend((0..random.0.usize(..4)).map(|_| Statement::Read(random.expression(0, 2))));
    Program { number, body }
}

/// Which chains of adapters a program has.
#[derive(PartialEq)]
enum Chains {
    None,
    /// Their rounds can be counted.
    Even,
    /// The optimiser must take their loops apart first.
    Uneven,
}

impl Chains {
    fn for_seed(seed: u64) -> Self {
        match (seed % 3, seed % 2) {
            (1, _) => Self::Uneven,
            (_, 0) => Self::Even,
            _ => Self::None,
        }
    }
}

struct Generator(Rng, Chains);

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.0.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn parameter(&mut self) -> Expression {
        Parameter(self.0.usize(..PARAMETERS))
    }

    fn fixed(&mut self) -> Expression {
        match self.0.u32(..8) {
            0..5 => self.parameter(),
            5 => Constant(self.pick(&[-3, -1, 7, 100, 127, 255])),
            _ => Constant(self.0.i128(0..5)),
        }
    }

    /// With the counters of `depth` loops, and at most `height` operations deep.
    fn expression(&mut self, depth: usize, height: u32) -> Expression {
        if height == 0 || self.one_in(5) {
            return if depth == 0 || self.one_in(4) {
                self.fixed()
            } else {
                Counter(self.0.usize(..depth))
            };
        }
        let first = self.expression(depth, height - 1);
        let second = if self.one_in(2) {
            self.fixed()
        } else {
            self.expression(depth, height - 1)
        };
        match self.0.u32(..24) {
            0..8 => Method("wrapping_add", Box::new([first, second])),
            8..11 => Method("wrapping_mul", Box::new([first, second])),
            11..13 => Method("wrapping_sub", Box::new([first, second])),
            13 => Method("wrapping_sub", Box::new([second, first])),
            14..17 => Method(
                self.pick(&["min", "max", "saturating_sub"]),
                Box::new([first, second]),
            ),
            17 | 18 => Operator(
                self.pick(&["/", "%", "%", "&", "^"]),
                Box::new([first, second]),
            ),
            19 => Operator(
                self.pick(&["<<", ">>"]),
                Box::new([first, Constant(self.0.i128(1..7))]),
            ),
            20 => Clamp(Box::new([
                first,
                if self.one_in(2) {
                    Constant(0)
                } else {
                    self.fixed()
                },
                self.fixed(),
            ])),
            21 => Through(
                if self.one_in(2) {
                    self.pick(&RARE_TYPES)
                } else {
                    self.pick(&COMMON_TYPES)
                },
                Box::new(first),
            ),
            22 => Choice(Box::new((self.condition_on(&first), first, second))),
            _ => Element(Box::new(first)),
        }
    }

    fn condition_on(&mut self, value: &Expression) -> Condition {
        let count = self.0.usize(1..3);
        let comparison = |_| {
            let test = self.pick(&["<", "<", "<=", ">", ">=", ">=", "!=", "=="]);
            (
                value.clone(),
                test,
                if self.one_in(8) { Length } else { self.fixed() },
            )
        };
        Condition((0..count).map(comparison).collect())
    }

    fn a_loop(&mut self, depth: usize) -> Statement {
        let start = if self.one_in(2) {
            Constant(self.pick(&[0, 0, 1, -2]))
        } else {
            self.expression(depth, 1)
        };
        let end = self.expression(depth, 1);
        let rounds = match self.0.u32(..10) {
            2.. if self.1 == Chains::Even => Rounds::Chain(self.chain(start, end, depth)),
            2.. if self.1 == Chains::Uneven => Rounds::Chain(self.uneven_chain(start, end, depth)),
            0 => Rounds::Enumerate,
            1..4 => {
                let (test, step) = self.pick(&[
                    ("<", 1),
                    ("<", 3),
                    ("<=", 2),
                    ("!=", 1),
                    ("!=", -1),
                    (">", -1),
                    (">=", -2),
                    (">", -3),
                ]);
                let step = if self.one_in(4) {
                    self.parameter()
                } else {
                    Constant(step)
                };
                let (start, end) = if test.starts_with('>') {
                    (end, start)
                } else {
                    (start, end)
                };
                Rounds::While {
                    start,
                    test,
                    end,
                    step,
                }
            }
            _ => {
                let step = if self.one_in(2) {
                    self.parameter()
                } else {
                    Constant(self.0.i128(2..5))
                };
                let step = self.one_in(3).then_some(step);
                Rounds::Range {
                    start,
                    end,
                    is_inclusive: self.one_in(3),
                    is_reversed: self.one_in(4),
                    step,
                }
            }
        };
        let count = self.0.usize(1..4);
        let mut body: Vec<Statement> = (0..count).map(|_| self.statement(depth + 1)).collect();
        if matches!(&rounds, Rounds::Chain(chain) if chain.is_folded) {
            body.retain(|one| !matches!(one, Statement::Break(_) | Statement::Continue(_)));
            body.push(Statement::Read(Counter(depth)));
        }
        Statement::Loop(rounds, body)
    }

    fn chain(&mut self, start: Expression, end: Expression, depth: usize) -> Chain {
        let source = match self.0.u32(..10) {
            0..2 => Source::Elements,
            2 => Source::Positions,
            3 => Source::Windows(self.0.usize(1..4)),
            4 => Source::Chunks(self.0.usize(1..4)),
            _ => Source::Range {
                start,
                end,
                is_inclusive: self.one_in(2),
            },
        };
        let names: &[&str] = self.pick(&[
            &["step_by"][..],
            &["step_by"],
            &["step_by"],
            &["skip"],
            &["skip", "take"],
            &["take", "skip"],
            &["skip", "step_by"],
            &["step_by", "take"],
            &["take", "step_by"],
            &["skip", "step_by", "take"],
        ]);
        let adapter = |&name| match self.one_in(2) {
            true => (name, Constant(self.0.i128(1..5))),
            false => (name, self.expression(depth, 0)),
        };
        Chain {
            adapters: names.iter().map(adapter).collect(),
            source,
            is_reversed: self.one_in(3),
            is_folded: self.one_in(3),
        }
    }

    fn uneven_chain(&mut self, start: Expression, end: Expression, depth: usize) -> Chain {
        let mut chain = self.chain(start.clone(), end.clone(), depth);
        let (_, size) = chain.adapters[0].clone();
        chain.adapters.truncate(self.0.usize(..3));
        match self.0.u32(..8) {
            0 => chain.source = Source::Rows { start, end },
            1 | 2 => chain.source = Source::Pieces(self.pick(&["chunks", "rchunks"]), size),
            3 => chain.source = Source::Pairs,
            _ => {
                let name = self.pick(&["chain", "chain", "filter", "skip_while", "take_while"]);
                let place = self.0.usize(..=chain.adapters.len());
                chain
                    .adapters
                    .insert(place, (name, self.expression(depth, 0)));
            }
        }
        chain
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let value = self.expression(depth, 1);
        match self.0.u32(..16) {
            0..3 if depth < 3 => self.a_loop(depth),
            3 => Statement::Store,
            4 => Statement::Assert(self.condition_on(&value)),
            5 => Statement::Break(self.condition_on(&value)),
            6 => Statement::Continue(self.condition_on(&value)),
            7..10 => {
                let index = Method(
                    "wrapping_add",
                    Box::new([value.clone(), self.expression(depth, 1)]),
                );
                Statement::If(self.condition_on(&value), vec![Statement::Read(index)])
            }
            _ => Statement::Read(self.expression(depth, 3)),
        }
    }
}
