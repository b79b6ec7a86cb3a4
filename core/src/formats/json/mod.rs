//! The two kinds of JSON that hold launches: rocprofv3's results and PyTorch's traces. Both are streamed.

pub(super) mod pytorch;
pub(super) mod rocprof;
pub(super) mod stream;

#[cfg(test)]
mod tests;
