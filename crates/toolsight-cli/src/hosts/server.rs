//! The servers of a config, and whether toolsight already stands before each.

use super::document::{Document, Member, Value};
use super::host::Host;
use super::prefix::Prefix;

/// Where hosts list their servers, and the host that each place suggests.
const LISTS: [(&[&str], Host); 7] = [
    (&["mcpServers"], Host::Unknown),
    (&["servers"], Host::VsCode),
    (&["mcp", "servers"], Host::VsCode),
    (&["mcp.servers"], Host::VsCode),
    (&["context_servers"], Host::Zed),
    (&["mcp_servers"], Host::Codex),
    (&["mcp"], Host::OpenCode),
];

/// Lists outside which a host hides every tool, so that ours must be in them.
const ALLOW_LISTS: [&str; 3] = ["includeTools", "enabled_tools", "tools"];

#[derive(Clone, Copy, Debug)]
pub struct Server<'d> {
    pub name: &'d str,
    /// The folder of the one project that it serves.
    pub project: Option<&'d str>,
    pub host: Host,
    pub entry: &'d Value,
}

#[derive(Debug, PartialEq)]
pub enum Wrapping {
    None,
    /// Ours, at the start of `args`.
    InArgs(Prefix),
    /// Ours, in a `command` that holds a whole command line.
    InLine(Prefix),
    ByHand,
}

/// The keys under which hosts list their servers, for a sentence.
pub fn list_names() -> String {
    let mut names = LISTS.map(|(keys, _)| keys.join(".")).to_vec();
    names.dedup();
    names.join(", ")
}

pub fn servers<'d>(document: &'d Document<'_>, host: Host) -> Vec<Server<'d>> {
    let root = &document.root;
    let projects = root.get("projects").map(Value::entries).unwrap_or_default();
    let is_claude_code = projects.iter().any(|(_, project)| project.get("mcpServers").is_some());
    let host = if host == Host::Unknown && is_claude_code { Host::ClaudeCode } else { host };
    let general = LISTS.into_iter().filter_map(|(keys, suggested)| {
        Some((root.at(keys)?, None, if host == Host::Unknown { suggested } else { host }))
    });
    let local = projects.into_iter().filter_map(|(path, it)| Some((it.get("mcpServers")?, Some(path), host)));
    let in_list = |(list, project, host): (&'d Value, _, _)| {
        list.entries().into_iter().map(move |(name, entry)| Server { name, project, host, entry })
    };
    // `mcp` also holds settings, and the list `mcp.servers`.
    let is_server = |server: &Server<'_>| {
        let is_setting = root.at(&["mcp", server.name]).is_some_and(|it| std::ptr::eq(it, server.entry))
            && server.entry.get("type").and_then(Value::text).is_none();
        server.entry.is_table() && !is_setting
    };
    general.chain(local).flat_map(in_list).filter(is_server).collect()
}

impl<'d> Server<'d> {
    pub fn label(&self) -> String {
        let project = self.project.map(|path| format!(" (in {path})")).unwrap_or_default();
        format!("{}{project}", self.name)
    }

    /// The table that holds `args` and `env`. Older Zed files nest it under `command`.
    pub fn launch(&self) -> &'d Value {
        self.entry.get("command").filter(|command| command.is_table()).unwrap_or(self.entry)
    }

    /// The member that holds the program. OpenCode's is a list, which goes on with the arguments.
    pub fn command(&self) -> Option<&'d Member> {
        let outer = self.entry.member("command")?;
        if outer.value.is_table() { outer.value.member("path") } else { Some(outer) }
    }

    pub fn command_list(&self) -> Option<&'d Value> {
        self.entry.get("command").filter(|command| command.is_list() && self.host == Host::OpenCode)
    }

    /// The string that names the program.
    pub fn program(&self) -> Option<&'d Value> {
        let program =
            self.command_list().map_or(Some(&self.command()?.value), |list| list.items().first())?;
        program.text().filter(|text| !text.trim().is_empty()).map(|_| program)
    }

    pub fn args(&self) -> Option<&'d Value> {
        self.launch().get("args")
    }

    pub fn arguments(&self) -> &'d [Value] {
        match self.command_list() {
            Some(list) => list.items().get(1..).unwrap_or_default(),
            None => self.args().map_or(&[], Value::items),
        }
    }

    /// One word for each argument, empty if it is no string.
    pub fn words(&self) -> Vec<&'d str> {
        self.arguments().iter().map(|it| it.text().unwrap_or_default()).collect()
    }

    /// The words before `--`, which in a wrapped entry are toolsight's.
    pub fn options(&self) -> Vec<&'d str> {
        self.words().into_iter().take_while(|word| *word != "--").collect()
    }

    /// The variables that the entry sets.
    pub fn variables(&self) -> Vec<(&'d str, &'d str)> {
        let variables = self.launch().get(self.host.env_key()).map(Value::entries).unwrap_or_default();
        variables.into_iter().filter_map(|(name, value)| Some((name, value.text()?))).collect()
    }

    pub fn allow_lists(&self) -> impl Iterator<Item = &'d Value> {
        let lists = ALLOW_LISTS.into_iter().filter_map(|key| self.entry.get(key));
        let lists = lists.filter(|list| !list.items().is_empty());
        lists.filter(|list| list.items().iter().all(|tool| tool.text() != Some("*")))
    }

    pub fn is_disabled(&self) -> bool {
        let says = |key, truth| self.entry.get(key).is_some_and(|value| value.is(truth));
        says("disabled", true) || says("enabled", false)
    }

    pub fn wrapping(&self) -> Wrapping {
        let Some(command) = self.program().and_then(Value::text) else { return Wrapping::None };
        let (line, args): (Vec<_>, _) = (command.split_whitespace().collect(), self.words());
        if let Some(prefix) = Prefix::read(&args) {
            return Wrapping::InArgs(prefix);
        }
        if let Some(prefix) = Prefix::read(&line[1..]).filter(|_| command.contains(" -- ")) {
            return Wrapping::InLine(prefix);
        }
        // It may be started in any way: `uvx toolsight@1 wrap`, `sh -c "toolsight wrap …"`.
        let all: Vec<_> = line.into_iter().chain(args.iter().flat_map(|it| it.split_whitespace())).collect();
        let is_wrapped =
            all.windows(2).any(|pair| is_toolsight(pair[0]) && matches!(pair[1], "wrap" | "serve"));
        if is_wrapped { Wrapping::ByHand } else { Wrapping::None }
    }
}

pub fn is_toolsight(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    name.trim_start_matches(['"', '\'']).to_ascii_lowercase().starts_with("toolsight")
}
