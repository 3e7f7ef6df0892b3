//! Iterator chains whose rounds are not all alike.

use cuda_std::{kernel, thread};

/// One phase of a filter that halves the sample rate: every other tap.
#[kernel]
pub unsafe fn polyphase(signal: &[f32], taps: &[f32], out: *mut f32) {
    let i = thread::index_1d() as usize;
    if i + taps.len() <= signal.len() {
        let pairs = signal[i..].iter().zip(taps).step_by(2);
        *out.add(i) = pairs.map(|(x, tap)| x * tap).sum();
    }
}

/// A fading sum over a ring buffer of `span` values, from its `oldest` round to its newest.
#[kernel]
pub unsafe fn ring_sum(values: &[f32], out: *mut f32, span: u32, oldest: u32) {
    let (i, span) = (thread::index_1d() as usize, span as usize);
    if i + span <= values.len() {
        let (newer, older) = values[i..i + span].split_at(oldest as usize);
        let mut sum = 0.0;
        for x in older.iter().chain(newer) {
            sum = sum * 0.9 + x;
        }
        *out.add(i) = sum;
    }
}

/// The distances between all pairs of the next `span` values, summed.
#[kernel]
pub unsafe fn all_pairs(values: &[f32], out: *mut f32, span: u32) {
    let (i, span) = (thread::index_1d() as usize, span as usize);
    if i + span <= values.len() {
        let mut sum = 0.0;
        for first in 0..span {
            for second in first + 1..span {
                sum += (values[i + first] - values[i + second]).abs();
            }
        }
        *out.add(i) = sum;
    }
}

/// How often `word` starts in the next `span` bytes.
#[kernel]
pub unsafe fn word_count(text: &[u8], word: &[u8], out: *mut u32, span: u32) {
    let (i, span) = (thread::index_1d() as usize, span as usize);
    if i + span + word.len() <= text.len() {
        let starts_at = |&at: &usize| word.iter().enumerate().all(|(k, &c)| text[at + k] == c);
        *out.add(i) = (i..i + span).filter(starts_at).count() as u32;
    }
}
