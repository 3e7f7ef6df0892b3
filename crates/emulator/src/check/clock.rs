//! A vector clock that is cheap to copy and to join.
//!
//! Each block that takes a ticket learns of all the blocks before it. Copying that knowledge would
//! take quadratic time, so clocks are trees that share the parts on which they agree.

use std::rc::Rc;

const FAN_BITS: u32 = 3;
const FAN: usize = 1 << FAN_BITS;

/// A time for each key, 0 until it is raised.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    Times([u64; FAN]),
    Children([Clock; FAN]),
}

/// How many levels lie above the times, in a clock that has this many keys.
pub fn height(keys: u64) -> u32 {
    keys.max(1).ilog2() / FAN_BITS
}

fn digit(key: u64, height: u32) -> usize {
    (key >> (height * FAN_BITS)) as usize % FAN
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64, height: u32) -> u64 {
        match self.0.as_deref() {
            None => 0,
            Some(Node::Times(times)) => times[digit(key, 0)],
            Some(Node::Children(children)) => children[digit(key, height)].get(key, height - 1),
        }
    }

    pub fn raise(&mut self, key: u64, time: u64, height: u32) {
        if self.get(key, height) < time {
            self.set(key, time, height);
        }
    }

    fn set(&mut self, key: u64, time: u64, height: u32) {
        let mut node = match self.0.as_deref() {
            None if height == 0 => Node::Times([0; FAN]),
            None => Node::Children(Default::default()),
            Some(Node::Times(times)) => Node::Times(*times),
            Some(Node::Children(children)) => Node::Children(children.clone()),
        };
        match &mut node {
            Node::Times(times) => times[digit(key, 0)] = time,
            Node::Children(children) => children[digit(key, height)].set(key, time, height - 1),
        }
        self.0 = Some(Rc::new(node));
    }

    /// Takes the later time for each key.
    pub fn join(&mut self, other: &Self) {
        let (Some(mine), Some(theirs)) = (&self.0, &other.0) else {
            self.0 = self.0.take().or_else(|| other.0.clone());
            return;
        };
        if Rc::ptr_eq(mine, theirs) {
            return;
        }
        let joined = match (&**mine, &**theirs) {
            (Node::Times(a), Node::Times(b)) => {
                Node::Times(std::array::from_fn(|index| a[index].max(b[index])))
            }
            (Node::Children(a), Node::Children(b)) => {
                let mut children = a.clone();
                children
                    .iter_mut()
                    .zip(b)
                    .for_each(|(child, other)| child.join(other));
                Node::Children(children)
            }
            _ => unreachable!("all clocks of a launch have one height"),
        };
        // Between equal nodes the choice is always the same, so that clocks come to share them.
        let equal = [mine, theirs]
            .into_iter()
            .filter(|node| node.is_like(&joined))
            .min_by_key(|node| Rc::as_ptr(node));
        self.0 = Some(equal.cloned().unwrap_or_else(|| Rc::new(joined)));
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

impl Node {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Times(a), Self::Times(b)) => a == b,
            (Self::Children(a), Self::Children(b)) => a.iter().zip(b).all(|(a, b)| a.is_same(b)),
            _ => false,
        }
    }
}
