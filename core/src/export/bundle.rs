//! Packs a session as a zip: manifest, summary, traces, logs and their hashes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::manifest_file::MANIFEST;
use super::scrub::Scrubber;
use super::{ExchangeError, Progress, markdown};
use crate::model::artifact::ArtifactState;
use crate::model::manifest::Manifest;
use crate::process::paths::has_extension;
use crate::store::StoreError;
use crate::store::artifacts::files_of;
use crate::store::record::to_json;
use crate::store::session::{OWN_FILES, file_in};

const SUMMARY: &str = "summary.md";
/// In the form that `sha256sum --check` reads.
pub(crate) const SUMS: &str = "SHA256SUMS";

/// A file that a manifest names, itself or by its folder.
pub(crate) struct Member {
    /// As the manifest has it.
    pub named: String,
    /// The rest of the path, with a `/` before it, when `named` is a folder.
    pub inner: String,
    pub path: PathBuf,
    pub size: u64,
    /// What a verified trace must hash to.
    pub sha256: Option<String>,
}

/// The files under `folder` that the manifest names and that are there. Links are not followed,
/// and a session's own files are left out even if it names them.
pub(crate) fn members(manifest: &Manifest, folder: &Path) -> Vec<Member> {
    let attempts = || manifest.captures.iter().flat_map(|capture| &capture.attempts);
    let artifacts = attempts().filter_map(|attempt| attempt.artifact()).filter(|artifact| artifact.is_intact());
    let logs = attempts()
        .flat_map(|attempt| attempt.logs.tool.iter().chain(&attempt.logs.target))
        .chain(manifest.preparations.iter().map(|run| &run.target_log))
        .flat_map(|log| [Some(log.clone()), log.strip_suffix(".log").map(|stem| format!("{stem}.times"))]);
    let others = attempts().map(|attempt| attempt.rejected().cloned()).chain(logs).flatten().map(|name| (name, None));

    let mut found = IndexMap::new();
    for (named, artifact) in artifacts.map(|artifact| (artifact.path.clone(), Some(artifact))).chain(others) {
        let is_link = |path: &Path| path.ancestors().take_while(|part| *part != folder).any(Path::is_symlink);
        let Some(output) = file_in(folder, &named).filter(|path| !is_link(path)) else { continue };
        let digests = artifact.iter().flat_map(|artifact| &artifact.files);
        let digests: HashMap<&String, &String> = digests.map(|digest| (&digest.file, &digest.sha256)).collect();
        for (file, path) in files_of(&output) {
            let is_own =
                path.file_name().is_some_and(|name| OWN_FILES.iter().any(|own| name.eq_ignore_ascii_case(own)));
            // What a folder has gained since it was verified is no part of the capture.
            if is_own || !(digests.is_empty() || digests.contains_key(&file)) {
                continue;
            }
            let of_whole = artifact.and_then(|artifact| artifact.sha256.as_ref()).filter(|_| file.is_empty());
            let sha256 = digests.get(&file).copied().or(of_whole).cloned();
            let inner = if file.is_empty() { file } else { format!("/{file}") };
            let size = path.metadata().map_or(0, |file| file.len());
            found.entry(path.clone()).or_insert(Member { named: named.clone(), inner, path, size, sha256 });
        }
    }
    found.sort_keys();
    found.into_values().collect()
}

/// `clean` is `session`, scrubbed.
pub(super) fn write(
    session: &Manifest,
    clean: &Manifest,
    scrubber: &Scrubber,
    to: impl Write,
    progress: Progress,
) -> Result<(), ExchangeError> {
    let current = session.current().flat_map(|(_, capture)| capture.result().verified);
    if let Some(altered) = current.filter_map(|it| it.artifact()).find(|it| it.state == ArtifactState::Altered) {
        return Err(ExchangeError::Altered(Path::new(&session.session).join(&altered.path)));
    }
    let members = members(session, Path::new(&session.session));
    let total: u64 = members.iter().map(|member| member.size).sum();
    let mut packer = Packer { zip: ZipWriter::new_stream(to), hash: Sha256::new(), sums: String::new() };
    packer.add_text(MANIFEST, &to_json(clean)?)?;
    packer.add_text(SUMMARY, &markdown::text(clean))?;

    let mut done = 0;
    for member in members {
        let name = scrubber.file_name(&member.named) + &scrubber.inner_name(&member.inner);
        let mut file = BufReader::new(File::open(&member.path).map_err(StoreError::reading(&member.path))?);
        let is_log = member.sha256.is_none() && has_extension(&member.path, &["log"]);
        packer.begin(&name, member.size)?;
        let mut block = Vec::new();
        while read_block(&mut file, &mut block, is_log).map_err(StoreError::reading(&member.path))? {
            match is_log {
                true => packer.push(scrubber.prose(&String::from_utf8_lossy(&block)).as_bytes())?,
                false => packer.push(&block)?,
            }
            done += block.len();
            progress((done as f32 / total.max(1) as f32).min(1.0));
        }
        let sha256 = packer.end(&name);
        if member.sha256.is_some_and(|verified| verified != sha256) {
            return Err(ExchangeError::Altered(member.path));
        }
    }
    let sums = packer.sums.clone();
    packer.add_text(SUMS, &sums)?;
    packer.zip.finish().map_err(io::Error::from)?;
    Ok(())
}

/// Returns whether there was more. A log's block ends with a line, so that no secret is cut in two.
fn read_block(file: &mut impl BufRead, block: &mut Vec<u8>, whole_lines: bool) -> io::Result<bool> {
    block.clear();
    file.by_ref().take(1 << 20).read_to_end(block)?;
    if whole_lines {
        file.read_until(b'\n', block)?;
    }
    Ok(!block.is_empty())
}

struct Packer<W: Write + Seek> {
    zip: ZipWriter<W>,
    hash: Sha256,
    sums: String,
}

impl<W: Write + Seek> Packer<W> {
    fn begin(&mut self, name: &str, size: u64) -> io::Result<()> {
        // Half the limit of the old format, since masking can make a log longer.
        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Deflated)
            .compression_level(Some(1))
            .large_file(size > 2 << 30)
            .last_modified_time(now());
        Ok(self.zip.start_file(name, options)?)
    }

    fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hash.update(bytes);
        self.zip.write_all(bytes)
    }

    /// Gives the entry's hash.
    fn end(&mut self, name: &str) -> String {
        let sha256 = hex::encode(std::mem::take(&mut self.hash).finalize());
        self.sums += &format!("{sha256}  {name}\n");
        sha256
    }

    fn add_text(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.begin(name, text.len() as u64)?;
        self.push(text.as_bytes())?;
        self.end(name);
        Ok(())
    }
}

fn now() -> zip::DateTime {
    let now = jiff::ZonedDateTime::now();
    let [month, day, hour, minute, second] =
        [now.month(), now.day(), now.hour(), now.minute(), now.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(now.year().unsigned_abs(), month, day, hour, minute, second).unwrap_or_default()
}
