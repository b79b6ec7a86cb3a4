//! A first look at what rocprofv3 captured. It only reads sessions; capture knows nothing of it.

pub mod speed_of_light;
pub mod timing;
