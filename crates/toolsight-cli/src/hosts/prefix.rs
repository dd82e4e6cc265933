//! The options that `install` writes, always first and in this order. That is how `uninstall` knows our work.

#[derive(Clone, Debug, PartialEq)]
pub struct Prefix {
    pub name: String,
    pub budget: String,
    pub timeout: String,
    /// Whether the entry had no `args`. It is spelled `--name=NAME`, so that it outlasts reformatting.
    pub made_args: bool,
    /// The config whose rules span the host's servers.
    pub config: Option<String>,
    /// The variables that we have had the host pass on, which the server did not get before.
    pub forwarded: Vec<String>,
}

impl Prefix {
    pub fn words(&self) -> Vec<String> {
        let (joined, forwarded) = (format!("--name={}", self.name), self.forwarded.join(","));
        let mut words =
            if self.made_args { vec!["wrap", &joined] } else { vec!["wrap", "--name", &self.name] };
        words.extend(["--budget", &self.budget, "--timeout", &self.timeout]);
        words.extend(self.config.iter().flat_map(|file| ["--config", file.as_str(), "--host-run"]));
        if !forwarded.is_empty() {
            words.extend(["--hide-env", &forwarded]);
        }
        words.into_iter().map(str::to_owned).collect()
    }

    /// The name of the wrapped server's read-back tool.
    pub fn read_tool(&self) -> String {
        toolsight::read_back::tool(&self.name).name
    }

    pub fn read(words: &[&str]) -> Option<Self> {
        let (name, made_args, rest) = match words {
            ["wrap", "--name", name, rest @ ..] => (*name, false, rest),
            ["wrap", joined, rest @ ..] => (joined.strip_prefix("--name=")?, true, rest),
            _ => return None,
        };
        let ["--budget", budget, "--timeout", timeout, ref rest @ ..] = *rest else { return None };
        let (config, rest) = match rest {
            ["--config", file, "--host-run", rest @ ..] => (Some((*file).to_owned()), rest),
            _ => (None, rest),
        };
        let forwarded = match rest {
            ["--hide-env", names, ..] => names.split(',').map(str::to_owned).collect(),
            _ => Vec::new(),
        };
        Some(Self {
            name: name.into(),
            budget: budget.into(),
            timeout: timeout.into(),
            made_args,
            config,
            forwarded,
        })
    }
}
