//! Copies, pinned memory, symbols, textures and two GPUs.

use cust::context::CurrentContext;
use cust::error::CudaError;
use cust::memory::LockedBuffer;
use cust::prelude::*;
use cust_raw::{CUDA_MEMCPY2D, CUDA_RESOURCE_DESC, CUmemorytype};
use driver::emulated::{Settings, configure, take_activity};
use driver::{Error, check};

use crate::lab::{Lab, address, assert_explained, findings};

#[test]
fn copies_and_zero_copy_are_counted_apart() {
    let lab = Lab::new();
    let x = LockedBuffer::new(&1_u32, 100).unwrap();
    let y = DeviceBuffer::from_slice(&[2_u32; 100]).unwrap();
    lab.add(address(&x), y.as_device_ptr().as_raw(), 100);
    lab.add(y.as_device_ptr().as_raw(), address(&x), 50);
    assert_eq!(y.as_host_vec().unwrap(), [3; 100]);
    assert_eq!((x[49], x[50]), (4, 1));

    let activity = take_activity();
    activity.assert_no_findings();
    let traffic = activity.traffic;
    assert_eq!((traffic.bytes_to_device, traffic.bytes_to_host), (400, 400));
    assert_eq!(
        (
            traffic.zero_copy_bytes_read,
            traffic.zero_copy_bytes_written
        ),
        (600, 200)
    );
    assert_eq!((traffic.cpu_faults, traffic.gpu_faults), (0, 0));
    assert_eq!((activity.launches.len(), activity.transfers.len()), (2, 2));
    assert_eq!(take_activity(), Default::default());
}

#[test]
fn a_kernel_reaches_plain_memory_only_while_it_is_registered() {
    let lab = Lab::new();
    let mut plain = vec![1_u32; 100];
    let start = plain.as_mut_ptr();
    // SAFETY: the range is `plain`, which outlives its registration.
    unsafe {
        check(cust_raw::cuMemHostRegister_v2(start.cast(), 400, 0)).unwrap();
        lab.add(start as u64, start as u64, 100);
        check(cust_raw::cuMemHostUnregister(start.cast())).unwrap();
    }
    assert_eq!(plain, [2; 100]);
    lab.add(start as u64, start as u64, 100);
    assert_eq!(lab.stream.synchronize(), Err(CudaError::IllegalAddress));
}

#[test]
fn the_host_sets_a_constant() {
    let lab = Lab::new();
    let mut step = lab.module.get_global::<u32>(c"step").unwrap();
    step.copy_from(&10).unwrap();
    let x = DeviceBuffer::from_slice(&[2_u32]).unwrap();
    lab.add(x.as_device_ptr().as_raw(), x.as_device_ptr().as_raw(), 1);
    assert_eq!(x.as_host_vec().unwrap(), [22]);
    lab.module.get_global::<u32>(c"stop").unwrap_err();
    assert_explained(&["`stop`", "step"]);
}

#[test]
fn a_texture_reads_linear_memory() {
    let lab = Lab::new();
    let table = DeviceBuffer::from_slice(&[5_u32, 6, 7, 8]).unwrap();
    let mut texture = 0;
    // SAFETY: zeros are valid in both descriptions, but for the format, which is set first.
    unsafe {
        let mut resource = std::mem::MaybeUninit::<CUDA_RESOURCE_DESC>::zeroed().assume_init();
        resource.resType = cust_raw::CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.format = cust_raw::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32;
        resource.res.linear.devPtr = table.as_device_ptr().as_raw();
        resource.res.linear.numChannels = 1;
        resource.res.linear.sizeInBytes = 16;
        let (sampling, view) = (std::mem::zeroed(), std::ptr::null());
        check(cust_raw::cuTexObjectCreate(
            &mut texture,
            &resource,
            &sampling,
            view,
        ))
        .unwrap();
    }
    let out = DeviceBuffer::from_slice(&[0_u32]).unwrap();
    lab.launch("fetch", 1, &[texture, out.as_device_ptr().as_raw()]);
    // SAFETY: the texture is live.
    check(unsafe { cust_raw::cuTexObjectDestroy(texture) }).unwrap();
    assert_eq!(out.as_host_vec().unwrap(), [7]);
}

#[test]
fn a_rectangle_is_copied_by_rows() {
    let _lab = Lab::new();
    let (host, device) = (
        [1_u8, 2, 3, 4],
        DeviceBuffer::from_slice(&[0_u8; 8]).unwrap(),
    );
    let shape = CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
        srcHost: host.as_ptr().cast(),
        srcDevice: 0,
        srcArray: std::ptr::null_mut(),
        srcPitch: 2,
        dstXInBytes: 1,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: std::ptr::null_mut(),
        dstDevice: device.as_device_ptr().as_raw(),
        dstArray: std::ptr::null_mut(),
        dstPitch: 4,
        WidthInBytes: 2,
        Height: 2,
    };
    // SAFETY: both rectangles lie within their buffers.
    check(unsafe { cust_raw::cuMemcpy2D_v2(&shape) }).unwrap();
    assert_eq!(device.as_host_vec().unwrap(), [0, 1, 2, 0, 0, 3, 4, 0]);
}

#[test]
fn memory_has_the_stated_size() {
    let _lab = Lab::with(Settings {
        memory_bytes: 1 << 20,
        ..Settings::default()
    });
    let half = || DeviceBuffer::<u8>::zeroed(600 << 10);
    let first = half().unwrap();
    assert_eq!(half().unwrap_err(), CudaError::OutOfMemory);
    assert_explained(&["GPULAB_EMULATED_MEMORY"]);
    drop(first);
    half().unwrap();
    // SAFETY: no buffer comes of it.
    let vast = unsafe { LockedBuffer::<u8>::uninitialized(usize::MAX) };
    assert_eq!(vast.unwrap_err(), CudaError::OutOfMemory);

    let none = configure(Settings {
        gpus: 0,
        ..Settings::default()
    });
    assert!(matches!(none, Err(Error::BadSetting { .. })));
}

#[test]
fn a_peers_memory_needs_peer_access() {
    let lab = Lab::with(Settings {
        gpus: 2,
        ..Settings::default()
    });
    let mut near = DeviceBuffer::from_slice(&[0_u32; 8]).unwrap();
    let peer = Context::new(Device::get_device(1).unwrap()).unwrap();
    let far = DeviceBuffer::from_slice(&[4_u32; 8]).unwrap();
    CurrentContext::set_current(&lab.context).unwrap();
    near.copy_from(&far).unwrap();
    assert_eq!(take_activity().traffic.bytes_between_gpus, 32);

    let add = || {
        lab.add(
            far.as_device_ptr().as_raw(),
            near.as_device_ptr().as_raw(),
            8,
        )
    };
    // SAFETY: the peer's context is live.
    check(unsafe { cust_raw::cuCtxEnablePeerAccess(peer.as_raw(), 0) }).unwrap();
    add();
    assert_eq!(near.as_host_vec().unwrap(), [8; 8]);
    // SAFETY: as above.
    check(unsafe { cust_raw::cuCtxDisablePeerAccess(peer.as_raw()) }).unwrap();
    add();
    assert_eq!(lab.stream.synchronize(), Err(CudaError::IllegalAddress));
    assert_eq!(findings(), ["out-of-bounds"]);
}

#[test]
fn what_the_emulated_device_cannot_do_is_named() {
    let _lab = Lab::new();
    assert_eq!(
        cust::link::Linker::new().unwrap_err(),
        CudaError::NotSupported
    );
    assert_explained(&["cuLinkCreate", "real GPU"]);
    let ptx = ".version 7.4\n.target sm_75\n.address_size 64\n.entry k() {\nfrobnicate;\n}";
    assert_eq!(
        Module::from_ptx(ptx, &[]).unwrap_err(),
        CudaError::InvalidPtx
    );
    assert_explained(&["frobnicate", "5"]);
}
