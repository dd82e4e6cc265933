//! A file that we edit: read in any Unicode encoding, and replaced atomically in the same one.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolsight::MESSAGE_LIMIT;
use toolsight_core::text::saved;

#[derive(Debug)]
pub struct TextFile {
    path: PathBuf,
    /// `None` if there is no such file.
    bytes: Option<Vec<u8>>,
    pub text: Option<String>,
}

impl TextFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = read_bytes(path)?;
        let text = bytes.as_deref().map(saved::decode).transpose();
        let text = text.map_err(|error| anyhow!("line {}: {error}", error.line))?.map(String::from);
        Ok(Self { path: path.to_owned(), bytes, text })
    }

    pub fn ensure_writable(&self) -> anyhow::Result<()> {
        let is_read_only = fs::metadata(&self.path).is_ok_and(|it| it.permissions().readonly());
        ensure!(!is_read_only, "it is read-only; make it writable, or change whatever generates it");
        Ok(())
    }

    /// Replaces the file, or the target of a link, unless it has changed since it was read.
    pub fn write(&self, text: &str) -> anyhow::Result<()> {
        if self.bytes.is_none() {
            return self.create(text);
        }
        let target = fs::canonicalize(&self.path)?;
        let folder = target.parent().context("it is not a file")?;
        let mut draft = tempfile::Builder::new()
            .prefix(".toolsight-")
            .tempfile_in(folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        toolsight::os::copy_access(&fs::metadata(&target)?, draft.as_file())
            .context("cannot keep its owner and permissions; run this as its owner")?;
        draft.write_all(&self.encode(text))?;
        draft.as_file().sync_all()?;
        self.ensure_unchanged()?;
        // A new file would part from its other names. The draft has shown that there is room.
        if toolsight::os::has_other_names(&fs::metadata(&target)?) {
            drop(draft);
            return Ok(fs::write(target, self.encode(text))?);
        }
        draft.persist(target).map_err(|failure| failure.error)?;
        Ok(())
    }

    /// A temporary file is its owner's alone, which a config that a project shares must not be.
    fn create(&self, text: &str) -> anyhow::Result<()> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        self.ensure_unchanged()?;
        Ok(File::create_new(&self.path)?.write_all(text.as_bytes())?)
    }

    /// Deletes a JSON file that we made. One that has been linked since then is emptied.
    pub fn delete(&self) -> anyhow::Result<()> {
        if self.path.is_symlink() {
            return self.write("{}\n");
        }
        self.ensure_unchanged()?;
        Ok(fs::remove_file(&self.path)?)
    }

    fn ensure_unchanged(&self) -> anyhow::Result<()> {
        let is_same = read_bytes(&self.path)? == self.bytes;
        ensure!(is_same, "another program is writing it; close the host and run this again");
        Ok(())
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let old = self.bytes.as_deref().unwrap_or_default();
        let (encoding, mark) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
        let mut bytes = old[..mark].to_vec();
        if encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend(text.as_bytes());
        }
        bytes
    }
}

fn read_bytes(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(!path.is_symlink(), "it is a link to a file that does not exist");
            return Ok(None);
        }
        metadata => metadata?,
    };
    ensure!(metadata.is_file(), "it is not a regular file; name the config file itself");
    ensure!(metadata.len() <= MESSAGE_LIMIT as u64, "it is over the limit of {} MiB", MESSAGE_LIMIT >> 20);
    Ok(Some(fs::read(path)?))
}
