//! Declarations of variables, and their initial values.

use crate::lexer::{Lexer, Token};
use crate::{Error, Number, Relocation, Space, Type, Variable, expression};

/// No variable comes near this size, and sums of such sizes cannot overflow.
const MAX_VARIABLE_BYTES: u64 = 1 << 40;
const MAX_ALIGNMENT: u32 = 1 << 16;

/// The state space that the next token names.
pub fn space(lexer: &Lexer) -> Option<Space> {
    Some(match lexer.spelling() {
        ".reg" => Space::Register,
        ".global" => Space::Global,
        ".const" => Space::Constant,
        ".shared" => Space::Shared,
        ".local" => Space::Local,
        ".param" => Space::Parameter,
        _ => return None,
    })
}

/// `.reg .b32 a, b;`
pub fn declaration<'a>(lexer: &mut Lexer<'a>, is_extern: bool) -> Result<Vec<Variable<'a>>, Error> {
    let pattern = Variable {
        is_extern,
        ..attributes(lexer)?
    };
    if lexer.token == Token::Sign(";") {
        return Err(lexer.expected("a name"));
    }
    lexer.list(";", |lexer| declarator(lexer, pattern.clone()))
}

/// `.param .u64 name`
pub fn parameter<'a>(lexer: &mut Lexer<'a>) -> Result<Variable<'a>, Error> {
    if !matches!(space(lexer), Some(Space::Parameter | Space::Register)) {
        return Err(lexer.expected("`.param` or `.reg`"));
    }
    let pattern = attributes(lexer)?;
    declarator(lexer, pattern)
}

/// Everything before the name.
fn attributes<'a>(lexer: &mut Lexer<'a>) -> Result<Variable<'a>, Error> {
    let space = space(lexer).ok_or_else(|| lexer.expected("a state space"))?;
    lexer.advance()?;
    let (mut element, mut alignment, mut vector) = (None, None, 1);
    let (mut is_managed, mut is_pointer) = (false, false);
    while let Token::Directive(directive) = lexer.token {
        let position = lexer.position;
        lexer.advance()?;
        match directive {
            "align" => {
                let value = lexer.count("an alignment")?;
                if !value.is_power_of_two() || value > MAX_ALIGNMENT {
                    return Err(position.error(format!(
                        "an alignment is a power of two up to {MAX_ALIGNMENT}"
                    )));
                }
                // After `.ptr` it describes what the pointer points to.
                if !is_pointer {
                    alignment = Some(value);
                }
            }
            "attribute" => {
                ["(", ".managed", ")"]
                    .into_iter()
                    .try_for_each(|part| lexer.expect(part))?;
                is_managed = true;
            }
            "v2" => vector = 2,
            "v4" => vector = 4,
            "ptr" => is_pointer = true,
            "global" | "const" | "shared" | "local" if is_pointer => {}
            name => {
                let ty = Type::from_name(name).filter(|_| element.is_none());
                element = Some(ty.ok_or_else(|| {
                    position.error(format!("`.{name:.60}` is not supported in a declaration"))
                })?);
            }
        }
    }
    let element = element.ok_or_else(|| lexer.expected("a type"))?;
    let bytes = element.bytes() * vector;
    Ok(Variable {
        name: "",
        position: lexer.position,
        space,
        element,
        vector,
        is_array: false,
        bytes: bytes.into(),
        alignment: alignment.unwrap_or(bytes),
        count: None,
        is_extern: false,
        is_managed,
        is_pointer,
        initial: Vec::new(),
        relocations: Vec::new(),
    })
}

/// The name, and everything after it.
fn declarator<'a>(
    lexer: &mut Lexer<'a>,
    mut variable: Variable<'a>,
) -> Result<Variable<'a>, Error> {
    let position = lexer.position;
    variable.position = position;
    variable.name = lexer.word("a name")?;
    if lexer.eat("<")? {
        variable.count = Some(lexer.count("a number of registers")?);
        lexer.expect(">")?;
    }

    // A length of `None` is left open, for the initial value to settle.
    let mut lengths = Vec::new();
    while lexer.eat("[")? {
        let is_open = lengths.is_empty() && lexer.token == Token::Sign("]");
        lengths.push(if is_open {
            None
        } else {
            Some(expression::integer(lexer)? as u64)
        });
        lexer.expect("]")?;
        variable.is_array = true;
    }
    if variable.vector > 1 {
        lengths.push(Some(variable.vector.into()));
    }
    let mut levels = Vec::new();
    variable.bytes = variable.element.bytes().into();
    for length in lengths.into_iter().rev() {
        levels.push(Level {
            length,
            stride: variable.bytes,
        });
        variable.bytes = variable.bytes.saturating_mul(length.unwrap_or(0));
        if variable.bytes > MAX_VARIABLE_BYTES {
            return Err(
                position.error(format!("`{:.60}` is larger than any memory", variable.name))
            );
        }
    }

    if lexer.eat("=")? {
        if !matches!(variable.space, Space::Global | Space::Constant) {
            return Err(
                position.error("only global and constant variables can have an initial value")
            );
        }
        initialiser(lexer, &mut variable, &levels, 0)?;
    }
    Ok(variable)
}

/// One dimension of an array.
struct Level {
    length: Option<u64>,
    stride: u64,
}

/// `levels` runs from the innermost dimension to the outermost.
fn initialiser<'a>(
    lexer: &mut Lexer<'a>,
    variable: &mut Variable<'a>,
    levels: &[Level],
    offset: u64,
) -> Result<(), Error> {
    let Some((level, inner)) = levels.split_last() else {
        return element(lexer, variable, offset);
    };
    lexer.expect("{")?;
    let mut index = 0;
    lexer.list("}", |lexer| {
        let start = offset + index * level.stride;
        if level.length == Some(index) || start > MAX_VARIABLE_BYTES {
            return Err(lexer
                .position
                .error("there are more initial values than elements"));
        }
        index += 1;
        variable.bytes = variable.bytes.max(start + level.stride);
        initialiser(lexer, variable, inner, start)
    })?;
    Ok(())
}

fn element<'a>(
    lexer: &mut Lexer<'a>,
    variable: &mut Variable<'a>,
    offset: u64,
) -> Result<(), Error> {
    let position = lexer.position;
    let bytes = variable.element.bytes().min(8);
    let is_address = |lexer: &Lexer| matches!(lexer.token, Token::Word(word) if word != "WARP_SZ");
    if is_address(lexer) {
        variable
            .relocations
            .push(relocation(lexer, offset, bytes, 0)?);
        return Ok(());
    }
    let mut value = expression::number(lexer)?;
    if let Number::Integer(mask) = value
        && lexer.eat("(")?
    {
        let skipped = (0..8).find(|byte| mask as u64 == 0xff << (8 * byte));
        let skipped =
            skipped.ok_or_else(|| position.error("a mask picks one whole byte, as 0xFF00 does"))?;
        if is_address(lexer) {
            variable
                .relocations
                .push(relocation(lexer, offset, 1, skipped)?);
            return lexer.expect(")");
        }
        value = Number::Integer(expression::integer(lexer)? >> (8 * skipped) & 0xff);
        lexer.expect(")")?;
    }
    let bits = value.to_bits(variable.element);
    let bits = bits.ok_or_else(|| {
        position.error(format!("this is no `.{}` value", variable.element.name()))
    })?;
    let data = &bits.to_le_bytes()[..bytes as usize];
    match variable.initial.last_mut() {
        Some((start, run)) if *start + run.len() as u64 == offset => run.extend_from_slice(data),
        _ => variable.initial.push((offset, data.to_vec())),
    }
    Ok(())
}

/// `name`, `generic(name)`, and either with an offset.
fn relocation<'a>(
    lexer: &mut Lexer<'a>,
    offset: u64,
    bytes: u32,
    skipped_bytes: u32,
) -> Result<Relocation<'a>, Error> {
    let position = lexer.position;
    let mut symbol = lexer.word("a name")?;
    let is_generic = symbol == "generic" && lexer.eat("(")?;
    if is_generic {
        symbol = lexer.word("a name")?;
        lexer.expect(")")?;
    }
    let addend = expression::offset(lexer)?.unwrap_or(0);
    Ok(Relocation {
        offset,
        bytes,
        skipped_bytes,
        symbol,
        is_generic,
        addend,
        position,
    })
}
