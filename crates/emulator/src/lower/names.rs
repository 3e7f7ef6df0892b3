//! What a name stands for. Braces make scopes, and an inner name hides an outer one.

use std::collections::HashMap;

use ptx::Type;

use crate::Space;
use crate::code::Register;

#[derive(Clone, Copy)]
pub enum Name {
    /// A register. A vector or a `.b128` takes several rows, from `first` on.
    Register {
        first: Register,
        ty: Type,
        vector: u32,
    },
    /// A local variable, or a parameter of a call.
    Frame {
        offset: u32,
        bytes: u32,
    },
    KernelParameter(u32),
    Variable(u32, Space),
    Shared(u32),
    Function(usize),
    Label(u32),
    /// A `.branchtargets` list, by its statement's index.
    Targets(usize),
}

#[derive(Default)]
struct Scope<'a> {
    names: HashMap<&'a str, Name>,
    /// Declarations such as `%r<100>`. Each register gets its row when it is first used.
    families: HashMap<&'a str, &'a ptx::Variable<'a>>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    scopes: Vec<Scope<'a>>,
    /// The rows handed out so far.
    pub rows: u32,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.scopes.pop();
    }

    /// Returns false if the innermost scope has the name already.
    pub fn define(&mut self, text: &'a str, name: Name) -> bool {
        self.innermost().names.insert(text, name).is_none()
    }

    pub fn define_family(&mut self, family: &'a ptx::Variable) -> bool {
        self.innermost()
            .families
            .insert(family.name, family)
            .is_none()
    }

    pub fn new_row(&mut self) -> Register {
        self.rows += 1;
        self.rows - 1
    }

    pub fn new_register(&mut self, declared: &ptx::Variable) -> Name {
        let (first, ty, vector) = (self.rows, declared.element, declared.vector);
        self.rows += vector * ty.bits().div_ceil(64);
        Name::Register { first, ty, vector }
    }

    pub fn find(&mut self, text: &'a str) -> Option<Name> {
        if let Some((whole, part)) = text.split_once('.') {
            let index = ["x", "y", "z", "w", "r", "g", "b", "a"]
                .iter()
                .position(|name| *name == part)? as u32
                % 4;
            return match self.find(whole)? {
                Name::Register { first, ty, vector } if index < vector => Some(Name::Register {
                    first: first + index,
                    ty,
                    vector: 1,
                }),
                _ => None,
            };
        }
        let digits = text
            .bytes()
            .rev()
            .take(10)
            .take_while(u8::is_ascii_digit)
            .count();
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if let Some(&name) = scope.names.get(text) {
                return Some(name);
            }
            let family = (text.len() - digits..text.len()).find_map(|split| {
                let family = *scope.families.get(&text[..split])?;
                (text[split..].parse::<u32>().ok()? < family.count?).then_some(family)
            });
            if let Some(family) = family {
                let name = self.new_register(family);
                self.scopes[depth].names.insert(text, name);
                return Some(name);
            }
        }
        None
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.scopes
            .last_mut()
            .expect("the function's own scope is open")
    }
}
