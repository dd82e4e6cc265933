//! What the commands that load declared tools say of the config.

use anyhow::anyhow;
use toolsight::declared::Mistake;

use crate::input;
use crate::options::ConfigOptions;

pub const HOW_TO_DECLARE: &str = "declare a tool with `http` or `command` under [tools.NAME] in toolsight.toml, or name a file with --config";

/// The mistake with its file and line.
pub fn locate(mistake: Mistake, config: &ConfigOptions) -> anyhow::Error {
    let file = config.path().filter(|path| path.is_file());
    match file.zip(file.and_then(|path| input::read_all(input::open(Some(path)).ok()?).ok())) {
        Some((path, text)) => {
            anyhow!("{}:{}", path.display(), mistake.locate(&String::from_utf8_lossy(&text)))
        }
        None => mistake.into(),
    }
}
