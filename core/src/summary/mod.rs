//! A first look at what rocprofv3 captured. It only reads sessions; capture knows nothing of it.

mod hand_off;
mod session;
pub mod speed_of_light;
pub mod timing;
mod variant;

pub use hand_off::HandOff;
pub use session::{KernelChoice, SessionData, Summary, SummaryError, VariantSummary};
