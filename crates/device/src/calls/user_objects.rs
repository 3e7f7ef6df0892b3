//! Counting the references to user objects.

use std::sync::{Arc, Weak};

use crate::calls::actions::HostCall;
use crate::error::Outcome;
use crate::handle::Id;
use crate::state::State;
use crate::state::graph::References;
use crate::state::user_object::UserObject;

impl State {
    pub fn create_object(
        &mut self,
        destructor: HostCall,
        references: u32,
        flags: u32,
    ) -> Outcome<Id> {
        let Some(destroy) = destructor.function.filter(|_| references > 0 && flags == 1) else {
            let words = "a user object needs a destructor, a reference and CU_USER_OBJECT_NO_DESTRUCTOR_SYNC";
            return Err(failure!(CUDA_ERROR_INVALID_VALUE, "{words}"));
        };
        let (id, data) = (self.new_id(), destructor.data);
        let object = Arc::new(UserObject { destroy, data });
        (self.graphs.objects).retain(|_, object| object.strong_count() > 0);
        self.graphs.objects.insert(id, Arc::downgrade(&object));
        self.graphs.retained.insert(id, (object, references.into()));
        Ok(id)
    }

    /// With the one flag that there is, the references come from the program.
    pub fn retain_in_graph(&mut self, graph: Id, handle: Id, count: u32, flags: u32) -> Outcome {
        if flags > 1 {
            let words = "the flags must be 0 or CU_GRAPH_USER_OBJECT_MOVE";
            return Err(failure!(CUDA_ERROR_INVALID_VALUE, "{words}"));
        }
        self.count_references(Some(graph), handle, count.into())?;
        match flags {
            0 => Ok(()),
            _ => self.count_references(None, handle, -i64::from(count)),
        }
    }

    /// Gives a graph, or with `None` the program, more references to an object or fewer.
    pub fn count_references(&mut self, graph: Option<Id>, handle: Id, change: i64) -> Outcome {
        if change == 0 {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "a count of references must be above 0"
            ));
        }
        let object = self.graphs.objects.get(&handle).and_then(Weak::upgrade);
        let held: &mut References = match graph {
            Some(graph) => &mut self.graphs.graph(graph)?.objects,
            None => &mut self.graphs.retained,
        };
        let count = held.get(&handle).map_or(0, |&(_, count)| count);
        match object.zip(count.checked_add_signed(change)) {
            Some((_, 0)) => held.remove(&handle),
            Some(references) => held.insert(handle, references),
            None => {
                let words = "the user object is gone, or has fewer references than that";
                return Err(failure!(CUDA_ERROR_INVALID_VALUE, "{words}"));
            }
        };
        Ok(())
    }
}
