//! Streams and events.

use std::ffi::c_void;

use super::{Handle, Out};

type HostFunction = Option<unsafe extern "C" fn(*mut c_void)>;

entry_points! {
    cuStreamCreate(stream: Out<Handle>, flags: u32);
    cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamGetFlags(stream: Handle, flags: Out<u32>);
    cuStreamGetPriority(stream: Handle, priority: Out<i32>);
    cuStreamQuery(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuStreamWaitValue32(stream: Handle, address: u64, value: u32, flags: u32);
    cuStreamWriteValue32(stream: Handle, address: u64, value: u32, flags: u32);
    cuLaunchHostFunc(stream: Handle, function: HostFunction, data: *mut c_void);

    cuEventCreate(event: Out<Handle>, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle);
}
