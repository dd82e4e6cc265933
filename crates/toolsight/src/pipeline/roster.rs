//! The processes that one host has started, as one run, and which tools each of them offers.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use toolsight_core::Tool;
use toolsight_core::policy::Reach;

use super::Run;
use crate::store::{History, new_id};
use crate::{diagnostics, os};

/// Where the members of a run publish their tools. The default is for a run with no known member but this process.
#[derive(Clone, Debug, Default)]
pub struct Roster(Option<PathBuf>);

impl Roster {
    /// The name and the roster of the run of the host that has started this process.
    pub fn of_host(store: &History) -> io::Result<(String, Self)> {
        let host = os::host_process().ok_or_else(|| io::Error::other("its process cannot be found"))?;
        let hosts = os::data_folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
        let hosts = hosts.join("toolsight/hosts");
        for other in fs::read_dir(&hosts).into_iter().flatten().flatten() {
            if os::has_ended(&other.file_name().to_string_lossy()) {
                let _ = fs::remove_dir_all(other.path());
            }
        }
        // A process that records its calls elsewhere is no member.
        let place = ring::digest::digest(&ring::digest::SHA256, store.location().to_string().as_bytes());
        let place: String = place.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let file = hosts.join(&host).join(place).join(new_id());
        Ok((format!("host-{host}"), Self(Some(file))))
    }

    pub(super) fn is_of_host(&self) -> bool {
        self.0.is_some()
    }

    fn publish(&self, reach: &Reach) -> io::Result<()> {
        let Some(file) = &self.0 else { return Ok(()) };
        let draft = file.with_extension("new");
        let mut written = os::open_private(&draft, OpenOptions::new().create(true).truncate(true))?;
        written.write_all(&serde_json::to_vec(reach)?)?;
        fs::rename(draft, file)
    }

    /// What cannot be read is left out, so that the rules which need it deny.
    fn read(&self) -> impl Iterator<Item = Reach> {
        let files = self.0.as_ref().and_then(|own| fs::read_dir(own.parent()?).ok());
        let files = files.into_iter().flatten().flatten();
        files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok())
    }
}

impl Run {
    /// Whether the rules for this tool must be told which calls the run can see. Whoever names a run vouches for that.
    pub(crate) fn needs_reach(&self, tool: &Tool) -> bool {
        let options = self.options();
        options.config.rules.iter().any(|rule| rule.searches_history() && rule.names(&tool.name))
            && (options.name.is_none() || options.roster.is_some())
    }

    /// The calls that the run can see, if the rules for this tool need that: `own`, and those of the other members.
    #[doc(hidden)]
    pub fn reach_for(&self, tool: &Tool, own: impl FnOnce() -> Reach) -> Option<Reach> {
        let mut reach = self.needs_reach(tool).then(own)?;
        self.options().roster.iter().flat_map(Roster::read).for_each(|other| reach.extend(other));
        Some(reach)
    }

    /// Whether the run is a host's, and so may have other members.
    pub(crate) fn has_members(&self) -> bool {
        self.options().roster.as_ref().is_some_and(|roster| roster.0.is_some())
    }

    /// Tells the run's other members of this process's tools.
    pub(crate) fn publish(&self, reach: impl FnOnce() -> Reach) {
        let roster = self.options().roster.as_ref().filter(|_| self.has_members());
        if let Some(Err(error)) = roster.map(|roster| roster.publish(&reach())) {
            diagnostics::say(format!("warning: the other servers' rules cannot count on this one: {error}"));
        }
    }
}
