//! Fills in `${…}` as hosts do, so that a check starts what the host would start.

use std::env;
use std::path::{MAIN_SEPARATOR_STR, Path};

use super::host::Host;

/// Fails with the name of a variable that only the host can fill. An unset one stays as it is written,
/// since `wrap` may find it in the entry's own `env`.
pub fn expand(text: &str, host: Host, workspace: &Path) -> Result<String, String> {
    let usual = match host {
        Host::OpenCode => text.replace("{env:", "${env:").replace("{file:", "${file:"),
        // It fills in nothing, and `wrap` takes its variables from the environment.
        Host::Codex => return Ok(text.to_owned()),
        _ => text.to_owned(),
    };
    let (mut text, mut expanded) = (&*usual, String::new());
    if let (true, Some(home)) = (text.starts_with("~/"), value("userHome", workspace)) {
        (expanded, text) = (home, &text[1..]);
    }
    while let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        expanded.extend([before, &value(name, workspace).ok_or_else(|| format!("${{{name}}}"))?]);
        text = after;
    }
    Ok(expanded + text)
}

fn value(name: &str, workspace: &Path) -> Option<String> {
    let text = |path: &Path| Some(path.to_str()?.to_owned());
    match (name, name.split_once(':')) {
        ("workspaceFolder" | "workspaceRoot" | "cwd", _) => text(workspace),
        ("workspaceFolderBasename", _) => text(workspace.file_name()?.as_ref()),
        ("userHome", _) => text(&env::home_dir()?),
        ("pathSeparator" | "/", _) => Some(MAIN_SEPARATOR_STR.to_owned()),
        (_, Some(("env", variable))) => Some(env::var(variable).unwrap_or_default()),
        (_, Some((variable, default))) => {
            let default = default.strip_prefix('-')?;
            Some(env::var(variable).unwrap_or_else(|_| default.to_owned()))
        }
        (_, None) => Some(env::var(name).unwrap_or_else(|_| format!("${{{name}}}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_variables_are_filled_and_prompts_are_named() {
        let expand = |text| expand(text, Host::Cursor, Path::new("/src/app"));
        assert_eq!(
            expand("${workspaceFolder}/a ${workspaceFolderBasename} ${").unwrap(),
            "/src/app/a app ${"
        );
        assert_eq!(expand("${NOT_SET_7:-x}|${env:NOT_SET_7}|${NOT_SET_7}").unwrap(), "x||${NOT_SET_7}");
        assert_eq!(expand("Bearer ${input:token}").unwrap_err(), "${input:token}");
    }
}
