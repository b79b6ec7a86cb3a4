//! SHA-256 in lower-case hexadecimal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn of_reader(reader: impl Read) -> io::Result<String> {
    let (mut reader, mut hash) = (BufReader::with_capacity(1 << 17, reader), Sha256::new());
    loop {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            return Ok(hex::encode(hash.finalize()));
        }
        hash.update(block);
        let length = block.len();
        reader.consume(length);
    }
}

pub fn of_file(path: &Path) -> io::Result<String> {
    of_reader(File::open(path)?)
}
