//! The calls that a hook has let through and that have no result yet, each in a small file beside the store.
//!
//! An announcement leads from the hook's event before a call to the one after it. It also tells the proxy that gets
//! the call which conversation it is of, and under which id to record it.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolsight_core::Call;
use toolsight_core::json::{Node, RawJson};

use crate::os::open_private;
use crate::store::{History, derived_id};

/// What a host has left for this long, it has forgotten.
const STALE_AFTER: Duration = Duration::from_secs(86_400);
const TAKEN: &str = "taken";

/// A call that is about to be made. It holds none of the call's data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcement {
    /// The call's id in the history.
    pub id: String,
    /// The id of the conversation's run.
    pub run: String,
    /// The tool's name as the host spells it.
    pub name: String,
    /// The host's own id for the call.
    pub host_id: Option<String>,
    /// The rules that the host asks its user about. If the call is made, they have said yes.
    pub approved: Vec<String>,
    /// Whether a proxy has got the call.
    #[serde(skip)]
    pub is_taken: bool,
    arguments_hash: String,
}

impl Announcement {
    /// One that has no id yet.
    pub fn new(run: &str, name: &str, host_id: Option<String>, arguments: &RawJson) -> Self {
        let (run, name, arguments_hash) = (run.to_owned(), name.to_owned(), hash_of(arguments));
        Self { id: String::new(), run, name, host_id, approved: Vec::new(), is_taken: false, arguments_hash }
    }

    /// Goes by the host's id, or else by the name and the arguments.
    pub fn is_of_same_call(&self, other: &Self) -> bool {
        (&self.name, &self.host_id) == (&other.name, &other.host_id)
            && (self.host_id.is_some() || self.arguments_hash == other.arguments_hash)
    }
}

/// The folder of one store's announcements. What cannot be written or read there is as if never announced.
#[derive(Debug)]
pub struct Announcements(PathBuf);

impl Announcements {
    /// Those of the calls that go into this store.
    pub fn of(store: &History) -> Self {
        Self(store.hook_folder().join("calls"))
    }

    /// Keeps the id for a call that is yet to be checked. False if another call has it.
    pub fn reserve(&self, announcement: &Announcement) -> bool {
        let made = open_private(&self.0.join(&announcement.id), OpenOptions::new().create_new(true));
        !made.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists && self.has(&announcement.id))
    }

    /// Announces a call.
    pub fn add(&self, announcement: &Announcement) {
        let file =
            open_private(&self.0.join(&announcement.id), OpenOptions::new().create(true).truncate(true));
        let _ = file.and_then(|mut file| file.write_all(&serde_json::to_vec(announcement)?));
    }

    /// Whether this id is reserved or announced.
    pub fn has(&self, id: &str) -> bool {
        self.paths(id).iter().any(|path| path.exists())
    }

    /// Forgets a call that has ended.
    pub fn remove(&self, announcement: &Announcement) {
        self.paths(&announcement.id).iter().for_each(|path| _ = fs::remove_file(path));
    }

    /// Those of one run.
    pub fn of_run(&self, run: &str) -> Vec<Announcement> {
        self.all().filter(|it| it.run == run).collect()
    }

    /// Forgets the calls of a run whose agent has stopped, and what any conversation has left beside the store.
    pub fn clear(&self, run: &str) {
        self.of_run(run).iter().for_each(|announcement| self.remove(announcement));
        let folders = self.0.parent().into_iter().flat_map(files_in);
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let stale = folders.flat_map(|folder| files_in(&folder)).filter(|path| age(path) > Some(STALE_AFTER));
        stale.for_each(|path| _ = fs::remove_file(path));
    }

    /// Takes the announcement of a call that has reached a proxy, if it is of a run that the proxy may join.
    pub(super) fn take(&self, call: &Call, may_join: impl Fn(&str) -> bool) -> Option<Announcement> {
        // Hosts put the server's name in front, and replace marks.
        let letters = |name: &str| name.replace(|it: char| !it.is_ascii_alphanumeric(), "");
        let hash = std::cell::LazyCell::new(|| hash_of(&call.arguments));
        let is_of_call = |it: &Announcement| {
            letters(&it.name).ends_with(&letters(&call.tool.name)) && it.arguments_hash == *hash
        };
        let mut found: Vec<_> =
            self.all().filter(|it| !it.is_taken && may_join(&it.run) && is_of_call(it)).collect();
        // An older one may be of a call that the user refused.
        found.sort_by_cached_key(|it| self.0.join(&it.id).metadata().and_then(|it| it.modified()).ok());
        found.into_iter().rev().find(|it| {
            let [open, taken] = self.paths(&it.id);
            fs::rename(open, taken).is_ok()
        })
    }

    fn all(&self) -> impl Iterator<Item = Announcement> {
        files_in(&self.0).filter_map(|path| {
            let announcement = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some(Announcement { is_taken: path.extension().is_some(), ..announcement })
        })
    }

    fn paths(&self, id: &str) -> [PathBuf; 2] {
        [self.0.join(id), self.0.join(id).with_extension(TAKEN)]
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn hash_of(arguments: &RawJson) -> String {
    derived_id(&[&canonical(arguments.node())])
}

/// Arguments in a form that is the same before and after a host has parsed and written them again.
pub(crate) fn canonical(arguments: Node<'_>) -> String {
    let Ok(mut value) = serde_json::from_str::<serde_json::Value>(arguments.raw()) else {
        return arguments.raw().to_owned();
    };
    // Gemini CLI adds this argument to every tool, and takes it out again.
    value.as_object_mut().and_then(|object| object.remove("wait_for_previous"));
    value.sort_all_objects();
    value.to_string()
}
