//! Finds the few bytes that give CSV and JSON their structure, 64 bytes at a time.

/// The positions in a text of any of five bytes, in order. Repeat a byte to look for fewer.
#[derive(Clone)]
pub(super) struct Marks<'a> {
    bytes: &'a [u8],
    wanted: [u8; 5],
    /// Where the next block starts.
    next_block: usize,
    /// One bit for each mark left in the block before it.
    found: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(text: &'a str, wanted: [u8; 5]) -> Self {
        Self { bytes: text.as_bytes(), wanted, next_block: 0, found: 0 }
    }

    /// The next mark's position and byte.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<(usize, u8)> {
        while self.found == 0 {
            self.found = search_start(self.bytes.get(self.next_block..)?, self.wanted);
            self.next_block += 64;
        }
        let position = self.next_block - 64 + self.found.trailing_zeros() as usize;
        Some((position, *self.bytes.get(position)?))
    }

    /// Moves past the mark that [`Self::peek`] gave.
    #[inline]
    pub(super) fn skip_one(&mut self) {
        self.found &= self.found.wrapping_sub(1);
    }
}

impl Iterator for Marks<'_> {
    type Item = (usize, u8);

    #[inline]
    fn next(&mut self) -> Option<(usize, u8)> {
        self.peek().inspect(|_| self.skip_one())
    }
}

/// One bit for each wanted byte among the first 64.
fn search_start(bytes: &[u8], wanted: [u8; 5]) -> u64 {
    if let Some(block) = bytes.first_chunk() {
        return search(block, wanted);
    }
    // No UTF-8 text holds 0xFF, so the padding is never wanted.
    let mut block = [0xFF; 64];
    block.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
    search(&block, wanted)
}

/// Written without branches, so that the compiler turns the comparisons into vector instructions.
fn search(block: &[u8; 64], [a, b, c, d, e]: [u8; 5]) -> u64 {
    /// Multiplying by this gathers the low bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0u8; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte == e));
    }
    let words = flags.as_chunks::<8>().0.iter().enumerate();
    words.fold(0, |found, (index, word)| {
        found | (u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56) << (8 * index)
    })
}
