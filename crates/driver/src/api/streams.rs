//! Streams and events.

use std::ffi::c_void;

use super::{Handle, Out};
use crate::emulated::machine::with;
use crate::emulated::streams;

type HostFunction = Option<unsafe extern "C" fn(*mut c_void)>;

entry_points! {
    cuStreamCreate(stream: Out<Handle>, flags: u32)
        => stream.set(with(|m| m.create_stream(flags, 0))?);
    cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32)
        => stream.set(with(|m| m.create_stream(flags, priority))?);
    cuStreamDestroy_v2(stream: Handle) => with(|m| m.destroy_stream(stream));
    cuStreamGetFlags(stream: Handle, flags: Out<u32>)
        => flags.set(with(|m| m.stream(stream))?.flags);
    cuStreamGetPriority(stream: Handle, priority: Out<i32>)
        => priority.set(with(|m| m.stream(stream))?.priority);
    cuStreamQuery(stream: Handle) => streams::query(stream);
    cuStreamSynchronize(stream: Handle) => streams::synchronize(stream);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32)
        => streams::wait_event(stream, event);
    cuStreamWaitValue32(stream: Handle, address: u64, value: u32, flags: u32);
    cuStreamWriteValue32(stream: Handle, address: u64, value: u32, flags: u32);
    cuLaunchHostFunc(stream: Handle, function: HostFunction, data: *mut c_void)
        => streams::call_host(stream, function, data);

    cuEventCreate(event: Out<Handle>, flags: u32) => event.set(with(|m| m.create_event(flags))?);
    cuEventDestroy_v2(event: Handle) => with(|m| m.destroy_event(event));
    cuEventRecord(event: Handle, stream: Handle) => streams::record(event, stream);
    cuEventQuery(event: Handle) => streams::query_event(event);
    cuEventSynchronize(event: Handle) => streams::synchronize_event(event);
    cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle)
        => milliseconds.set(with(|m| m.elapsed_time(start, end))?);
}
