//! What is kept on disk: plans, settings and session folders.

pub mod archive;
pub(crate) mod artifacts;
pub mod files;
pub mod fingerprint;
pub mod history;
pub mod home;
pub mod inputs;
mod launchers;
pub mod lock;
pub mod plan_file;
pub mod record;
mod ron_edit;
pub(crate) mod runnable;
pub mod session;
pub mod settings;
pub mod sources;
pub mod staging;
pub mod stop;
pub mod stored;

pub use files::StoreError;
