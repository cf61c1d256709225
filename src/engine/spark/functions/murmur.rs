//! The 32-bit MurmurHash3 of Spark's `hash`.

/// Unlike the standard, Spark mixes each trailing byte in as a signed word of its own.
pub fn bytes(seed: u32, bytes: &[u8]) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    let mixed =
        words.chain(tail.iter().map(|byte| *byte as i8 as u32)).fold(seed, |state, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (state ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    let state = mixed ^ bytes.len() as u32;
    let state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
    state ^ state >> 16
}
