//! The two kinds of JSON that hold launches: rocprofv3's results and PyTorch's traces. Both are streamed.

pub(super) mod pytorch;
mod pytorch_host;
mod pytorch_sizes;
pub(super) mod rocprof;
mod rocprof_host;
pub(super) mod stream;

#[cfg(test)]
mod tests;
