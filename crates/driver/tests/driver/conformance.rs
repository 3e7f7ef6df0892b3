//! Calls at the edges, with the answers that a card gives. The emulated device must give the same.
//!
//! No case uses managed memory.

use std::ptr::null_mut;

use cust::error::CudaError::{self, *};
use cust::memory::LockedBuffer;
use cust::prelude::*;
use cust_raw::CUpointer_attribute::*;
use cust_raw::*;
use driver::check;

use crate::child;
use crate::lab::{Lab, address};

/// Each of the last three leaves the context unusable, so each case has a process of its own.
const CASES: [&str; 4] = ["calls", "trap", "out-of-bounds", "misaligned"];

#[test]
fn the_emulated_device_answers_as_a_card_does() {
    run_cases("emulated");
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_gives_the_recorded_answers() {
    run_cases("gpu");
}

fn run_cases(device: &str) {
    let Some(case) = child::case() else {
        let outputs = CASES.map(|case| {
            let mut command = child::command(case);
            command.envs([("GPULAB_DEVICE", device), ("GPULAB_MANAGED", "off")]);
            let output = command.output().unwrap();
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            output
        });
        return outputs.iter().for_each(|one| drop(child::passed(one)));
    };
    let lab = Lab::as_environment_says();
    let buffer = DeviceBuffer::from_slice(&[0_u32; 256]).unwrap();
    let start = buffer.as_device_ptr().as_raw();
    match case.as_str() {
        "trap" => fails(&lab, "fail", &[], LaunchFailed),
        "out-of-bounds" => fails(&lab, "store", &[start + (1 << 40), 0], IllegalAddress),
        "misaligned" => fails(&lab, "store", &[start + 1, 0], MisalignedAddress),
        // SAFETY: each pointer is to a live local or buffer, or is one that the call must refuse.
        _ => unsafe { calls(&lab, start) },
    }
}

fn fails(lab: &Lab, kernel: &str, arguments: &[u64], error: CudaError) {
    lab.launch(kernel, 1, arguments);
    assert_eq!(lab.stream.synchronize(), Err(error));
    assert_eq!(DeviceBuffer::from_slice(&[1]).unwrap_err(), error);
}

#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn calls(lab: &Lab, device: u64) {
    let mut wrong = Vec::new();
    macro_rules! expect {
        ($($call:expr => $answer:expr;)*) => {$(
            let answer = $call;
            if answer != $answer {
                wrong.push(format!("{} gave {answer:?}", stringify!($call)));
            }
        )*};
    }
    let pinned = LockedBuffer::new(&0_u8, 4096).unwrap();
    let mut pageable = vec![0_u8; 1 << 20];
    let (pinned, plain) = (address(&pinned), pageable.as_mut_ptr().cast());
    let attribute = |which, at| {
        let mut value = 0_u64;
        check(cuPointerGetAttribute((&raw mut value).cast(), which, at)).map(|()| value)
    };
    let launch = |shape| lab.launch_on(&lab.stream, "conflict", shape, &[]);
    let kernel = lab.module.get_function("conflict").unwrap();
    let dynamic = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    let unrecorded = Event::new(EventFlags::DEFAULT).unwrap();
    let (mut wide, mut pointer) = (0_u64, null_mut());

    expect! {
        Device::get_device(99).map(drop) => Err(InvalidDevice);
        check(cuMemAlloc_v2(&mut wide, 0)) => Err(InvalidValue);
        check(cuMemAlloc_v2(&mut wide, 1 << 45)) => Err(OutOfMemory);
        check(cuMemAllocHost_v2(&mut pointer, 0)) => Ok(());
        check(cuMemFree_v2(0)) => Ok(());
        check(cuMemFree_v2(device + 4)) => Err(InvalidValue);
        check(cuMemFreeHost(plain)) => Err(InvalidValue);
        check(cuMemsetD8_v2(0, 0, 0)) => Ok(());
        check(cuMemsetD32_v2(device + 1, 0, 1)) => Err(InvalidValue);
        check(cuMemsetD8_v2(device, 0, 1025)) => Err(InvalidValue);
        check(cuMemcpyHtoD_v2(0, plain, 0)) => Ok(());
        check(cuMemcpyHtoD_v2(0, plain, 4)) => Err(InvalidValue);
        check(cuMemcpyHtoD_v2(device, plain, 1025)) => Err(InvalidValue);
        check(cuMemcpy(plain as u64, pinned, 4096)) => Ok(());
        check(cuMemcpy(plain as u64, plain as u64 + 8, 8)) => Ok(());

        attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device) => Ok(2);
        attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pinned) => Ok(1);
        attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, plain as u64) => Err(InvalidValue);
        attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, device) => Ok(0);
        attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, device) => Err(InvalidValue);
        attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pinned + 8) => Ok(pinned + 8);
        attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 8) => Ok(device);
        attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, device + 8) => Ok(1024);
        check(cuMemGetAddressRange_v2(&mut wide, null_mut(), plain as u64)) => Err(NotFound);

        check(cuMemHostGetDevicePointer_v2(&mut wide, plain, 0)) => Err(InvalidValue);
        check(cuMemHostUnregister(plain)) => Err(HostMemoryNotRegistered);
        check(cuMemHostRegister_v2(pinned as _, 4096, 0)) => Err(InvalidValue);
        check(cuMemHostRegister_v2(plain, 1 << 20, 0)) => Ok(());
        check(cuMemHostRegister_v2(plain, 1 << 20, 0)) => Err(HostMemoryAlreadyRegistered);
        check(cuMemHostUnregister(plain)) => Ok(());

        lab.module.get_function("absent").map(drop) => Err(NotFound);
        lab.module.get_global::<u32>(c"absent").map(drop) => Err(NotFound);
        Module::from_ptx(".version 7.4\n.target sm_75\nnonsense", &[]).map(drop) => Err(InvalidPtx);
        Module::from_file("/no/such.ptx").map(drop) => Err(FileNotFound);
        launch((0, 32, 0)) => Err(InvalidValue);
        launch((1, 1025, 0)) => Err(InvalidValue);
        launch((1, 32, 44 << 10)) => Ok(());
        launch((1, 32, 49 << 10)) => Err(InvalidValue);
        check(cuFuncSetAttribute(kernel.to_raw(), dynamic, 1 << 20)) => Err(InvalidValue);
        check(cuFuncSetAttribute(kernel.to_raw(), dynamic, 49 << 10)) => Ok(());
        launch((1, 32, 49 << 10)) => Ok(());
        kernel.max_active_blocks_per_multiprocessor(2048.into(), 0) => Ok(0);
        kernel.max_active_blocks_per_multiprocessor(32.into(), 50 << 10) => Ok(0);

        unrecorded.synchronize() => Ok(());
        unrecorded.elapsed(&unrecorded).map(drop) => Err(InvalidHandle);
        check(cuCtxEnablePeerAccess(lab.context.as_raw(), 0)) => Err(PeerAccessUnsupported);
        lab.stream.synchronize() => Ok(());
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
