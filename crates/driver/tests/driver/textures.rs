//! Arrays, textures and surfaces: a card's recorded answers, cust's arrays, and the order of copies.

#[path = "../../card/answers.rs"]
mod answers;
#[path = "../../card/bench.rs"]
mod bench;
#[path = "../../card/calls.rs"]
mod calls;
#[path = "../../card/cases.rs"]
mod cases;
#[path = "../../card/inputs.rs"]
mod inputs;
#[path = "../../card/recording.rs"]
mod recording;
#[path = "../../card/statuses.rs"]
mod statuses;

use cust::error::CudaError;
use cust::memory::LockedBuffer;
use cust::memory::array::{ArrayFormat, ArrayObject};
use cust::prelude::*;
use cust_raw::{CUstream, cuMemcpy3DAsync_v2, cuMemsetD2D8Async};
use driver::check;
use driver::emulated::take_activity;

use crate::digest;
use crate::lab::{Lab, assert_explained, findings, stream};
use calls::{End, Resource, Sampling, Shape, U8, Volume};

/// Thread `x` of block `y` adds 1 to a texel, from a texture into a surface.
const BRIGHTEN: &str = ".version 7.0 .target sm_75 .address_size 64
    .visible .entry brighten(.param .u64 from, .param .u64 to) {
        .reg .b64 from_, to_; .reg .b32 x, y, r<4>; .reg .f32 u, v;
        ld.param.u64 from_, [from]; ld.param.u64 to_, [to];
        mov.u32 x, %tid.x; mov.u32 y, %ctaid.x;
        cvt.rn.f32.u32 u, x; cvt.rn.f32.u32 v, y;
        tex.2d.v4.u32.f32 {r0, r1, r2, r3}, [from_, {u, v}];
        add.u32 r0, r0, 1; shl.b32 x, x, 2;
        sust.b.2d.b32.trap [to_, {x, y}], {r0};
    }";

/// A texture and a surface over an array. cust keeps its own types for those private, and the array's handle too.
fn objects(array: &ArrayObject) -> [u64; 2] {
    let (mut texture, mut surface, how) = (0, 0, Sampling::default());
    // SAFETY: the handle is the array's one field, and each call only writes its own.
    unsafe {
        let resource = Resource::of(0, std::mem::transmute_copy(array));
        assert_eq!(
            calls::cuTexObjectCreate(&mut texture, &resource, &how, None),
            0
        );
        assert_eq!(calls::cuSurfObjectCreate(&mut surface, &resource), 0);
    }
    [texture, surface]
}

/// Runs `width` threads on each row of 5 x 3 numbers, and returns the array that they wrote.
fn brighten(lab: &Lab, width: u32) -> Result<ArrayObject, CudaError> {
    let [mut from, to] =
        [(); 2].map(|()| ArrayObject::new_2d([5, 3], ArrayFormat::U32, 1).unwrap());
    from.copy_from(&Vec::from_iter(0..15_u32))?;
    let ([texture, _], [_, surface]) = (objects(&from), objects(&to));
    let (module, stream) = (Module::from_ptx(BRIGHTEN, &[])?, &lab.stream);
    // SAFETY: the kernel takes these two handles.
    unsafe { launch!(module.brighten<<<3, width, 0, stream>>>(texture, surface))? };
    stream.synchronize().map(|()| to)
}

fn replay() {
    let lines = recording::read(concat!(
        include_str!("h200-textures.tsv"),
        include_str!("h100-textures.tsv")
    ))
    .unwrap();
    assert_eq!(
        lines.iter().filter(|line| line.case.is_none()).count(),
        statuses::all().len()
    );
    let answers = answers::of_device(&lines);
    let wrong =
        (lines.iter().zip(&answers)).filter(|(line, answer)| !answers::agrees(line, answer));
    assert_eq!(Vec::from_iter(wrong.map(|(line, _)| line.name)), [""; 0]);
}

#[test]
fn every_recorded_case_agrees_with_a_card() {
    let _lab = Lab::new();
    replay();
    take_activity().assert_no_findings();
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_gives_the_recorded_answers() {
    driver::select(Some(driver::Choice::Gpu)).unwrap();
    let _lab = Lab::as_environment_says();
    replay();
}

/// No card has answered these, so this holds only the recorder's own path together.
#[test]
fn fresh_cases_run_cleanly_and_survive_being_written() {
    let _lab = Lab::new();
    let mut bench = bench::Bench::new().unwrap();
    for (name, case) in cases::all(1).into_iter().step_by(3) {
        let text = format!("{name}\t{}\t", recording::write(&case));
        let read = recording::read(&text).unwrap().remove(0).case.unwrap();
        assert_eq!(
            bench.run(&read).unwrap(),
            bench.run(&case).unwrap(),
            "{name}"
        );
    }
    take_activity().assert_no_findings();
}

fn use_custs_arrays(lab: &Lab) {
    let array = brighten(lab, 5).unwrap();
    assert_eq!(array.descriptor().unwrap().dims(), [5, 3, 0]);
    assert_eq!(array.as_host_vec::<u32>().unwrap(), Vec::from_iter(1..16));
    ArrayObject::drop(array).unwrap();

    let mut row = ArrayObject::new_1d(3, ArrayFormat::I16, 2).unwrap();
    row.copy_from(&[1_i16, -2, 3, -4, 5, -6]).unwrap();
    assert_eq!(row.as_host_vec::<i16>().unwrap(), [1, -2, 3, -4, 5, -6]);
    // In a debug build, cust holds each of these against the device's limits.
    ArrayObject::new([2, 3, 4], ArrayFormat::U8, 4).unwrap();
    ArrayObject::new_layered([2, 3], 4, ArrayFormat::U8, 1).unwrap();
    ArrayObject::new_layered_1d(2, 4, ArrayFormat::U8, 1).unwrap();
    ArrayObject::new_cubemap(2, ArrayFormat::U8, 1).unwrap();
    ArrayObject::new_layered_cubemap(2, 3, ArrayFormat::U8, 1).unwrap();
}

#[test]
fn custs_arrays_work() {
    use_custs_arrays(&Lab::new());
    let activity = take_activity();
    activity.assert_no_findings();
    let traffic = activity.traffic;
    assert_eq!(
        (traffic.bytes_to_device, traffic.transfers_to_device),
        (72, 2)
    );
    assert_eq!((traffic.bytes_to_host, traffic.transfers_to_host), (72, 2));
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_takes_custs_arrays() {
    driver::select(Some(driver::Choice::Gpu)).unwrap();
    use_custs_arrays(&Lab::as_environment_says());
}

#[test]
fn a_texel_that_no_thread_wrote_is_found_in_the_download() {
    let lab = Lab::new();
    brighten(&lab, 4).unwrap().as_host_vec::<u32>().unwrap();
    assert_eq!(findings(), ["uninitialized"]);
}

/// An H200 gives this code for a load outside one.
#[test]
fn a_write_outside_a_surface_fails_the_launch() {
    let lab = Lab::new();
    assert_eq!(brighten(&lab, 6).err(), Some(CudaError::IllegalAddress));
    assert_explained(&["texel (5, 0) is outside a 2-D array of 5 x 3"]);
}

#[test]
fn an_array_takes_memory_until_it_or_its_context_ends() {
    let _lab = Lab::new();
    let free = || cust::memory::mem_get_info().unwrap().0;
    let (before, make) = (free(), || {
        ArrayObject::new_2d([64, 64], ArrayFormat::U8, 4).unwrap()
    });
    let array = make();
    assert_eq!(before - free(), 64 * 64 * 4);
    drop(array);
    assert_eq!(free(), before);

    let (flags, device) = (
        cust::context::legacy::ContextFlags::empty(),
        Device::get_device(0).unwrap(),
    );
    let context = cust::context::legacy::Context::create_and_push(flags, device).unwrap();
    let array = make();
    let [texture, _] = objects(&array);
    drop(context);
    assert_eq!(free(), before);
    assert_eq!(array.descriptor().unwrap_err(), CudaError::InvalidHandle);
    // SAFETY: it only writes the description.
    let status = unsafe { calls::cuTexObjectGetTextureDesc(&mut Sampling::default(), texture) };
    assert_eq!(status, CudaError::InvalidValue as u32);
}

fn copy(from: End, to: End, size: [usize; 3], stream: CUstream) {
    let volume = Volume(from, to, size);
    // SAFETY: it has the layout of `CUDA_MEMCPY3D`, and each test keeps its ends until it has waited.
    check(unsafe { cuMemcpy3DAsync_v2((&raw const volume).cast(), stream) }).unwrap();
}

#[test]
fn a_part_of_a_volume_is_copied_between_each_kind_of_memory() {
    let lab = Lab::new();
    let (mut array, shape) = (
        0,
        Shape {
            size: [5, 4, 3],
            format: U8.1,
            channels: 1,
            flags: 0,
        },
    );
    // SAFETY: it only writes the handle.
    assert_eq!(unsafe { calls::cuArray3DCreate_v2(&mut array, &shape) }, 0);
    let (numbers, device) = (
        Vec::from_iter(0..60_u8),
        DeviceBuffer::from_slice(&[0_u8; 64]).unwrap(),
    );
    let (mut pinned, mut plain) = (LockedBuffer::new(&0_u8, 8).unwrap(), [0_u8; 12]);
    let (middle, on) = (
        End::device(device.as_device_ptr().as_raw(), 0).apart(8, 4),
        lab.stream.as_inner(),
    );

    copy(
        End::host(numbers.as_ptr()),
        End::array(array),
        [5, 4, 3],
        on,
    );
    copy(
        End::array(array).at([1, 2, 1]),
        middle.at([3, 1, 0]),
        [2; 3],
        on,
    );
    copy(
        middle.at([3, 1, 0]),
        End::host(pinned.as_mut_ptr()),
        [2; 3],
        on,
    );
    lab.synchronize();
    assert_eq!(*pinned, [31, 32, 36, 37, 51, 52, 56, 57]);
    let corner = End::host(numbers.as_ptr()).apart(5, 4);
    copy(
        corner,
        End::host(plain.as_mut_ptr()).apart(3, 2),
        [2; 3],
        on,
    );
    assert_eq!(plain, [0, 1, 0, 5, 6, 0, 20, 21, 0, 25, 26, 0]);
    take_activity().assert_no_findings();
}

#[test]
fn streams_race_only_where_their_rows_meet() {
    let lab = Lab::new();
    let (buffer, other) = (DeviceBuffer::from_slice(&[0_u8; 24]).unwrap(), stream());
    let fill = |column: u64, value: u8, stream: &Stream| {
        let start = buffer.as_device_ptr().as_raw() + column;
        // SAFETY: the rows lie within the buffer.
        check(unsafe { cuMemsetD2D8Async(start, 8, value, 3, 3, stream.as_inner()) }).unwrap();
    };
    fill(0, 1, &lab.stream);
    fill(3, 2, &other);
    assert_eq!(
        buffer.as_host_vec().unwrap(),
        [1, 1, 1, 2, 2, 2, 0, 0].repeat(3)
    );
    assert_eq!(findings(), [""; 0]);
    fill(0, 1, &lab.stream);
    fill(2, 2, &other);
    buffer.as_host_vec().unwrap();
    assert_eq!(findings(), ["race"]);
}
