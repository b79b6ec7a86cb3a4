//! Takes secrets and the host name out of whatever leaves this machine.
//!
//! Commands and logs were masked as they were written. This finds the copies: in a name, a note or
//! a path, or in a log from before the plan called the value a secret.

use std::borrow::Cow;
use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

use crate::model::manifest::Manifest;
use crate::model::words::slug;
use crate::process::environment::inherited_environment;
use crate::secrets::{MASK, Redactor};
use crate::store::StoreError;
use crate::store::session::redactor_of;
use crate::store::stored::StoredManifest;

/// Ours, not the user's. A secret such as `2026` or `timing` must not break them.
const FIXED_FIELDS: [&str; 22] = [
    "caveats",
    "remedies",
    "source",
    "mode",
    "modes",
    "status",
    "cause",
    "stage",
    "origin",
    "kind",
    "tool",
    "transport",
    "buffer",
    "clocks",
    "created",
    "started",
    "finished",
    "sha256",
    "program_sha256",
    "code_object_sha256",
    "git_commit",
    "driver",
];
/// Their keys are the user's.
const MAPS: [&str; 4] = ["env", "capture_env", "inherited_env", "sweep"];
const FILE_FIELDS: [&str; 4] = ["output", "rejected", "panel_log", "target_log"];
/// Where the host name can turn up unasked. The plan and its paths stay as written, to be replayed.
const PROSE_FIELDS: [&str; 5] = ["note", "notes", "detail", "advice", "inherited_env"];

pub(super) struct Scrubber {
    secrets: Redactor,
    /// The file-name forms of names that hold a secret.
    slugs: Redactor,
    host: Option<Regex>,
}

fn host_name() -> Option<String> {
    let name = match cfg!(windows) {
        true => std::env::var("COMPUTERNAME").ok()?,
        false => std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?,
    };
    name.trim().split('.').next().map(str::to_owned)
}

impl Scrubber {
    pub fn of_session(manifest: &Manifest) -> Result<Self, StoreError> {
        let secrets = redactor_of(Path::new(&manifest.session), inherited_environment())?;
        Ok(Self::new(manifest, secrets, host_name()))
    }

    fn new(manifest: &Manifest, secrets: Redactor, host: Option<String>) -> Self {
        /// A machine called `gpu` or `amd` gives nothing away, and masking that would shred the logs.
        const SHORTEST_HOST: usize = 4;
        let names = manifest.captures.iter().map(|capture| &capture.variant).chain([&manifest.name]);
        let slugs = Redactor::new(names.filter(|name| secrets.mask(name) != name.as_str()).map(|name| slug(name)));
        let host = host.filter(|host| host.len() >= SHORTEST_HOST).and_then(|host| {
            let spellings = [host.to_lowercase(), host.to_uppercase(), host].map(|host| regex_lite::escape(&host));
            Regex::new(&format!(r"\b({})\b", spellings.join("|"))).ok()
        });
        Self { secrets, slugs, host }
    }

    fn without_secrets(&self, text: &str) -> String {
        self.secrets.mask(&self.slugs.mask(text)).into_owned()
    }

    /// For logs and other free text.
    pub fn prose(&self, text: &str) -> String {
        let text = self.without_secrets(text);
        match self.host.as_ref().map(|host| host.replace_all(&text, MASK)) {
            Some(Cow::Owned(masked)) => masked,
            _ => text,
        }
    }

    /// A path inside the session, as a bundle names it. Windows allows no `*` in one.
    pub fn file_name(&self, recorded: &str) -> String {
        self.without_secrets(recorded).replace(MASK, "masked")
    }

    /// For a file of rocprofv3's, which names folders after the host.
    pub fn inner_name(&self, name: &str) -> String {
        self.prose(name).replace(MASK, "masked")
    }

    pub fn manifest(&self, manifest: &Manifest) -> serde_json::Result<Manifest> {
        let mut value = serde_json::to_value(StoredManifest::from(manifest))?;
        self.scrub(&mut value, "");
        serde_json::from_value::<StoredManifest>(value).map(Manifest::from)
    }

    fn scrub(&self, value: &mut Value, field: &str) {
        match value {
            _ if FIXED_FIELDS.contains(&field) => {}
            Value::String(text) if field == "file" => *text = self.inner_name(text),
            Value::String(text) if FILE_FIELDS.contains(&field) => *text = self.file_name(text),
            Value::String(text) if PROSE_FIELDS.contains(&field) => *text = self.prose(text),
            Value::String(text) => *text = self.without_secrets(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item, field)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    self.scrub(value, if MAPS.contains(&field) { field } else { name });
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::artifact::{Artifact, ArtifactKind};
    use crate::model::attempt::Attempt;
    use crate::model::manifest::Origin;
    use crate::model::plan::Plan;

    #[test]
    fn copies_of_secrets_and_the_host_name_go_and_the_record_stays_whole() {
        let plan: Plan =
            ron::from_str(r#"(target: (env: {"mode": "Hunter_22"}), variants: [(name: "with Hunter_22")])"#).unwrap();
        let mut manifest = Manifest::new(&plan, Origin::Captured, jiff::Timestamp::UNIX_EPOCH);
        manifest.adopt(&plan);
        manifest.note = "Hunter_22 on RIG-7, not on rig-70".into();
        let artifact = Artifact::new(ArtifactKind::Rgp, "001-with-hunter-22-timing/a.rgp");
        let attempt =
            Attempt { outcome: Artifact { sha256: Some("aa1970".into()), ..artifact }.into(), ..Attempt::default() };
        manifest.captures[0].attempts.push(attempt);

        let secrets = Redactor::new(["Hunter_22", "1970", "pending"].map(String::from));
        let clean = Scrubber::new(&manifest, secrets, Some("rig-7".into())).manifest(&manifest).unwrap();
        assert!(!crate::store::record::to_json(&clean).unwrap().to_lowercase().contains("hunter"));
        assert_eq!(clean.note, format!("{MASK} on {MASK}, not on rig-70"));
        let artifact = clean.captures[0].attempts[0].artifact().unwrap();
        assert_eq!((artifact.path.as_str(), artifact.sha256.as_deref()), ("001-masked-timing/a.rgp", Some("aa1970")));
    }
}
