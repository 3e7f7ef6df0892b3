//! Allocations, copies and what a pointer points to.

use std::ffi::c_void;

use super::{Handle, Out};
use crate::gpu::managed;

entry_points! {
    cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>);
    cuMemAlloc_v2(address: Out<u64>, bytes: usize);
    cuMemAllocAsync(address: Out<u64>, bytes: usize, stream: Handle);
    cuMemAllocPitch_v2(address: Out<u64>, pitch: Out<usize>, width: usize, rows: usize, element: u32);
    cuMemFree_v2(address: u64) via managed::free;
    cuMemFreeAsync(address: u64, stream: Handle);

    cuMemAllocHost_v2(pointer: Out<*mut c_void>, bytes: usize);
    cuMemHostAlloc(pointer: Out<*mut c_void>, bytes: usize, flags: u32);
    cuMemFreeHost(pointer: *mut c_void);
    cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: u32);
    cuMemHostUnregister(pointer: *mut c_void);
    cuMemHostGetDevicePointer_v2(address: Out<u64>, pointer: *mut c_void, flags: u32);
    cuMemHostGetFlags(flags: Out<u32>, pointer: *mut c_void);

    cuMemAllocManaged(address: Out<u64>, bytes: usize, flags: u32) via managed::allocate;
    cuMemAdvise(address: u64, bytes: usize, advice: u32, device: i32) via managed::advise;
    cuMemPrefetchAsync(address: u64, bytes: usize, device: i32, stream: Handle)
        via managed::prefetch;
    cuStreamAttachMemAsync(stream: Handle, address: u64, bytes: usize, flags: u32)
        via managed::attach;
    cuMemRangeGetAttribute(
        data: *mut c_void, size: usize, attribute: u32, address: u64, bytes: usize
    );
    cuMemRangeGetAttributes(
        data: *mut *mut c_void, sizes: *mut usize, attributes: *mut u32, count: usize,
        address: u64, bytes: usize
    );

    cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<usize>, address: u64);
    cuPointerGetAttribute(data: *mut c_void, attribute: u32, address: u64);
    cuPointerGetAttributes(count: u32, attributes: *mut u32, data: *mut *mut c_void, address: u64);

    cuMemcpy(to: u64, from: u64, bytes: usize);
    cuMemcpyHtoD_v2(to: u64, from: *const c_void, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);
    cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize);
    cuMemcpyPeer(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize);
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyPeerAsync(
        to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle
    );
    cuMemcpy2D_v2(copy: *const c_void);
    cuMemcpy2DAsync_v2(copy: *const c_void, stream: Handle);

    cuMemsetD8_v2(to: u64, value: u8, count: usize);
    cuMemsetD16_v2(to: u64, value: u16, count: usize);
    cuMemsetD32_v2(to: u64, value: u32, count: usize);
    cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle);
    cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle);
    cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle);

    cuArray3DCreate_v2(array: Out<Handle>, shape: *const c_void);
    cuArray3DGetDescriptor_v2(shape: *mut c_void, array: Handle);
    cuArrayDestroy(array: Handle);
    cuMemcpyAtoH_v2(to: *mut c_void, from: Handle, offset: usize, bytes: usize);
    cuMemcpyHtoA_v2(to: Handle, offset: usize, from: *const c_void, bytes: usize);

    cuImportExternalMemory(memory: Out<Handle>, description: *const c_void);
    cuExternalMemoryGetMappedBuffer(address: Out<u64>, memory: Handle, description: *const c_void);
    cuDestroyExternalMemory(memory: Handle);
}
