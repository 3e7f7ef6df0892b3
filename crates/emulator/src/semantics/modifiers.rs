//! An instruction's dotted parts. Each is taken as it is understood, and one left over is refused.

use ptx::Type;

pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    pub fn new(parts: &[&'a str]) -> Self {
        Self(parts.to_vec())
    }

    /// Takes the first part that `read` understands.
    pub fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, value) = self
            .0
            .iter()
            .enumerate()
            .find_map(|(index, part)| Some((index, read(part)?)))?;
        self.0.remove(index);
        Some(value)
    }

    pub fn has(&mut self, name: &str) -> bool {
        self.take(|part| (part == name).then_some(())).is_some()
    }

    /// Takes whichever of the names, given with spaces between them, comes first.
    pub fn one_of(&mut self, names: &'static str) -> Option<&'static str> {
        self.take(|part| names.split(' ').find(|name| *name == part))
    }

    /// Takes the next type.
    pub fn ty(&mut self) -> Option<Type> {
        self.take(Type::from_name)
    }

    /// Drops the parts that make no difference here.
    pub fn ignore(&mut self, is_ignored: impl Fn(&str) -> bool) {
        self.0.retain(|part| !is_ignored(part));
    }

    pub fn are_used_up(&self) -> bool {
        self.0.is_empty()
    }
}
