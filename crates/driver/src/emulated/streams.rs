//! Streams and events. An event has no time here, because the emulated device has none.

use std::ffi::c_void;
use std::sync::Once;

use super::devices::PRIORITIES;
use super::machine::{Id, Machine, Message, with};
use super::queue::{self, Work};
use crate::status::{Failure, Outcome, failure};

/// The id of each context's legacy default stream. Handles 1 and 2 name it too.
pub(crate) const DEFAULT_STREAM: Id = 0;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Stream {
    pub(super) id: Id,
    pub(super) context: Id,
    pub flags: u32,
    pub priority: i32,
}

impl Stream {
    /// Whether new work on this stream comes after earlier work on `other`.
    pub(super) fn waits_for(self, other: Self) -> bool {
        let holds_up = |a: Self, b: Self| a.id == DEFAULT_STREAM && b.flags & NON_BLOCKING == 0;
        self.context == other.context
            && (self.id == other.id || holds_up(self, other) || holds_up(other, self))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub context: Id,
    flags: u32,
    /// The marker of its latest record.
    recorded: Option<Id>,
}

fn no_such(what: &str, handle: Id) -> Failure {
    failure!(
        CUDA_ERROR_INVALID_HANDLE,
        "{handle:#x} is not a live {what}: it, or its context, may have been dropped"
    )
}

impl Machine {
    pub fn stream(&mut self, handle: Id) -> Outcome<Stream> {
        if handle <= 2 {
            return Ok(Stream {
                id: DEFAULT_STREAM,
                context: self.current()?,
                flags: 0,
                priority: 0,
            });
        }
        let stream = self.streams.get(&handle).copied();
        let stream = stream.ok_or_else(|| no_such("stream", handle))?;
        let context = self.share(stream.context);
        self.usable(context).map(|()| stream)
    }

    pub fn create_stream(&mut self, flags: u32, priority: i32) -> Outcome<Id> {
        let stream = Stream {
            context: self.current()?,
            id: self.new_id(),
            flags,
            priority: priority.clamp(PRIORITIES.1, PRIORITIES.0),
        };
        self.streams.insert(stream.id, stream);
        Ok(stream.id)
    }

    /// Work that is queued on the stream stays queued.
    pub fn destroy_stream(&mut self, handle: Id) -> Outcome {
        let removed = self.streams.remove(&handle).map(drop);
        removed.ok_or_else(|| no_such("stream", handle).unannounced())
    }

    fn event(&mut self, handle: Id) -> Outcome<Event> {
        let event = self.events.get(&handle).copied();
        let event = event.ok_or_else(|| no_such("event", handle))?;
        let context = self.share(event.context);
        self.usable(context).map(|()| event)
    }

    pub fn create_event(&mut self, flags: u32) -> Outcome<Id> {
        let event = Event {
            context: self.current()?,
            flags,
            recorded: None,
        };
        let id = self.new_id();
        self.events.insert(id, event);
        Ok(id)
    }

    pub fn destroy_event(&mut self, handle: Id) -> Outcome {
        let removed = self.events.remove(&handle).map(drop);
        removed.ok_or_else(|| no_such("event", handle).unannounced())
    }

    /// Not a number: no figure from here may pass for a GPU's time.
    pub fn elapsed_time(&mut self, start: Id, end: Id) -> Outcome<f32> {
        for event in [self.event(start)?, self.event(end)?] {
            let Some(marker) = event.recorded.filter(|_| event.flags & DISABLE_TIMING == 0) else {
                return Err(failure!(
                    CUDA_ERROR_INVALID_HANDLE,
                    "both events must have been recorded, and made without DISABLE_TIMING"
                ));
            };
            if self.queue.contains_key(&marker) {
                return Err(not_ready());
            }
        }
        static NOTICE: Once = Once::new();
        NOTICE.call_once(|| {
            let notice = "this device has no clock, so the time between events is NaN";
            self.outbox.push(Message::Notice(notice.to_owned()));
        });
        Ok(f32::NAN)
    }

    /// The context of a stream, and what synchronising with the stream waits for.
    fn end_of_stream(&mut self, handle: Id) -> Outcome<(Id, Vec<Id>)> {
        let stream = self.stream(handle)?;
        let mut last = self.predecessors(stream);
        last.retain(|id| stream.id == DEFAULT_STREAM || self.queue[id].stream.id == stream.id);
        Ok((stream.context, last))
    }

    fn end_of_event(&mut self, handle: Id) -> Outcome<(Id, Vec<Id>)> {
        let event = self.event(handle)?;
        Ok((event.context, Vec::from_iter(event.recorded)))
    }
}

fn not_ready() -> Failure {
    failure!(CUDA_ERROR_NOT_READY, "the work has not finished")
}

pub(crate) fn record(event: Id, stream: Id) -> Outcome {
    with(|machine| machine.event(event))?;
    queue::submit(stream, &[], |machine, stream| {
        let mut record = machine.event(event)?;
        if record.context != stream.context {
            return Err(failure!(
                CUDA_ERROR_INVALID_HANDLE,
                "the event and the stream belong to different contexts"
            ));
        }
        record.recorded = Some(machine.enqueue(stream, Work::Marker, Vec::new()));
        machine.events.insert(event, record);
        Ok(())
    })
}

pub(crate) fn wait_event(stream: Id, event: Id) -> Outcome {
    let recorded = with(|machine| machine.event(event))?.recorded;
    queue::submit(stream, &[], |machine, stream| {
        let wait = machine.enqueue(stream, Work::Marker, Vec::new());
        (machine.queue.entry(wait)).and_modify(|wait| wait.after.extend(recorded));
        Ok(())
    })
}

pub(crate) fn call_host(
    stream: Id,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    data: *mut c_void,
) -> Outcome {
    let null = || failure!(CUDA_ERROR_INVALID_VALUE, "the host function is null");
    let work = Work::HostFunction(function.ok_or_else(null)?, data.expose_provenance());
    queue::submit(stream, &[], |machine, stream| {
        machine.enqueue(stream, work, Vec::new());
        Ok(())
    })
}

pub(crate) fn synchronize(stream: Id) -> Outcome {
    let (context, last) = with(|machine| machine.end_of_stream(stream))?;
    queue::finish(context, last)
}

pub(crate) fn synchronize_event(event: Id) -> Outcome {
    let (context, last) = with(|machine| machine.end_of_event(event))?;
    queue::finish(context, last)
}

pub(crate) fn query(stream: Id) -> Outcome {
    poll(with(|machine| machine.end_of_stream(stream))?)
}

pub(crate) fn query_event(event: Id) -> Outcome {
    poll(with(|machine| machine.end_of_event(event))?)
}

/// The first query of unfinished work says so; the second runs it.
fn poll((context, last): (Id, Vec<Id>)) -> Outcome {
    let mut first_time = false;
    with(|machine| {
        for id in &last {
            if let Some(operation) = machine.queue.get_mut(id) {
                first_time |= !std::mem::replace(&mut operation.polled, true);
            }
        }
    });
    if first_time {
        return Err(not_ready());
    }
    queue::finish(context, last)
}
