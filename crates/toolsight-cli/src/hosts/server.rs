//! The servers of a config, and whether toolsight already stands before each.

use super::document::{Document, Kind, Member, Value};
use super::host::Host;

/// Where hosts list their servers, and the host that each place suggests.
const LISTS: [(&[&str], Host); 6] = [
    (&["mcpServers"], Host::Unknown),
    (&["servers"], Host::VsCode),
    (&["mcp", "servers"], Host::VsCode),
    (&["mcp.servers"], Host::VsCode),
    (&["context_servers"], Host::Zed),
    (&["mcp_servers"], Host::Codex),
];

/// Lists outside which a host hides every tool, so that ours must be in them.
const ALLOW_LISTS: [&str; 2] = ["includeTools", "enabled_tools"];

#[derive(Debug)]
pub struct Server<'d> {
    pub name: &'d str,
    /// The folder of the one project that it serves.
    pub project: Option<&'d str>,
    pub host: Host,
    pub entry: &'d Value,
}

/// The options that `install` writes, always first and in this order. That is how we know our own work.
#[derive(Clone, Debug, PartialEq)]
pub struct Prefix {
    pub name: String,
    pub budget: String,
    pub timeout: String,
    /// Whether the entry had no `args`. It is spelled `--name=NAME`, so that it outlasts reformatting.
    pub made_args: bool,
}

impl Prefix {
    pub fn words(&self) -> Vec<String> {
        let joined = format!("--name={}", self.name);
        let name = if self.made_args { vec![&*joined] } else { vec!["--name", &self.name] };
        let words = [&["wrap"], &*name, &["--budget", &self.budget, "--timeout", &self.timeout]].concat();
        words.into_iter().map(str::to_owned).collect()
    }

    /// The name of the wrapped server's read-back tool.
    pub fn read_tool(&self) -> String {
        toolsight::read_back::tool(&self.name).name
    }

    fn read(words: &[&str]) -> Option<Self> {
        let (name, made_args, rest) = match words {
            ["wrap", "--name", name, rest @ ..] => (*name, false, rest),
            ["wrap", joined, rest @ ..] => (joined.strip_prefix("--name=")?, true, rest),
            _ => return None,
        };
        let ["--budget", budget, "--timeout", timeout, ..] = *rest else { return None };
        Some(Self { name: name.into(), budget: budget.into(), timeout: timeout.into(), made_args })
    }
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
        let list = keys.iter().try_fold(root, |table, key| table.get(key))?;
        Some((list, None, if host == Host::Unknown { suggested } else { host }))
    });
    let local = projects.into_iter().filter_map(|(path, it)| Some((it.get("mcpServers")?, Some(path), host)));
    let in_list = |(list, project, host): (&'d Value, _, _)| {
        list.entries().into_iter().map(move |(name, entry)| Server { name, project, host, entry })
    };
    general.chain(local).flat_map(in_list).filter(|server| server.entry.is_table()).collect()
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

    /// The member that names the program, and its text.
    pub fn command(&self) -> Option<(&'d Member, &'d str)> {
        let outer = self.entry.member("command")?;
        let member = if outer.value.is_table() { outer.value.member("path")? } else { outer };
        Some((member, member.value.text().filter(|text| !text.trim().is_empty())?))
    }

    pub fn args(&self) -> Option<&'d Value> {
        self.launch().get("args")
    }

    /// One word for each item of `args`, empty if it is no string.
    pub fn words(&self) -> Vec<&'d str> {
        self.args().map_or(&[][..], Value::items).iter().map(|it| it.text().unwrap_or_default()).collect()
    }

    pub fn allow_lists(&self) -> impl Iterator<Item = &'d Value> {
        let lists = ALLOW_LISTS.into_iter().filter_map(|key| self.entry.get(key));
        lists.filter(|list| matches!(&list.kind, Kind::List(tools) if !tools.is_empty()))
    }

    pub fn is_disabled(&self) -> bool {
        let says = |key, truth| self.entry.get(key).is_some_and(|value| value.is(truth));
        says("disabled", true) || says("enabled", false)
    }

    pub fn wrapping(&self) -> Wrapping {
        let Some((_, command)) = self.command() else { return Wrapping::None };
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
