//! A config file's bytes: read in any Unicode encoding, and replaced atomically in the same one.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::document::Syntax;

const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Debug)]
pub struct ConfigFile {
    path: PathBuf,
    /// `None` if there is no such file.
    bytes: Option<Vec<u8>>,
    encoding: &'static Encoding,
    mark: Vec<u8>,
    pub text: Option<String>,
}

impl ConfigFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = read_bytes(path)?;
        let all = bytes.as_deref().unwrap_or_default();
        // A config starts in ASCII, so a zero byte there is the other half of a UTF-16 unit.
        let (encoding, mark_length) = Encoding::for_bom(all).unwrap_or(match all {
            [1..=255, 0, ..] => (UTF_16LE, 0),
            [0, 1..=255, ..] => (UTF_16BE, 0),
            _ => (UTF_8, 0),
        });
        let (mark, body) = all.split_at(mark_length);
        let (text, is_malformed) = encoding.decode_without_bom_handling(body);
        if is_malformed {
            let line = text.chars().take_while(|&it| it != '\u{fffd}').filter(|&it| it == '\n').count() + 1;
            return Err(anyhow!("line {line} is not {}; save the file as UTF-8", encoding.name()));
        }
        let (mark, text) = (mark.to_vec(), bytes.is_some().then(|| text.into_owned()));
        Ok(Self { path: path.to_owned(), bytes, encoding, mark, text })
    }

    /// By the ending of its name, or else by how it starts.
    pub fn syntax(&self) -> Syntax {
        let ending = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        let start = self.text.as_deref().unwrap_or_default().trim_start().chars().next();
        match (ending.to_str(), start) {
            (Some("toml"), _) => Syntax::Toml,
            (Some("json" | "jsonc"), _) | (_, Some('{' | '/') | None) => Syntax::Json,
            _ => Syntax::Toml,
        }
    }

    pub fn ensure_writable(&self) -> anyhow::Result<()> {
        let is_read_only = fs::metadata(&self.path).is_ok_and(|it| it.permissions().readonly());
        ensure!(!is_read_only, "it is read-only; make it writable, or change whatever generates it");
        Ok(())
    }

    /// Replaces the file, or the target of a link, unless it has changed since it was read.
    pub fn write(&self, text: &str) -> anyhow::Result<()> {
        let target = match self.bytes {
            Some(_) => fs::canonicalize(&self.path)?,
            None => std::path::absolute(&self.path)?,
        };
        let folder = target.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .prefix(".toolsight-")
            .tempfile_in(folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        if self.bytes.is_some() {
            toolsight::os::copy_access(&fs::metadata(&target)?, draft.as_file())
                .context("cannot keep its owner and permissions; run this as its owner")?;
        }
        draft.write_all(&self.encode(text))?;
        draft.as_file().sync_all()?;
        self.ensure_unchanged()?;
        draft.persist(target).map_err(|failure| failure.error)?;
        Ok(())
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
        let mut bytes = self.mark.clone();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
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
    ensure!(metadata.len() <= SIZE_LIMIT, "it is over the limit of {} MiB", SIZE_LIMIT >> 20);
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
