//! The shapes of `wmma`, and its loads and stores of whole matrices.

use ptx::Type;

use super::Result;
use super::function::Body;
use super::matrix::{Numbering, take_shape};
use super::memory::take_space;
use crate::code::{Address, Value};
use crate::semantics::{Element, Formula, Fragment, Modifiers, Part};
use crate::tensor_code::as_values;
use crate::{Access, Space};

pub fn is_wmma_shape(shape: [usize; 3], part: Part, element: Element) -> bool {
    use Element::{Bf16, F16, F32, F64, Signed, Tf32, Unsigned};
    match (shape, part) {
        ([16, 16, 16] | [8, 32, 16] | [32, 8, 16], Part::Sums) => {
            matches!(element, F16 | F32 | Signed(32))
        }
        ([16, 16, 16] | [8, 32, 16] | [32, 8, 16], _) => {
            matches!(element, F16 | Bf16 | Signed(8) | Unsigned(8))
        }
        ([16, 16, 8], Part::Sums) => element == F32,
        ([16, 16, 8], _) => element == Tf32,
        ([8, 8, 4], _) => element == F64,
        _ => false,
    }
}

/// A `wmma` factor of f16 takes eight registers in any shape, and so holds some elements twice.
pub fn wmma_registers(fragment: &Fragment) -> usize {
    match (fragment.part, fragment.element) {
        (Part::A | Part::B, Element::F16) => 8,
        _ => fragment.registers(),
    }
}

impl Body<'_, '_> {
    /// `a * b + c`, in 64 bits.
    fn scaled(&mut self, inputs: [Value; 3]) -> Value {
        let formula = Formula::vector(Type::U64, &[Type::U64; 3], |a, b, c| {
            a.wrapping_mul(b).wrapping_add(c)
        });
        Value::Register(self.derive(formula, inputs))
    }

    /// `wmma.load` and `wmma.store`. A request takes a piece from each of 8 lines in memory, where it can.
    pub fn move_fragment(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        let (access, part) = match (modifiers.one_of("load store"), modifiers.one_of("a b c d")) {
            (Some("load"), Some("a")) => (Access::Read, Part::A),
            (Some("load"), Some("b")) => (Access::Read, Part::B),
            (Some("load"), Some("c")) => (Access::Read, Part::Sums),
            (Some("store"), Some("d")) => (Access::Write, Part::Sums),
            _ => return Err(self.unsupported()),
        };
        let (layout, space) = (modifiers.one_of("row col"), take_space(modifiers));
        let fragment = match (
            take_shape(modifiers),
            modifiers.take(Element::from_name),
            space,
        ) {
            (Some(shape), Some(element), None | Some(Space::Global | Space::Shared))
                if layout.is_some() && is_wmma_shape(shape, part, element) =>
            {
                Fragment::new(part, element, shape)
            }
            _ => return Err(self.unsupported()),
        };
        let element = fragment.element;
        let is_transposed = (layout == Some("row")) == (part == Part::B);
        let (lines, length) = match is_transposed {
            true => (fragment.length, fragment.lines),
            false => (fragment.lines, fragment.length),
        };
        let (first, second, stride) = match self.all_operands() {
            [first, second] => (first, second, self.module.constant(length as u64)),
            [first, second, stride] => (first, second, self.value(stride, Type::U32)?),
            _ => return Err(self.error("expected a fragment, an address and perhaps a stride")),
        };
        let (registers, brackets) = match access {
            Access::Read => (first, second),
            _ => (second, first),
        };

        // A lane moves `run` neighbouring elements at once, and `side` lanes share a line.
        let (size, ty) = (element.bits() as usize / 8, element.register_type());
        // Where those are not neighbours in a fragment of whole words, it moves its own elements.
        let is_direct = is_transposed && size >= 4;
        let width = if part == Part::Sums && size == 4 && !is_direct {
            2
        } else {
            1
        };
        let run = width * element.per_register();
        let side = (length / run).min(4).max(32 / lines);
        let across = length / run / side;
        let spot = |lane: usize, request: usize| {
            if is_direct {
                let number = fragment.number(lane, request);
                return (number % lines, number / lines);
            }
            (
                request / across * (32 / side) + lane / side,
                (request % across * side + lane % side) * run,
            )
        };
        let in_memory: Numbering = &|lane, index| {
            let (line, along) = spot(lane, index / run);
            if is_transposed {
                (along + index % run) * lines + line
            } else {
                line * length + along + index % run
            }
        };
        let in_registers: Numbering = &|lane, index| fragment.number(lane, index);

        let (address, space) = self.place(brackets, space)?;
        let bytes = self.module.constant(size as u64);
        let in_bytes = Formula::vector(Type::U64, &[Type::U64; 2], |a, b, _| {
            (a & 0xffff_ffff).wrapping_mul(b)
        });
        let pitch = Value::Register(self.derive(in_bytes, [stride, bytes, Value::ZERO]));
        let (line, along) = (
            self.by_lane(&|lane| spot(lane, 0).0),
            self.by_lane(&|lane| spot(lane, 0).1),
        );
        let start = self.scaled([along, bytes, address.register]);
        let start = self.scaled([line, pitch, start]);

        let moved = Vec::from_iter((0..fragment.registers()).map(|_| self.temporary()));
        if access == Access::Write {
            let inputs = self.fragment_values(registers, moved.len(), element)?;
            self.rearrange(element, (inputs, in_registers), (moved.clone(), in_memory));
        }
        for (request, registers) in moved.chunks(width).enumerate() {
            let (line, along) = spot(0, request);
            let line = self.module.constant(line as u64);
            let address = Address {
                register: self.scaled([line, pitch, start]),
                offset: address.offset.wrapping_add((along * size) as u64),
                ..address
            };
            self.move_registers(access, (address, space), ty, registers);
        }
        if access == Access::Read {
            let targets = self.targets(registers, wmma_registers(&fragment), ty)?;
            self.rearrange(
                element,
                (as_values(&moved), in_memory),
                (targets, in_registers),
            );
        }
        Ok(())
    }
}
