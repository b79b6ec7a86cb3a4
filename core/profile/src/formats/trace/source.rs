//! Bounded reading of the parts of a trace file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ruzstd::decoding::StreamingDecoder;

use super::limits;

/// A run of bytes in the file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    pub offset: u64,
    pub stored: u64,
    pub packing: Packing,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Packing {
    Plain,
    Zstd { unpacked: u64 },
    Unknown,
}

impl Span {
    pub(super) fn plain(offset: u64, stored: u64) -> Self {
        Self { offset, stored, packing: Packing::Plain }
    }

    pub(super) fn is_within(self, file_size: u64) -> bool {
        self.stored == 0 || self.offset.checked_add(self.stored).is_some_and(|end| end <= file_size)
    }

    /// The size once unpacked.
    pub(super) fn len(self) -> u64 {
        match self.packing {
            Packing::Zstd { unpacked } => unpacked,
            Packing::Plain | Packing::Unknown => self.stored,
        }
    }
}

pub(super) struct Source {
    pub path: PathBuf,
    file: File,
    pub size: u64,
    /// What [`Self::load`] may still read.
    allowance: u64,
}

impl Source {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer, and a device may never end.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let size = metadata.len();
        let allowance = size.saturating_add(limits::EXPANSION_BYTES);
        Ok(Self { path: path.to_owned(), file: File::open(path)?, size, allowance })
    }

    /// Up to `length` bytes; fewer where the file ends.
    pub(super) fn bytes_at(&mut self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(self.size) as usize);
        self.reader(Span::plain(offset, length))?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn reader(&mut self, span: Span) -> io::Result<Box<dyn Read + '_>> {
        self.file.seek(SeekFrom::Start(span.offset.min(self.size)))?;
        let stored = (&self.file).take(span.stored);
        match span.packing {
            Packing::Plain => Ok(Box::new(stored)),
            Packing::Zstd { unpacked } => {
                let stored = BufReader::new(stored);
                StreamingDecoder::new_with_max_window_size(stored, limits::METADATA_BYTES)
                    .map(|decoder| Box::new(decoder.take(unpacked)) as Box<dyn Read>)
                    .map_err(io::Error::other)
            }
            Packing::Unknown => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Takes a span's cost out of the allowance, or tells that too little is left.
    pub(super) fn afford(&mut self, span: Span) -> bool {
        let cost = match span.packing {
            // The decoder fills its window before it gives a byte, whatever the index promises.
            Packing::Zstd { unpacked } => unpacked.max(span.stored).max(64 * 1024),
            Packing::Plain | Packing::Unknown => span.stored,
        };
        let left = self.allowance.checked_sub(cost);
        self.allowance = left.unwrap_or(self.allowance);
        left.is_some()
    }

    /// The whole span, unless it is over the limit or does not unpack.
    pub(super) fn load(&mut self, span: Span, limit: u64) -> Option<Vec<u8>> {
        if span.len() > limit || !self.afford(span) {
            return None;
        }
        let mut bytes = Vec::with_capacity(span.len().min(span.stored) as usize);
        self.reader(span).ok()?.read_to_end(&mut bytes).ok()?;
        (bytes.len() as u64 == span.len()).then_some(bytes)
    }
}

/// Little-endian fields at byte offsets, each absent when it lies past the end.
pub(super) trait Fields {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]>;

    /// A field of `length` bytes that is padded with zeros, but need not end in one.
    fn text_at(&self, offset: usize, length: usize) -> Option<String>;

    fn u32_at(&self, offset: usize) -> Option<u32> {
        self.array_at(offset).map(u32::from_le_bytes)
    }

    fn u64_at(&self, offset: usize) -> Option<u64> {
        self.array_at(offset).map(u64::from_le_bytes)
    }
}

impl Fields for [u8] {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.get(offset..)?.first_chunk().copied()
    }

    fn text_at(&self, offset: usize, length: usize) -> Option<String> {
        let field = self.get(offset..)?.iter().take(length).take_while(|&&byte| byte != 0);
        let text = String::from_utf8_lossy(&Vec::from_iter(field.copied())).into_owned();
        Some(text.replace(char::is_control, " ").trim().to_owned()).filter(|text| !text.is_empty())
    }
}
