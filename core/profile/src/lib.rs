//! Reads what AMD's GPU profilers write, and works out figures and findings. It starts no process.
//!
//! ```
//! use rgp_capture_model::id;
//! use rgp_capture_profile::analysis::{Selection, measure};
//! use rgp_capture_profile::formats::rows::read_folder;
//!
//! let folder = tempfile::tempdir()?;
//! let trace = "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,gemm,100,350\n";
//! std::fs::write(folder.path().join("run_kernel_trace.csv"), trace)?;
//! let gemm = measure(&read_folder(folder.path())?, &Selection::default()).unwrap();
//! assert_eq!(gemm.figures.value(id::TIME_NS), Some(250.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(unreachable_pub)]

pub mod analysis;
pub mod counters;
pub mod formats;
