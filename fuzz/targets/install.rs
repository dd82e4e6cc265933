//! Edits to hosts' configs, in JSON with comments and in TOML. The first byte chooses the host and what is added.
//!
//! A second install changes nothing, and an uninstall gives back every byte.

#![no_main]

use hosts::edited;

// The editors are private to their crate.
#[expect(dead_code)]
#[path = "../../crates/toolsight-cli/src"]
mod cli {
    pub mod hosts {
        mod change;
        mod document;
        mod forwarding;
        mod hook_setting;
        mod host;
        mod plan;
        mod prefix;
        mod remote;
        mod selection;
        mod server;
        mod shell;
        mod unwrap;
        mod wrap;

        use document::Syntax;
        use host::Host;
        use plan::Goal;

        /// `None` if the text is refused, or the file is to be removed.
        pub fn edited(text: &str, choice: u8, installs: bool) -> Option<String> {
            let hosts = [Host::ClaudeCode, Host::Codex, Host::OpenCode, Host::VsCode, Host::Cursor];
            let host = hosts[usize::from(choice) % hosts.len()];
            let syntax = if host == Host::Codex { Syntax::Toml } else { Syntax::Json };
            let takes_hook = choice >= 0x80 && matches!(host, Host::ClaudeCode | Host::Cursor);
            let wrapper = wrap::Wrapper { program: "toolsight".into(), remote: true, ..Default::default() };
            let goal = if installs { Goal::Install(wrapper) } else { Goal::Uninstall { by_hand: false } };
            let target = selection::Target { path: "config".into(), host, takes_hook };
            goal.plan(&target, Some(text), syntax).ok()?.text
        }
    }
    pub mod input {
        pub mod json;
    }
    pub mod text_file;
}
use cli::{hosts, input, text_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, bytes @ ..] = bytes else { return };
    let text = String::from_utf8_lossy(bytes);
    let Some(installed) = edited(&text, *choice, true) else { return };
    assert_eq!(edited(&installed, *choice, true).as_ref(), Some(&installed));
    if edited(&text, *choice, false).is_some_and(|rest| rest == text) {
        assert_eq!(edited(&installed, *choice, false).as_deref(), Some(&*text), "{installed}");
    }
});
