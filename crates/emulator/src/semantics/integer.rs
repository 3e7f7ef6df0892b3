//! Integer arithmetic. It wraps, unless `.sat` says otherwise.

use ptx::Type::{self, *};

use super::{Flow, Formula, Modifiers, by_halves, scalar};

/// An integer type as two masks, so that one branch-free function serves every type.
#[derive(Clone, Copy)]
pub struct Width {
    pub mask: u64,
    /// The sign bit, or 0 if the type has none.
    pub sign: u64,
}

impl Width {
    #[inline]
    pub fn of(ty: Type) -> Self {
        let mask = u64::MAX >> (64 - ty.bits().min(64));
        Self {
            mask,
            sign: if ty.is_signed() { mask / 2 + 1 } else { 0 },
        }
    }

    /// A key whose unsigned order is the type's order.
    #[inline]
    pub fn key(self, value: u64) -> u64 {
        value & self.mask ^ self.sign
    }

    /// The value, extended to 64 bits.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        self.key(value).wrapping_sub(self.sign)
    }

    #[inline]
    pub fn exact(self, value: u64) -> i128 {
        i128::from(self.key(value)) - i128::from(self.sign)
    }

    #[inline]
    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), (self.mask - self.sign).into()) as u64
    }

    #[inline]
    pub fn min(self, a: u64, b: u64) -> u64 {
        if self.key(a) < self.key(b) { a } else { b }
    }

    #[inline]
    pub fn max(self, a: u64, b: u64) -> u64 {
        if self.key(a) > self.key(b) { a } else { b }
    }
}

pub fn formula(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    if matches!(ty, U16x2 | S16x2) {
        return packed(opcode, ty, modifiers);
    }
    if !matches!(ty, U16 | U32 | U64 | S16 | S32 | S64) {
        return None;
    }
    let sets_carry = modifiers.has("cc");
    if sets_carry || matches!(opcode, "addc" | "subc" | "madc") {
        return with_carry(opcode, ty, sets_carry, modifiers);
    }
    let w = Width::of(ty);
    let (one, two, three) = (&[ty], &[ty; 2], &[ty; 3]);
    Some(match opcode {
        "add" | "sub" if ty == S32 && modifiers.has("sat") => {
            let sign = if opcode == "add" { 1 } else { -1 };
            Formula::scalar(ty, two, move |[a, b, ..]| {
                w.saturate(w.exact(a) + sign * w.exact(b))
            })
        }
        "add" => Formula::vector(ty, two, |a, b, _| a.wrapping_add(b)).with_flow(Flow::Sum),
        "sub" => Formula::vector(ty, two, |a, b, _| a.wrapping_sub(b)),
        "neg" => Formula::vector(ty, one, |a, _, _| a.wrapping_neg()),
        "abs" => Formula::vector(ty, one, move |a, _, _| (w.extend(a) as i64).unsigned_abs()),
        "mul" | "mad" => product(ty, opcode == "mad", modifiers)?,
        "mul24" | "mad24" => {
            let shift = if modifiers.one_of("lo hi")? == "hi" {
                16
            } else {
                0
            };
            let factor = Width {
                mask: 0xff_ffff,
                sign: w.sign >> 8,
            };
            let saturates = modifiers.has("sat");
            Formula::scalar(
                ty,
                if opcode == "mad24" { three } else { two },
                move |[a, b, c, _]| {
                    let sum =
                        w.exact(((factor.exact(a) * factor.exact(b)) >> shift) as u64) + w.exact(c);
                    if saturates {
                        w.saturate(sum)
                    } else {
                        sum as u64
                    }
                },
            )
        }
        "div" | "rem" => {
            let (is_remainder, is_signed) = (opcode == "rem", ty.is_signed());
            Formula::scalar(ty, two, move |[a, b, ..]| {
                match (w.extend(a), w.extend(b)) {
                    (_, 0) => u64::MAX,
                    (a, b) if is_signed && is_remainder => (a as i64).wrapping_rem(b as i64) as u64,
                    (a, b) if is_signed => (a as i64).wrapping_div(b as i64) as u64,
                    (a, b) if is_remainder => a % b,
                    (a, b) => a / b,
                }
            })
        }
        "min" | "max" if ty == S32 && modifiers.has("relu") => {
            let pick = if opcode == "min" {
                Width::min
            } else {
                Width::max
            };
            Formula::scalar(ty, two, move |[a, b, ..]| w.max(pick(w, a, b), 0))
        }
        "min" => Formula::vector(ty, two, move |a, b, _| w.min(a, b)),
        "max" => Formula::vector(ty, two, move |a, b, _| w.max(a, b)),
        "sad" => Formula::vector(ty, three, move |a, b, c| {
            w.key(a).abs_diff(w.key(b)).wrapping_add(c)
        }),
        "vabsdiff4" if (ty, modifiers.ty()?, modifiers.ty()?) == (U32, U32, U32) => {
            let sums = modifiers.has("add");
            Formula::scalar(ty, three, move |[a, b, c, _]| {
                let differences =
                    [0, 8, 16, 24].map(|shift| ((a >> shift) as u8).abs_diff((b >> shift) as u8));
                if sums {
                    differences
                        .into_iter()
                        .map(u64::from)
                        .fold(c, u64::wrapping_add)
                } else {
                    u32::from_le_bytes(differences).into()
                }
            })
        }
        "dp4a" | "dp2a" => dot_product(opcode, ty, modifiers)?,
        _ => return None,
    })
}

/// `mul`, and `mad`, which adds a third input. An input that is not there is zero.
fn product(ty: Type, adds: bool, modifiers: &mut Modifiers) -> Option<Formula> {
    let (w, bits) = (Width::of(ty), ty.bits());
    let part = modifiers.one_of("lo hi wide")?;
    let output = match (part, ty) {
        ("wide", U16 | S16) => B32,
        ("wide", U32 | S32) => B64,
        ("wide", _) => return None,
        _ => ty,
    };
    let inputs = &[ty, ty, output][..2 + usize::from(adds)];
    let formula = match part {
        "lo" if bits <= 32 => Formula::vector(ty, inputs, |a, b, c| {
            (u64::from(a as u32) * u64::from(b as u32)).wrapping_add(c)
        }),
        "hi" => {
            let saturates = ty == S32 && modifiers.has("sat");
            Formula::scalar(ty, inputs, move |[a, b, c, _]| {
                let sum = (w.exact(a).wrapping_mul(w.exact(b)) >> bits) + w.exact(c);
                if saturates {
                    w.saturate(sum)
                } else {
                    sum as u64
                }
            })
        }
        _ => Formula::vector(output, inputs, move |a, b, c| {
            w.extend(a).wrapping_mul(w.extend(b)).wrapping_add(c)
        }),
    };
    Some(if adds {
        formula
    } else {
        formula.with_flow(Flow::Absorb {
            bits: 0,
            mask: w.mask,
        })
    })
}

/// The hardware subtracts by adding the complement, so after `sub.cc` the flag means "no borrow".
fn with_carry(
    opcode: &str,
    ty: Type,
    sets_carry: bool,
    modifiers: &mut Modifiers,
) -> Option<Formula> {
    let (w, bits) = (Width::of(ty), ty.bits());
    let takes_carry = opcode.ends_with('c');
    let (subtracts, product_shift) = match opcode {
        "add" | "addc" => (false, None),
        "sub" | "subc" => (true, None),
        "mad" | "madc" => (
            false,
            Some(if modifiers.one_of("lo hi")? == "hi" {
                bits
            } else {
                0
            }),
        ),
        _ => return None,
    };
    let sum = move |[a, b, c, carry]: [u64; 4]| {
        let (x, y) = match product_shift {
            Some(shift) => ((w.exact(a).wrapping_mul(w.exact(b)) >> shift) as u64, c),
            None => (a, if subtracts { !b } else { b }),
        };
        let carry = if takes_carry {
            carry & 1
        } else {
            subtracts.into()
        };
        u128::from(x & w.mask) + u128::from(y & w.mask) + u128::from(carry)
    };
    let inputs = &[ty; 3][..2 + usize::from(product_shift.is_some())];
    Some(Formula {
        takes_carry,
        carry: sets_carry.then(|| scalar(move |inputs| (sum(inputs) >> bits) as u64)),
        ..Formula::scalar(ty, inputs, move |inputs| sum(inputs) as u64)
    })
}

fn dot_product(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let byte = Width::of(if modifiers.ty()?.is_signed() { S8 } else { U8 });
    let (terms, skipped) = match opcode {
        "dp4a" => (4, 0),
        _ => (
            2,
            if modifiers.one_of("lo hi")? == "hi" {
                2
            } else {
                0
            },
        ),
    };
    let bits = 32 / terms;
    let first = Width {
        mask: (1 << bits) - 1,
        sign: u64::from(ty.is_signed()) << (bits - 1),
    };
    Some(Formula::scalar(B32, &[B32; 3], move |[a, b, c, _]| {
        let term = |i: u32| {
            first
                .extend(a >> (bits * i))
                .wrapping_mul(byte.extend(b >> (8 * (i + skipped))))
        };
        (0..terms).map(term).fold(c, u64::wrapping_add)
    }))
}

fn packed(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let w = Width::of(if ty == S16x2 { S16 } else { U16 });
    let f: fn(Width, u64, u64) -> u64 = match opcode {
        "add" => |_, a, b| a + b,
        "min" => Width::min,
        "max" => Width::max,
        _ => return None,
    };
    let floor = if modifiers.has("relu") { 0 } else { w.sign };
    Some(Formula::scalar(ty, &[ty; 2], move |inputs| {
        by_halves(inputs, |[a, b, ..]| w.max(f(w, a, b), floor))
    }))
}
