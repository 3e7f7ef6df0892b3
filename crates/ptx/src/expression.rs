//! Constant expressions, which are worked out as they are read. They follow C, on 64-bit integers.

use crate::lexer::{Lexer, Token};
use crate::{Error, Number};

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] = [
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn number(lexer: &mut Lexer) -> Result<Number, Error> {
    binary(lexer, 0)
}

pub fn integer(lexer: &mut Lexer) -> Result<i64, Error> {
    let position = lexer.position;
    match number(lexer)? {
        Number::Integer(value) => Ok(value),
        _ => Err(position.error("expected an integer, found a float")),
    }
}

/// The `+4` or `-4` that may follow a name.
pub fn offset(lexer: &mut Lexer) -> Result<Option<i64>, Error> {
    matches!(lexer.token, Token::Sign("+" | "-"))
        .then(|| integer(lexer))
        .transpose()
}

fn binary(lexer: &mut Lexer, loosest: usize) -> Result<Number, Error> {
    let mut left = unary(lexer)?;
    while let Token::Sign(sign) = lexer.token
        && let Some(level) = (loosest..LEVELS.len()).find(|&level| LEVELS[level].contains(&sign))
    {
        let position = lexer.position;
        lexer.advance()?;
        let (Number::Integer(a), Number::Integer(b)) = (left, binary(lexer, level + 1)?) else {
            return Err(position.error("only integers may be combined in a constant expression"));
        };
        left = Number::Integer(match sign {
            "|" => a | b,
            "^" => a ^ b,
            "&" => a & b,
            "<<" => a.wrapping_shl(b as u32),
            ">>" => a.wrapping_shr(b as u32),
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            _ if b == 0 => return Err(position.error("this constant expression divides by zero")),
            "/" => a.wrapping_div(b),
            _ => (a as u64 % b as u64) as i64,
        });
    }
    Ok(left)
}

fn unary(lexer: &mut Lexer) -> Result<Number, Error> {
    let position = lexer.position;
    let value = match lexer.token {
        Token::Number(value) => value,
        Token::Word("WARP_SZ") => Number::Integer(32),
        Token::Sign("(") => {
            lexer.advance()?;
            let value = lexer.nested(number)?;
            lexer.expect(")")?;
            return Ok(value);
        }
        Token::Sign(sign @ ("+" | "-" | "~")) => {
            lexer.advance()?;
            return Ok(match (sign, lexer.nested(unary)?) {
                ("+", value) => value,
                ("-", Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
                ("-", Number::Single(bits)) => Number::Single(bits ^ 1 << 31),
                ("-", Number::Double(bits)) => Number::Double(bits ^ 1 << 63),
                (_, Number::Integer(value)) => Number::Integer(!value),
                _ => return Err(position.error("`~` needs an integer")),
            });
        }
        _ => return Err(lexer.expected("a value")),
    };
    lexer.advance()?;
    Ok(value)
}
