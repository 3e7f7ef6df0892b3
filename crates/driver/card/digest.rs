//! What a fixture keeps of an answer that has to be exact.

/// FNV-1a, a word at a time.
pub fn digest(words: &[u32]) -> u64 {
    let mix = |hash: u64, &word: &u32| (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3);
    words.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}
