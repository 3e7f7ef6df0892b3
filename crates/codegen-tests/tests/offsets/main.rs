//! Neighbouring elements of shared memory are reached from one pointer, and others are not.

use std::collections::HashSet;

use codegen_tests::{kernel_body, project};
use cust::prelude::*;
use driver as _;

mod kernels;

#[test]
fn shared_addresses_are_merged_only_where_they_are_neighbours() {
    let source = format!("\n{}", include_str!("kernels.rs"));
    let ptx = project!("offsets", source).with_todays_cuda_std().ptx(&[]);
    let body = kernel_body(&ptx, "outer_product");
    let loads = body.lines().filter(|line| line.contains("ld.shared"));
    let pointers: HashSet<_> = loads
        .map(|line| line.split(['[', '+', ']']).nth(1).unwrap())
        .collect();
    assert_eq!(pointers.len(), 2, "{body}");

    let _context = cust::quick_init().unwrap();
    let module = Module::from_ptx(&ptx, &[]).unwrap();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let out = DeviceBuffer::from_slice(&[[0u32; 7]; 256]).unwrap();
    // SAFETY: each thread has an element of `out`.
    unsafe { launch!(module.indices<<<1, 256, 0, stream>>>(out.as_device_ptr())) }.unwrap();
    let table = std::array::from_fn(|i| (i * i) as u32);
    for (x, found) in (0..).zip(out.as_host_vec().unwrap()) {
        assert_eq!(found, kernels::sums(&table, x), "for {x}");
    }
}
