//! What a bug report needs, as text. Secrets are masked, and the target's own output is left out.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use rgp_capture_core::process::LogReader;
use rgp_capture_core::store::{StoredAttempt, file_in, to_ron};
use rgp_capture_model::Manifest;

use super::Window;
use crate::window::theme::Tone;

const LOG_LINES: usize = 60;

impl Window {
    pub(super) fn copy_diagnostics(&mut self) {
        let state = &self.state;
        let (survey, plan, session) =
            (state.survey.clone(), state.open.draft.file.plan.clone(), state.session().cloned());
        let selected = state.selected_slot().and_then(|slot| slot.capture);
        let notices: Vec<&str> = state.notices.iter().map(|notice| notice.text.as_str()).collect();
        let notices = notices.join("\n");
        let gather = move || -> anyhow::Result<String> {
            let mut parts = vec![
                format!("rgp-capture {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION")),
                format!("System:\n{}", serde_json::to_string_pretty(&survey)?),
                format!("Plan:\n{}", to_ron(&plan.masked())?),
            ];
            parts.extend((!notices.is_empty()).then(|| format!("Messages:\n{notices}")));
            if let Some(session) = session {
                parts.extend(session_parts(&session, selected)?);
            }
            Ok(rgp_capture_core::export::scrubbed_text(&plan, &parts.join("\n\n")))
        };
        self.try_later(gather, |window, text| {
            window.ctx.copy_text(text);
            window.state.notify(
                Tone::Good,
                "The diagnostics are on the clipboard. They hold paths and commands; read them before you send them.",
            );
        });
    }
}

fn session_parts(session: &Manifest, selected: Option<usize>) -> anyhow::Result<Vec<String>> {
    let mut parts = vec![format!("Session: {}", session.tally())];
    let Some(attempt) = selected.and_then(|at| session.captures.get(at)?.result().explaining()) else {
        return Ok(parts);
    };
    parts.push(format!(
        "The selected attempt:\n{}",
        serde_json::to_string_pretty(&StoredAttempt::from(attempt.clone()))?
    ));
    if let Some(log) = attempt.logs.tool.as_ref().and_then(|log| file_in(Path::new(&session.session), log)) {
        let mut reader = LogReader::new(&log);
        let end = reader
            .refresh(true)
            .and_then(|()| reader.text(reader.line_count().saturating_sub(LOG_LINES)..usize::MAX, 64 << 10));
        parts.push(format!(
            "The end of the tool's log:\n{}",
            end.map_or_else(|error| error.to_string(), |(text, _)| text)
        ));
    }
    Ok(parts)
}
