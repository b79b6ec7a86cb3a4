//! Bounds on what is read from one trace. Past one, the facts that depend on it are unknown.

const MIB: u64 = 1024 * 1024;

/// A container with more chunks is refused.
pub(crate) const CHUNKS: u64 = 1 << 20;

/// One token stream for each shader engine.
pub(crate) const STREAMS: usize = 256;

/// Dispatches in one stream.
pub(crate) const DISPATCHES: usize = 65_536;

/// Dispatches in all streams together, when their figures are read.
pub(crate) const ENGINE_DISPATCHES: usize = 8 * DISPATCHES;

/// Kernels in all code objects.
pub(crate) const KERNELS: usize = 200_000;

/// The loaded kernels' names, and again the dispatched kernels' names.
pub(crate) const NAME_BYTES: usize = 32 * MIB as usize;

/// One code object, which is held in memory while it is read.
pub(crate) const CODE_OBJECT_BYTES: u64 = 512 * MIB;

/// Any other chunk that is held in memory, a code object's metadata, and a zstd window.
pub(crate) const METADATA_BYTES: u64 = 32 * MIB;

/// How much more than the file's size may be read, through compressed or overlapping chunks.
pub(crate) const EXPANSION_BYTES: u64 = 256 * MIB;

/// Comparisons made to name the dispatches by their addresses.
pub(crate) const NAMING_STEPS: u64 = 20_000_000;

/// How much of the token streams is decoded. Decoding is about three times slower than hashing,
/// which runs beside it, so this much adds nothing to the wait for a large file.
pub(crate) fn scan_bytes(file_size: u64) -> u64 {
    (file_size / 3).max(256 * MIB)
}
