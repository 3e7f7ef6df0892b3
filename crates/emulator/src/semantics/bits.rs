//! Logic, shifts and bit fields. A shift by the type's width or more shifts everything out.

use ptx::Type::{self, *};

use super::{Flow, Formula, Modifiers, Width};

const NOT_FOUND: u64 = 0xffff_ffff;

pub fn formula(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let (w, bits) = (Width::of(ty), u64::from(ty.bits()));
    let mask = w.mask;
    let (one, two, shifted) = (&[ty], &[ty; 2], &[ty, U32]);
    Some(match opcode {
        "and" => {
            Formula::vector(ty, two, |a, b, _| a & b).with_flow(Flow::Absorb { bits: 0, mask })
        }
        "or" => {
            Formula::vector(ty, two, |a, b, _| a | b).with_flow(Flow::Absorb { bits: mask, mask })
        }
        "xor" => Formula::vector(ty, two, |a, b, _| a ^ b),
        "not" => Formula::vector(ty, one, |a, _, _| !a),
        _ if bits < 16 => return None,
        "cnot" => Formula::vector(ty, one, move |a, _, _| (a & mask == 0).into()),
        "shl" => Formula::vector(ty, shifted, |a, b, _| a.unbounded_shl(b as u32)),
        "shr" if ty.is_signed() => Formula::vector(ty, shifted, move |a, b, _| {
            (w.extend(a) as i64 >> (b as u32).min(63)) as u64
        }),
        "shr" => Formula::vector(ty, shifted, move |a, b, _| {
            (a & mask).unbounded_shr(b as u32)
        }),
        _ if bits < 32 => return None,
        "popc" => Formula::vector(U32, one, move |a, _, _| (a & mask).count_ones().into()),
        "clz" => Formula::scalar(U32, one, move |[a, ..]| {
            u64::from((a & mask).leading_zeros()) + bits - 64
        }),
        "brev" => Formula::scalar(ty, one, move |[a, ..]| a.reverse_bits() >> (64 - bits)),
        "bfind" => {
            let gives_shift = modifiers.has("shiftamt");
            Formula::scalar(U32, one, move |[a, ..]| {
                let magnitude = if a & w.sign != 0 { !a } else { a } & mask;
                let top = magnitude.checked_ilog2().map(u64::from);
                top.map_or(
                    NOT_FOUND,
                    |top| if gives_shift { bits - 1 - top } else { top },
                )
            })
        }
        "bfe" => Formula::scalar(ty, &[ty, U32, U32], move |[a, start, length, _]| {
            let length = length & 0xff;
            let field = (w.exact(a) >> (start & 0xff).min(64)) as u64;
            let mask = ones(length);
            Width {
                mask,
                sign: if w.sign == 0 { 0 } else { mask ^ mask >> 1 },
            }
            .extend(field)
        }),
        "bfi" => Formula::scalar(ty, &[ty, ty, U32, U32], |[field, base, start, length]| {
            let start = start as u32 & 0xff;
            let place = ones(length & 0xff).unbounded_shl(start);
            base & !place | field.unbounded_shl(start) & place
        }),
        _ if bits > 32 => return None,
        "lop3" => Formula::scalar(ty, &[ty; 4], |[a, b, c, table]| {
            let pick = |value: u64, wanted: bool| if wanted { value } else { !value };
            let term =
                |row: u64| pick(a, row & 4 != 0) & pick(b, row & 2 != 0) & pick(c, row & 1 != 0);
            (0..8)
                .filter(|row| table >> row & 1 != 0)
                .fold(0, |result, row| result | term(row))
        }),
        "shf" => {
            let (is_left, amount) = (modifiers.one_of("l r")? == "l", amount(modifiers)?);
            Formula::vector(ty, &[ty; 3], move |low, high, c| {
                let both = high << 32 | low & mask;
                if is_left {
                    both << amount(c) >> 32
                } else {
                    both >> amount(c)
                }
            })
        }
        "szext" => {
            let amount = amount(modifiers)?;
            Formula::scalar(ty, shifted, move |[a, length, ..]| {
                let mask = ones(amount(length));
                Width {
                    mask,
                    sign: if w.sign == 0 { 0 } else { mask ^ mask >> 1 },
                }
                .extend(a)
            })
        }
        "bmsk" => {
            let amount = amount(modifiers)?;
            Formula::scalar(ty, two, move |[start, length, ..]| {
                ones(amount(length)) << amount(start)
            })
        }
        "fns" => Formula::scalar(ty, &[ty; 3], |[set, base, nth, _]| {
            nth_set_bit(set as u32, base as u32, nth as i32)
        }),
        "prmt" => permute(modifiers),
        _ => return None,
    })
}

fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// `.clamp` limits an amount to 32, and `.wrap` takes it modulo 32.
fn amount(modifiers: &mut Modifiers) -> Option<impl Fn(u64) -> u64 + Copy + use<>> {
    let kept = if modifiers.one_of("clamp wrap")? == "wrap" {
        31
    } else {
        0xffff_ffff
    };
    Some(move |value: u64| (value & kept).min(32))
}

fn nth_set_bit(set: u32, base: u32, nth: i32) -> u64 {
    let mut found = (0..32).filter(|bit| set >> bit & 1 != 0);
    let skipped = (nth.unsigned_abs() as usize).saturating_sub(1);
    let bit = match nth {
        0 => found.find(|&bit| bit == base),
        1.. => found.filter(|&bit| bit >= base).nth(skipped),
        _ => found.filter(|&bit| bit <= base).nth_back(skipped),
    };
    bit.map_or(NOT_FOUND, u64::from)
}

/// Each nibble of a selector picks one of eight bytes. A mode has four fixed selectors.
fn permute(modifiers: &mut Modifiers) -> Formula {
    let selectors: Option<[u64; 4]> = modifiers.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    let formula = Formula::scalar(B32, &[B32; 3], move |[a, b, c, _]| {
        let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
        let selector = selectors.map_or(c, |selectors| selectors[c as usize % 4]);
        let pick = |nibble: u64| match bytes[nibble as usize % 8] {
            byte if nibble & 8 != 0 => (byte as i8 >> 7) as u8,
            byte => byte,
        };
        u32::from_le_bytes([0, 4, 8, 12].map(|shift| pick(selector >> shift))).into()
    });
    formula.with_flow(Flow::Move)
}
