//! `mma`, `wmma`, `ldmatrix`, `stmatrix` and `movmatrix`.
//!
//! The warp first comes together. A matrix then moves as ordinary loads or stores, which are counted and
//! checked like any others, and one op deals its elements out among the lanes.

use ptx::{Operand, Type};

use super::Result;
use super::function::Body;
use super::memory::{ACCESS_COST, take_space};
use super::wmma::{is_wmma_shape, wmma_registers};
use crate::code::{
    Address, Aggregate, Collective, Compute, Exchange, Guard, Kind, Ordering, Register, Role,
    Strength, Transfer, Value,
};
use crate::cost::Banking;
use crate::semantics::{Element, Formula, Fragment, Modifiers, Part, Product};
use crate::tensor_code::{Matrix, Work, as_values};
use crate::{Access, Space};

/// Which element of a matrix is a lane's so-manieth.
pub type Numbering<'f> = &'f dyn Fn(usize, usize) -> usize;

/// Takes a shape such as `m16n8k16`.
pub fn take_shape(modifiers: &mut Modifiers) -> Option<[usize; 3]> {
    modifiers.take(|name| {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some([m.parse().ok()?, n.parse().ok()?, k.parse().ok()?])
    })
}

/// The product of these types, in PTX's order of D, A, B and C, if a tensor core has it.
pub fn product_of(types: [Element; 4], shape: [usize; 3], saturates: bool) -> Option<Product> {
    use Element::{Bf16, F16, F32, F64, Signed, Tf32, Unsigned};
    let exists = match types {
        [F16 | F32, F16, F16, F16 | F32]
        | [F32, Bf16, Bf16, F32]
        | [F32, Tf32, Tf32, F32]
        | [F64, F64, F64, F64] => !saturates,
        [
            Signed(32),
            Signed(a) | Unsigned(a),
            Signed(b) | Unsigned(b),
            Signed(32),
        ] => a == b && a <= 8,
        _ => false,
    };
    let [d, a, b, c] = types;
    exists.then(|| Product {
        a: Fragment::new(Part::A, a, shape),
        b: Fragment::new(Part::B, b, shape),
        c: Fragment::new(Part::Sums, c, shape),
        d: Fragment::new(Part::Sums, d, shape),
        saturates,
        at_once: shape[2],
    })
}

fn is_mma_shape(shape: [usize; 3], factor: Element) -> bool {
    let [m, n, k] = shape;
    let is_double = factor == Element::F64;
    // A line of A fills this many registers of four lanes.
    let is_deep = |registers: usize| k == 4 * registers * factor.per_register();
    let has_eight_rows = is_double || factor.bits() <= 8;
    n == 8
        && (m == 16 && (is_deep(1) || is_deep(2) || is_double && is_deep(4))
            || m == 8 && has_eight_rows && is_deep(1))
}

impl<'a> Body<'_, 'a> {
    pub fn matrix(&mut self, opcode: &str, modifiers: &mut Modifiers) -> Result<()> {
        self.converge(modifiers)?;
        match opcode {
            "mma" => self.multiply(false, modifiers),
            "wmma" if modifiers.has("mma") => self.multiply(true, modifiers),
            "wmma" => self.move_fragment(modifiers),
            _ => self.move_rows(opcode, modifiers),
        }
    }

    /// What `.sync.aligned` does: the lanes wait for each other. That orders no access.
    pub fn converge(&mut self, modifiers: &mut Modifiers) -> Result<()> {
        if !(modifiers.has("sync") && modifiers.has("aligned")) {
            return Err(self.unsupported());
        }
        let meeting = Collective {
            exchange: Exchange::Converge,
            members: self.module.constant(u32::MAX.into()),
            inputs: [Value::ZERO; 3],
            target: None,
            predicate: None,
        };
        self.emit(Kind::Collective(Box::new(meeting)), 16);
        Ok(())
    }

    /// Works out a value that an instruction needs on its way.
    pub fn derive(&mut self, formula: Formula, [a, b, c]: [Value; 3]) -> Register {
        let target = self.temporary();
        self.emit_hidden(Kind::Compute(Compute {
            target,
            inputs: [a, b, c, Value::ZERO],
            function: formula.function,
            flow: formula.flow,
        }));
        target
    }

    pub fn by_lane(&mut self, value: &dyn Fn(usize) -> usize) -> Value {
        (self.module).constant_row(std::array::from_fn(|lane| value(lane) as u64))
    }

    fn multiply(&mut self, is_wmma: bool, modifiers: &mut Modifiers) -> Result<()> {
        let layouts = [(); 2].map(|()| modifiers.one_of("row col"));
        let (shape, saturates) = (take_shape(modifiers), modifiers.has("satfinite"));
        let types = match [(); 4].map(|()| modifiers.take(Element::from_name)) {
            [Some(d), Some(a), Some(b), Some(c)] => [d, a, b, c],
            [Some(d), Some(c), None, None] if is_wmma => [d, Element::F16, Element::F16, c],
            _ => return Err(self.unsupported()),
        };
        if types[0] == Element::F64 {
            modifiers.has("rn");
        }
        // Only `mma` mixes signed and unsigned factors, and only `wmma` changes the type of its sums.
        let [d, a, b, c] = types;
        let exists = |&shape: &[usize; 3]| match is_wmma {
            true => layouts[1].is_some() && a == b && is_wmma_shape(shape, Part::A, a),
            false => layouts == [Some("row"), Some("col")] && d == c && is_mma_shape(shape, a),
        };
        let mut product = (shape.filter(exists))
            .and_then(|shape| product_of(types, shape, saturates))
            .filter(|_| modifiers.are_used_up())
            .ok_or_else(|| self.unsupported())?;

        if is_wmma && a == Element::Tf32 {
            // ptxas makes two instructions of it.
            product.at_once /= 2;
        }

        let [d, a, b, c] = self.operands()?;
        let targets = self.targets(d, product.d.registers(), product.d.element.register_type())?;
        let mut inputs = Vec::new();
        for (operand, fragment) in [(a, product.a), (b, product.b), (c, product.c)] {
            let count = match is_wmma {
                true => wmma_registers(&fragment),
                false => fragment.registers(),
            };
            let values = self.fragment_values(operand, count, fragment.element)?;
            inputs.extend(&values[..fragment.registers()]);
        }
        let starts = [product.a.registers(), inputs.len() - product.c.registers()];
        let cost = (product.d.elements() * product.a.length / 8) as u32;
        let matrix = Matrix {
            targets,
            inputs,
            work: Work::Multiply(product, starts),
        };
        self.emit(Kind::Matrix(Box::new(matrix)), cost);
        Ok(())
    }

    pub fn fragment_values(
        &mut self,
        operand: &Operand<'a>,
        count: usize,
        element: Element,
    ) -> Result<Vec<Value>> {
        let ty = match element {
            Element::F32 => Type::F32,
            Element::F64 => Type::F64,
            _ => Type::B32,
        };
        self.values(operand, count, ty)
    }

    /// Gives each element of `targets` the one of `inputs` that has its number.
    pub fn rearrange(
        &mut self,
        element: Element,
        (inputs, held): (Vec<Value>, Numbering),
        (targets, wanted): (Vec<Register>, Numbering),
    ) {
        let each = element.per_register();
        let number = |numbering: Numbering, at: usize| {
            numbering(at / each % 32, at / each / 32 * each + at % each)
        };
        let count = 32 * each * inputs.len();
        let mut holders = vec![0; count];
        for at in (0..count).rev() {
            holders[number(held, at)] = at as u16;
        }
        let sources = (0..32 * each * targets.len()).map(|at| holders[number(wanted, at)]);
        let work = Work::Rearrange {
            bits: element.bits(),
            sources: sources.collect(),
        };
        let cost = 16 * targets.len() as u32;
        self.emit(
            Kind::Matrix(Box::new(Matrix {
                targets,
                inputs,
                work,
            })),
            cost,
        );
    }

    /// Loads or stores neighbouring registers.
    pub fn move_registers(
        &mut self,
        access: Access,
        (address, space): (Address, Option<Space>),
        element: Type,
        registers: &[Register],
    ) {
        let (targets, values) = match access {
            Access::Read => (registers.to_vec(), Vec::new()),
            _ => (Vec::new(), as_values(registers)),
        };
        let transfer = Transfer {
            access,
            space,
            address,
            element,
            bytes: element.bytes() * registers.len() as u32,
            targets,
            values,
            expected: Value::ZERO,
            combine: None,
            is_exchange: false,
            strength: Strength::Plain,
            spans_cluster: false,
            stays_in_block: space == Some(Space::Shared),
            ordering: Ordering {
                acquires: false,
                releases: false,
            },
            is_read_only: false,
            role: Role::default(),
            aggregate: Aggregate::default(),
            // Each matrix of 8 rows has a phase to itself, even if lanes agree in pairs.
            banking: Banking::Store,
            subword: None,
            changes: None,
        };
        self.emit(Kind::Memory(Box::new(transfer)), ACCESS_COST);
    }

    /// Matrices of 8 by 8 halves. In memory, lane `8 * n + r` names row `r` of matrix `n`.
    fn move_rows(&mut self, opcode: &str, modifiers: &mut Modifiers) -> Result<()> {
        let count = modifiers.take(|name| ["x1", "x2", "x4"].iter().position(|x| *x == name));
        let (is_transposed, space) = (modifiers.has("trans"), take_space(modifiers));
        let is_move = opcode == "movmatrix";
        if !(modifiers.has("m8n8") && modifiers.has("b16") && modifiers.are_used_up())
            || count.is_none() != is_move
            || is_move && !is_transposed
            || space.is_some_and(|space| space != Space::Shared)
        {
            return Err(self.unsupported());
        }
        let count = 1 << count.unwrap_or(0);
        let in_memory: Numbering = &|lane, index| 8 * (lane % (8 * count)) + index;
        let in_registers: Numbering = &|lane, index| {
            let (row, column) = (lane / 4, lane % 4 * 2 + index % 2);
            64 * (index / 2)
                + if is_transposed {
                    8 * column + row
                } else {
                    8 * row + column
                }
        };
        let [to, from] = self.operands()?;
        let row = Vec::from_iter((0..4).map(|_| self.temporary()));
        if opcode == "stmatrix" {
            let (place, inputs) = (self.place(to, space)?, self.values(from, count, Type::B32)?);
            self.rearrange(
                Element::F16,
                (inputs, in_registers),
                (row.clone(), in_memory),
            );
            self.move_row(Access::Write, place, &row, 8 * count);
            return Ok(());
        }
        let targets = self.targets(to, count, Type::B32)?;
        let source: (_, Numbering) = if is_move {
            (self.values(from, 1, Type::B32)?, &|lane, index| {
                2 * lane + index
            })
        } else {
            let place = self.place(from, space)?;
            self.move_row(Access::Read, place, &row, 8 * count);
            (as_values(&row), in_memory)
        };
        self.rearrange(Element::F16, source, (targets, in_registers));
        Ok(())
    }

    /// The first `lanes` move 16 bytes each.
    fn move_row(
        &mut self,
        access: Access,
        place: (Address, Option<Space>),
        row: &[Register],
        lanes: usize,
    ) {
        let guard = self.guard;
        if lanes < 32 {
            let named = self.by_lane(&|lane| (lane < lanes).into());
            let own = guard.map_or(Value::ZERO, |guard| Value::Register(guard.predicate));
            let flip = self
                .module
                .constant(guard.is_none_or(|guard| guard.negated).into());
            let both = Formula::vector(Type::Pred, &[Type::Pred; 3], |a, b, c| a & (b ^ c));
            self.guard = Some(Guard {
                predicate: self.derive(both, [named, own, flip]),
                negated: false,
            });
        }
        self.move_registers(access, place, Type::B32, row);
        self.guard = guard;
    }
}
