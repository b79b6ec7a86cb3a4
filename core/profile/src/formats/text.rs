//! Bytes to text: UTF-8, or whatever a byte-order mark announces.

use std::io::Read;

pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The source as UTF-8 without a byte-order mark. Invalid UTF-8 passes through unchanged.
pub fn reader<R: Read>(source: R) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}
