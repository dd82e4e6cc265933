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
    let name = |at: usize| {
        let file = command.get(at).and_then(|word| word.rsplit(['/', '\\']).next()).unwrap_or_default();
        file.to_lowercase().trim_end_matches(".exe").to_owned()
    };
    let has = |options: &[&str]| command.iter().any(|word| options.contains(&&*word.to_lowercase()));
    let first = name(1);
    match &*name(0) {
        "cmd" => has(&["/c"]),
        "powershell" | "pwsh" => has(&["-c", "-command"]),
        // The command of our packages is a script that starts us. On Windows, Python's is a program that starts a script.
        "node" | "python" => matches!(&*first, "toolsight" | "toolsight.js"),
        "toolsight" => cfg!(windows),
        shell if SHELLS.contains(&shell) => first.starts_with('-') && first.ends_with('c'),
        program => LAUNCHERS.contains(&program),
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
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let command = std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
    let command = String::from_utf8_lossy(&command).split(['\0', ' ']).map(String::from).collect();
    // The start time counts from the last boot.
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let started = format!("{}{}", boot.get(..8).unwrap_or_default(), fields.get(19)?);
    Some(Process { parent: fields.get(1)?.parse().ok()?, command, started })
}

#[cfg(windows)]
fn process(id: u32) -> Option<Process> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

    let (id, mut system) = (Pid::from_u32(id), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let found = system.process(id)?;
    Some(Process {
        parent: found.parent().map_or(0, Pid::as_u32),
        command: found.cmd().iter().map(|word| word.to_string_lossy().into()).collect(),
        started: found.start_time().to_string(),
    })
}

#[cfg(not(any(target_os = "linux", windows)))]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launchers_are_told_from_hosts() {
        let is_launcher = |line: &str| is_launcher(&line.split(' ').map(String::from).collect::<Vec<_>>());
        for line in [
            "/bin/bash -lc toolsight",
            "node /usr/bin/toolsight wrap",
            r"C:\WINDOWS\system32\CMD.EXE /d /s /C toolsight.cmd",
            "pwsh.exe -NoProfile -Command toolsight",
            r"C:\nodejs\node.exe C:\npm\toolsight\bin\toolsight.js wrap",
            r"C:\venv\Scripts\python.exe C:\venv\Scripts\toolsight.exe wrap",
        ] {
            assert!(is_launcher(line), "{line}");
        }
        for line in
            ["", "bash host.sh", "cmd.exe", "pwsh -File host.ps1", "node.exe host.js", "python agent.py"]
        {
            assert!(!is_launcher(line), "{line}");
        }
    }
}
