//! Turns any error into diagnostics, so that each client can offer the remedies in its own way.

use rgp_capture_core::export::ExchangeError;
use rgp_capture_core::handoff::HandoffError;
use rgp_capture_core::runner::RunError;
use rgp_capture_core::store::StoreError;
use rgp_capture_core::store::history::HistoryError;
use rgp_capture_model::{Code, Diagnostic};

pub fn diagnose(error: &anyhow::Error) -> Vec<Diagnostic> {
    if let Some(error) = error.downcast_ref::<RunError>() {
        return error.diagnostics();
    }
    if let Some(HandoffError::Suite(problem)) = error.downcast_ref() {
        return vec![problem.clone()];
    }
    let of_history = |error: &HistoryError| if let HistoryError::Store(error) = error { error.remedy() } else { None };
    let remedy = (error.downcast_ref().and_then(StoreError::remedy))
        .or_else(|| error.downcast_ref().and_then(ExchangeError::remedy))
        .or_else(|| error.downcast_ref().and_then(HandoffError::remedy))
        .or_else(|| error.downcast_ref().and_then(of_history));
    let code = if error.is::<StoreError>() { Code::File } else { Code::Run };
    let described =
        || Diagnostic { remedies: Vec::from_iter(remedy), ..Diagnostic::new(code, format!("{error:#}"), "") };
    vec![error.downcast_ref().cloned().unwrap_or_else(described)]
}
