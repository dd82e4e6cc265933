//! The `--config` of an earlier install, without which a new server or hook would escape the rules.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::hook_setting::HookSetting;
use super::selection::Target;
use super::server::{Wrapping, servers};
use crate::config::ConfigFile;

/// For each file, the config that its host uses already, if that is just one. A project's shared files stand apart.
pub fn kept_configs(targets: &[Target]) -> HashMap<PathBuf, String> {
    let named: Vec<_> = targets.iter().map(|target| (target, configs_in(target))).collect();
    let kept = |target: &Target| {
        let is_sibling =
            |it: &Target| it.host == target.host && it.project_folder() == target.project_folder();
        let mut configs: BTreeSet<_> =
            named.iter().filter(|(it, _)| is_sibling(it)).flat_map(|(_, configs)| configs).collect();
        let only = configs.pop_first().filter(|_| configs.is_empty())?;
        // One that is missing or has a mistake would stop each server that is given it.
        ConfigFile::read(only.as_ref()).ok().map(|_| (target.path.clone(), only.clone()))
    };
    targets.iter().filter_map(kept).collect()
}

/// A file that cannot be read names none. It is reported when it is to be changed.
fn configs_in(target: &Target) -> Vec<String> {
    let of_servers = target.with_document(|document| {
        let prefixes = servers(document, target.host).into_iter().filter_map(|it| match it.wrapping() {
            Wrapping::InArgs(prefix) | Wrapping::InLine(prefix) => Some(prefix),
            Wrapping::None | Wrapping::ByHand => None,
        });
        Vec::from_iter(prefixes.filter_map(|prefix| prefix.config))
    });
    let hook =
        HookSetting::of(target.host).and_then(HookSetting::installed).filter(|it| it.file == target.path);
    let of_hook = hook.and_then(|it| it.command.into_iter().skip_while(|word| word != "--config").nth(1));
    of_servers.unwrap_or_default().into_iter().chain(of_hook).collect()
}
