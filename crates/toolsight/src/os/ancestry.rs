//! Finds the program that has started us, behind any shells and launchers.

/// These stand between a host and one server, and end with that server.
const LAUNCHERS: [&str; 13] = [
    "sh",
    "bash",
    "dash",
    "zsh",
    "env",
    "timeout",
    "uv",
    "uvx",
    "pipx",
    "npx",
    "npm",
    "disclaimer",
    "toolsight",
];

struct Process {
    parent: u32,
    name: String,
    /// Tells it from an earlier process with the same id.
    started: String,
}

/// A name for the nearest ancestor that is no launcher, which no other process will ever have.
pub(crate) fn host_process() -> Option<String> {
    let mut id = process(std::process::id())?.parent;
    loop {
        let Process { parent, name, started } = process(id)?;
        let program = name.rsplit('/').next()?.split(' ').next()?;
        if !LAUNCHERS.contains(&program) || parent <= 1 {
            return Some(format!("{id}-{started}"));
        }
        id = parent;
    }
}

/// Whether the process that [`host_process`] gave this name is gone.
pub(crate) fn has_ended(name: &str) -> bool {
    let Some((Ok(id), started)) = name.split_once('-').map(|(id, started)| (id.parse(), started)) else {
        return false;
    };
    process(id).is_none_or(|process| process.started != started)
}

#[cfg(target_os = "linux")]
fn process(id: u32) -> Option<Process> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<_> = rest.split_whitespace().collect();
    // The start time counts from the last boot.
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let started = format!("{}{}", boot.get(..8).unwrap_or_default(), fields.get(19)?);
    Some(Process { parent: fields.get(1)?.parse().ok()?, name: name.to_owned(), started })
}

#[cfg(not(target_os = "linux"))]
fn process(id: u32) -> Option<Process> {
    let mut command = std::process::Command::new("/bin/ps");
    command.args(["-o", "ppid=", "-o", "lstart=", "-o", "comm=", "-p", &id.to_string()]);
    let line = String::from_utf8(command.env_clear().env("TZ", "UTC").output().ok()?.stdout).ok()?;
    let words: Vec<_> = line.split_whitespace().collect();
    let started = words.get(2..6)?.concat().replace(':', "");
    Some(Process { parent: words[0].parse().ok()?, name: words[6..].join(" "), started })
}
