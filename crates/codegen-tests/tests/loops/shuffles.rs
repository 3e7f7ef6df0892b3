//! A loop with a shuffle in it is unrolled, so lanes with different counts meet in different copies.

use codegen_tests::{kernel_body, project};
use emulator::Launch;

use crate::Device;

const SOURCE: &str = "#[cuda_std::kernel] pub unsafe fn k(rounds: u64, out: *mut u32) {
    let lane = cuda_std::thread::thread_idx_x();
    let mut sum = lane;
    for round in 0..rounds + u64::from(lane / 16) * 2 {
        let other = cuda_std::warp::warp_shuffle_xor(!0, sum, if round < rounds { 16 } else { 1 }, 32).0;
        sum = sum * 3 + other;
    }
    *out.add(lane as usize) = sum;
}";

#[test]
fn lanes_in_different_copies_of_a_shuffle_still_meet() {
    let ptx = project!("shuffles", SOURCE).with_todays_cuda_std().ptx(&[]);
    assert!(
        kernel_body(&ptx, "k").matches("shfl.sync").count() > 8,
        "{ptx}"
    );
    let Device(mut memory, module) = Device::load(&ptx);
    let out = memory.allocate(0, 4 * 32).unwrap();
    for rounds in [3, 7, 8, 15] {
        let mut right: [u32; 32] = std::array::from_fn(|lane| lane as u32);
        for round in 0..rounds + 2 {
            let (before, first, bits) = if round < rounds {
                (right, 0, 16)
            } else {
                (right, 16, 1)
            };
            for lane in first..32 {
                right[lane] = before[lane]
                    .wrapping_mul(3)
                    .wrapping_add(before[lane ^ bits]);
            }
        }
        let launch = Launch::new(
            "k",
            [1; 3],
            [32, 1, 1],
            bytemuck::cast_slice(&[rounds, out]).to_vec(),
        );
        assert_eq!(module.launch(&mut memory, &launch).unwrap().findings, []);
        let mut found = [0_u32; 32];
        memory
            .read(out, bytemuck::cast_slice_mut(&mut found))
            .unwrap();
        assert_eq!(found, right, "{rounds} rounds");
    }
}
