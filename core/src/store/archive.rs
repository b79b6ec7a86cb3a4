//! Unpacks `.zip` and `.tgz` files, with limits, and with no entry leaving the folder.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use super::files::open_regular;
use super::staging::create_folder;
use super::stop::Stop;

pub(crate) const MAX_UNPACKED_BYTES: u64 = 16 << 30;
pub(crate) const MAX_ENTRIES: usize = 100_000;
pub(crate) const MAX_DEPTH: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is not a .zip or .tgz file")]
    UnknownKind,
    #[error("its entry {0:?} would be written outside the folder")]
    Escapes(String),
    #[error("it is over the limit of {MAX_ENTRIES} entries, {MAX_DEPTH} levels or {} GB unpacked", MAX_UNPACKED_BYTES >> 30)]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Zip(#[from] zip::result::ZipError),
}

/// Unpacks into the empty folder `into`, telling `progress` the fraction done.
/// Of a zip it takes only the entries that are wanted; their names have `/`.
pub(crate) fn unpack(
    archive: &Path,
    into: &Path,
    is_wanted: &dyn Fn(&str) -> bool,
    stop: &Stop,
    progress: &mut dyn FnMut(f32),
) -> Result<(), ArchiveError> {
    let mut file = open_regular(archive)?;
    let mut magic = Vec::new();
    (&file).take(2).read_to_end(&mut magic)?;
    file.rewind()?;
    let mut unpacker = Unpacker { into, is_wanted, stop, entries: 0, bytes: 0, links: Vec::new() };
    match &magic[..] {
        b"PK" => unpacker.zip(file, progress)?,
        b"\x1f\x8b" => unpacker.tgz(file, progress)?,
        _ => return Err(ArchiveError::UnknownKind),
    }
    unpacker.make_links()
}

struct Unpacker<'a> {
    into: &'a Path,
    is_wanted: &'a dyn Fn(&str) -> bool,
    stop: &'a Stop,
    entries: usize,
    bytes: u64,
    /// Made last, so that nothing is ever written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker<'_> {
    fn zip(&mut self, file: File, progress: &mut dyn FnMut(f32)) -> Result<(), ArchiveError> {
        const LONGEST_LINK: u64 = 4096;
        let mut zip = zip::ZipArchive::new(BufReader::new(file))?;
        if zip.len() > MAX_ENTRIES {
            return Err(ArchiveError::TooLarge);
        }
        let mut wanted = Vec::new();
        let mut total = 0u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index)?;
            let name = entry.name()?.replace('\\', "/");
            if (self.is_wanted)(&name) {
                total = total.saturating_add(entry.size());
                wanted.push((index, name));
            }
        }
        if total > MAX_UNPACKED_BYTES {
            return Err(ArchiveError::TooLarge);
        }
        for (index, name) in wanted {
            let mut entry = zip.by_index(index)?;
            let path = self.place(&name)?;
            if name.ends_with('/') {
                create_folder(&path)?;
            } else if entry.is_symlink() {
                self.links.push((path, io::read_to_string(entry.take(LONGEST_LINK))?.into()));
            } else {
                let (size, mode) = (entry.size(), entry.unix_mode());
                self.write(&path, &mut entry, size, mode)?;
            }
            progress((self.bytes as f32 / total.max(1) as f32).min(1.0));
        }
        Ok(())
    }

    fn tgz(&mut self, file: File, progress: &mut dyn FnMut(f32)) -> Result<(), ArchiveError> {
        /// `tar` holds a long name in memory whole, so little may be read between entries.
        const HEADER_ALLOWANCE: u64 = 1 << 20;
        let total = file.metadata()?.len();
        let allowance = Cell::new(HEADER_ALLOWANCE);
        let mut tar =
            tar::Archive::new(Rationed { from: flate2::read::MultiGzDecoder::new(&file), allowance: &allowance });
        for entry in tar.entries()? {
            let mut entry = entry?;
            let path = self.place(&entry.path()?.to_string_lossy())?;
            let (size, mode) = (entry.size(), entry.header().mode().ok());
            let link = entry.link_name()?.unwrap_or_default().into_owned();
            allowance.set(size.saturating_add(HEADER_ALLOWANCE));
            match entry.header().entry_type() {
                tar::EntryType::Directory => create_folder(&path)?,
                tar::EntryType::Symlink => self.links.push((path, link)),
                tar::EntryType::Link => {
                    let mut original = File::open(self.place(&link.to_string_lossy())?)?;
                    let size = original.metadata()?.len();
                    self.write(&path, &mut original, size, mode)?;
                }
                tar::EntryType::Regular | tar::EntryType::Continuous => self.write(&path, &mut entry, size, mode)?,
                _ => allowance.set(HEADER_ALLOWANCE),
            }
            allowance.set(HEADER_ALLOWANCE);
            progress((&file).stream_position()? as f32 / total.max(1) as f32);
        }
        // The checksum comes after the last entry.
        io::copy(&mut tar.into_inner(), &mut io::sink())?;
        Ok(())
    }

    fn place(&mut self, name: &str) -> Result<PathBuf, ArchiveError> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES || Path::new(name).components().count() > MAX_DEPTH {
            return Err(ArchiveError::TooLarge);
        }
        let stays_inside =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        // On Windows a colon names a drive or a hidden stream.
        if !stays_inside || (cfg!(windows) && name.contains(':')) {
            return Err(ArchiveError::Escapes(name.to_owned()));
        }
        Ok(self.into.join(name))
    }

    fn write(&mut self, path: &Path, content: &mut dyn Read, size: u64, mode: Option<u32>) -> Result<(), ArchiveError> {
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > MAX_UNPACKED_BYTES {
            return Err(ArchiveError::TooLarge);
        }
        create_folder(path.parent().unwrap_or(self.into))?;
        // One byte more, to reach the entry's checksum and to catch an understated size.
        if self.stop.copy(&mut content.take(size + 1), &mut File::create(path)?)? != size {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "an entry is not of its stated size").into());
        }
        if mode.is_some_and(|mode| mode & 0o100 != 0) {
            make_executable(path)?;
        }
        Ok(())
    }

    fn make_links(&self) -> Result<(), ArchiveError> {
        let root = self.into.canonicalize()?;
        for (link, _) in &self.links {
            create_folder(link.parent().unwrap_or(self.into))?;
        }
        for (link, target) in &self.links {
            // Every folder exists by now, so none is a link, and leading `..`s go where they seem to.
            let depth = link
                .parent()
                .unwrap_or(self.into)
                .canonicalize()?
                .strip_prefix(&root)
                .map_or(0, |inside| inside.iter().count());
            let parts = || target.components().filter(|part| *part != Component::CurDir);
            let ups = parts().take_while(|part| *part == Component::ParentDir).count();
            if ups > depth || !parts().skip(ups).all(|part| matches!(part, Component::Normal(_))) {
                return Err(ArchiveError::Escapes(link.strip_prefix(self.into).unwrap_or(link).display().to_string()));
            }
            // Making a link needs a privilege on Windows, whose suite has none.
            #[cfg(unix)]
            std::os::unix::fs::symlink(target, link)?;
        }
        Ok(())
    }
}

struct Rationed<'a, R> {
    from: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "an entry's header is too long"))?);
        Ok(length)
    }
}

#[cfg(unix)]
pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

/// Windows goes by the extension.
#[cfg(windows)]
pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each entry is a name with a file's content, or with `->` and a link's target.
    fn zip_of(entries: &[(&str, &str)]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        for (name, content) in entries {
            match content.strip_prefix("->") {
                Some(target) => zip.add_symlink(*name, target, options).unwrap(),
                None => zip.start_file(*name, options).map(|()| zip.write_all(content.as_bytes()).unwrap()).unwrap(),
            }
        }
        zip.finish().unwrap().into_inner()
    }

    fn tgz_of(entries: &[(&str, &str)]) -> Vec<u8> {
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for (name, content) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            let mut content = *content;
            if let Some(target) = content.strip_prefix("->") {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
                content = "";
            }
            header.set_size(content.len() as u64);
            header.set_cksum();
            tar.append(&header, content.as_bytes()).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }

    fn unpacked(archive: &[u8]) -> (tempfile::TempDir, Result<(), ArchiveError>) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("archive"), archive).unwrap();
        fs::create_dir(folder.path().join("into")).unwrap();
        let result = unpack(
            &folder.path().join("archive"),
            &folder.path().join("into"),
            &|_| true,
            &Stop::default(),
            &mut |_| {},
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "something was written outside");
        (folder, result)
    }

    #[test]
    fn no_entry_leaves_the_folder() {
        let escapes: [&[(&str, &str)]; 4] = [
            &[("a/../../out", "x")],
            &[("link", "->.."), ("link/out", "x")],
            &[("a/link", "->../.."), ("b", "x")],
            &[("a/up", "->.."), ("link", "->a/up/..")],
        ];
        for entries in escapes {
            for archive in [zip_of(entries), tgz_of(entries)] {
                assert!(matches!(unpacked(&archive).1, Err(ArchiveError::Escapes(_))), "{entries:?}");
            }
        }
    }

    #[test]
    #[cfg(unix)]
    fn links_between_libraries_are_kept() {
        let entries = [("s/bin/api.so", "->../lib/api.so.1"), ("s/lib/api.so.1", "code")];
        for archive in [zip_of(&entries), tgz_of(&entries)] {
            let (folder, result) = unpacked(&archive);
            result.unwrap();
            assert_eq!(fs::read(folder.path().join("into/s/bin/api.so")).unwrap(), b"code");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

        #[test]
        fn a_mutated_archive_is_refused_or_gives_the_true_content(zip in any::<bool>(), at in any::<prop::sample::Index>(), byte in any::<u8>()) {
            let entries = [("suite/notes.txt", "some notes, some notes"), ("suite/panel", "code")];
            let mut archive = if zip { zip_of(&entries) } else { tgz_of(&entries) };
            *at.get_mut(&mut archive) = byte;
            let (folder, result) = unpacked(&archive);
            if let (Ok(()), Ok(notes)) = (result, fs::read_to_string(folder.path().join("into/suite/notes.txt"))) {
                prop_assert_eq!(notes, entries[0].1);
            }
        }
    }
}
