//! What is kept on disk: plans, settings and session folders.

pub mod archive;
pub mod files;
pub mod history;
pub mod home;
pub mod lock;
pub mod plan_file;
pub mod record;
pub mod session;
pub mod settings;

pub use files::StoreError;
