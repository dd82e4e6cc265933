//! A remote server's last list of tools, for a host that starts while the server is down.
//!
//! Codex asks for the list only once, and OpenCode never again after an error.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use toolsight_core::json::{self, Node};

use super::Shared;
use super::clients::Profile;
use crate::mcp::{Message, basics, lock};
use crate::os;
use crate::store::{derived_id, new_id};

impl Shared {
    /// Notes a page of the server's list, and saves the list with its last page.
    pub(super) fn save_tools(&self, page: Node<'_>, is_first: bool, is_last: bool, client: &Profile) {
        let Some(file) = self.tools_file(client) else { return };
        let mut listed = lock(&self.listed_so_far);
        if is_first {
            listed.clear();
        }
        listed.extend(page.items().map(|tool| tool.raw().to_owned()));
        let write = |list: String| -> io::Result<()> {
            let draft = file.with_extension(new_id());
            os::open_private(&draft, OpenOptions::new().create_new(true))?.write_all(list.as_bytes())?;
            fs::rename(draft, &file)
        };
        if is_last {
            // Without the file, a later start is only as it would have been.
            let _ = write(json::array(listed.drain(..)));
        }
    }

    /// An answer with the saved tools, or with none, for a host that would not ask again after an error.
    pub(super) fn saved_tools(&self, request: &Message, client: &Profile) -> Option<Message> {
        self.upstream
            .as_ref()
            .filter(|upstream| upstream.transport().is_remote() && client.host.is_some())?;
        let saved = self.tools_file(client).and_then(|file| fs::read_to_string(file).ok());
        let empty = basics::answer(request, "", []);
        let saved = saved.filter(|list| Node::parse(list).is_ok());
        Some(empty.replacing(empty.result()?.get("tools")?, saved.as_deref().unwrap_or("[]")))
    }

    /// `None` if no list is to be kept.
    fn tools_file(&self, client: &Profile) -> Option<PathBuf> {
        let transport = self.upstream.as_ref()?.transport();
        let is_kept = transport.is_remote() && client.host.is_some() && self.run().options().store.is_some();
        let name = || derived_id(&[self.options.name.as_deref().unwrap_or_default(), &transport.describe()]);
        Some(os::data_folder().filter(|_| is_kept)?.join("toolsight/tool-lists").join(name() + ".json"))
    }
}
