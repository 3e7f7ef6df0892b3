//! Devices, contexts and peer access.

use std::ffi::c_char;

use super::{Handle, Out};

entry_points! {
    cuDeviceGet(device: Out<i32>, ordinal: i32);
    cuDeviceGetCount(count: Out<i32>);
    cuDeviceGetName(name: *mut c_char, length: i32, device: i32);
    cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32);
    cuDeviceGetPCIBusId(id: *mut c_char, length: i32, device: i32);
    cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32);
    cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32);

    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32);
    cuDevicePrimaryCtxRelease_v2(device: i32);
    cuDevicePrimaryCtxReset_v2(device: i32);
    cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32);
    cuCtxCreate_v2(context: Out<Handle>, flags: u32, device: i32);
    cuCtxDestroy_v2(context: Handle);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: Out<Handle>);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetCurrent(context: Out<Handle>);
    cuCtxSynchronize();
    cuCtxGetApiVersion(context: Handle, version: Out<u32>);
    cuCtxGetDevice(device: Out<i32>);
    cuCtxGetFlags(flags: Out<u32>);
    cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>);
    cuCtxGetLimit(value: Out<usize>, limit: u32);
    cuCtxSetLimit(limit: u32, value: usize);
    cuCtxGetCacheConfig(config: Out<u32>);
    cuCtxSetCacheConfig(config: u32);
    cuCtxGetSharedMemConfig(config: Out<u32>);
    cuCtxSetSharedMemConfig(config: u32);

    cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32);
    cuDeviceGetP2PAttribute(value: Out<i32>, attribute: u32, device: i32, peer: i32);
    cuCtxEnablePeerAccess(peer: Handle, flags: u32);
    cuCtxDisablePeerAccess(peer: Handle);
}
