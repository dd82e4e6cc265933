//! Finds the program that has started us, behind any shells and launchers.

/// These stand between a host and one server, and end with that server. So does a shell with `-c`.
const LAUNCHERS: [&str; 6] = ["timeout", "uv", "uvx", "pipx", "npm", "disclaimer"];
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "fish"];

struct Process {
    parent: u32,
    command: Vec<String>,
    /// Tells it from an earlier process with the same id.
    started: String,
}

/// A name for the nearest ancestor that is no launcher, which no other process will ever have.
pub(crate) fn host_process() -> Option<String> {
    let mut id = process(std::process::id())?.parent;
    loop {
        let Process { parent, command, started } = process(id)?;
        if !is_launcher(&command) || parent <= 1 {
            return Some(format!("{id}-{started}"));
        }
        id = parent;
    }
}

fn is_launcher(command: &[String]) -> bool {
    let mut names = command.iter().map(|word| word.rsplit('/').next().unwrap_or_default());
    let (program, first) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
    LAUNCHERS.contains(&program)
        || (SHELLS.contains(&program) && first.starts_with('-') && first.ends_with('c'))
        // The Node package's command is a script that starts us.
        || (program == "node" && matches!(first, "toolsight" | "toolsight.js"))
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
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let command = std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
    let command = String::from_utf8_lossy(&command).split(['\0', ' ']).map(String::from).collect();
    // The start time counts from the last boot.
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let started = format!("{}{}", boot.get(..8).unwrap_or_default(), fields.get(19)?);
    Some(Process { parent: fields.get(1)?.parse().ok()?, command, started })
}

#[cfg(not(target_os = "linux"))]
fn process(id: u32) -> Option<Process> {
    let mut command = std::process::Command::new("/bin/ps");
    command.args(["-o", "ppid=", "-o", "lstart=", "-o", "args=", "-p", &id.to_string()]);
    let line = String::from_utf8(command.env_clear().env("TZ", "UTC").output().ok()?.stdout).ok()?;
    let words: Vec<_> = line.split_whitespace().collect();
    let started = words.get(2..6)?.concat().replace(':', "");
    Some(Process {
        parent: words[0].parse().ok()?,
        command: words[6..].iter().map(|&it| it.into()).collect(),
        started,
    })
}
