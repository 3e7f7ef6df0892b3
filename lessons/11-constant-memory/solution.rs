#![no_std]

use cuda_std::{address_space, kernel, thread};

const TAPS: usize = 16;

#[address_space(constant)]
#[no_mangle]
pub static mut WEIGHTS: [i32; TAPS] = [0; TAPS];

/// `out[i]` is the weighted sum of the 16 samples from `signal[i]` on.
#[kernel]
pub unsafe fn filter(signal: &[i32], out: *mut i32) {
    let i = thread::index_1d() as usize;
    if i + TAPS <= signal.len() {
        let mut sum = 0;
        for step in 0..TAPS {
            let tap = step;
            sum += WEIGHTS[tap] * signal[i + tap];
        }
        *out.add(i) = sum;
    }
}
