//! A fixed-size, little-endian structure, filled in by offset as format tables give them.

pub struct Record(pub Vec<u8>);

impl Record {
    pub fn new(size: usize) -> Self {
        Self(vec![0; size])
    }

    pub fn bytes(mut self, offset: usize, value: &[u8]) -> Self {
        self.0[offset..offset + value.len()].copy_from_slice(value);
        self
    }

    pub fn u16(self, offset: usize, value: u16) -> Self {
        self.bytes(offset, &value.to_le_bytes())
    }

    pub fn u32(self, offset: usize, value: u32) -> Self {
        self.bytes(offset, &value.to_le_bytes())
    }

    pub fn u64(self, offset: usize, value: u64) -> Self {
        self.bytes(offset, &value.to_le_bytes())
    }

    /// A C string in a field of `size` bytes.
    pub fn text(self, offset: usize, size: usize, value: &str) -> Self {
        self.bytes(offset, &value.as_bytes()[..value.floor_char_boundary(size - 1)])
    }

    /// Appends little-endian words.
    pub fn words(self, words: &[u32]) -> Self {
        words.iter().fold(self, |record, word| record.followed_by(&word.to_le_bytes()))
    }

    pub fn followed_by(mut self, tail: &[u8]) -> Self {
        self.0.extend_from_slice(tail);
        self
    }
}

pub fn pad(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}
