//! Files as people keep them.

use std::fs;

use super::{ONE_SERVER, read, round_trip, run, succeed};
use crate::support::Sandbox;

#[test]
fn the_encoding_stays() {
    let text = ONE_SERVER.replace("files", "fichiers é").replace(", ", ",\r\n  ");
    let (installed, _) = round_trip("a.json", &text, "");
    assert_eq!(installed.matches('\n').count(), installed.matches("\r\n").count());
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (encode, mark) in encoders.map(|encode| (encode, "\u{feff}")).into_iter().chain([(encoders[0], "")]) {
        let sandbox = Sandbox::new();
        let path = sandbox.write("a.json", encode(&format!("{mark}{text}")));
        succeed(&sandbox, "install --file a.json --program /bin/toolsight");
        assert_eq!(fs::read(&path).unwrap(), encode(&format!("{mark}{installed}")));
        succeed(&sandbox, "uninstall --file a.json");
        assert_eq!(fs::read(&path).unwrap(), encode(&format!("{mark}{text}")));
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1, "no backup, state or draft is left");
    }
}

#[test]
fn a_file_without_servers_needs_no_change() {
    for text in ["", "\n", "// none\n", "{}", r#"{"mcpServers": null}"#] {
        let (after, said) = round_trip("a.json", text, "");
        assert_eq!(after, text);
        assert!(said.starts_with("a.json lists no server under mcpServers, "), "{said}");
    }
}

#[test]
fn half_a_surrogate_pair_and_deep_nesting_elsewhere_do_no_harm() {
    let deep = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
    let text = ONE_SERVER.replacen('{', &format!(r#"{{"history": "\ud83d", "deep": {deep}, "#), 1);
    assert!(round_trip(".claude.json", &text, "").0.contains("/bin/toolsight"));
}

#[test]
fn a_bad_file_is_left_alone_with_its_line() {
    for (name, bytes, reason) in [
        ("a.json", &b"{\n\"key\": \"SECRET\"\n\"b\": 1}"[..], "line 3, column 1: expected"),
        ("a.json", b"{\n/* open", "line 2, column 1: this comment is not closed"),
        ("a.json", b"{\"a\": [,]}", "line 1, column 8"),
        ("a.json", b"\n[]", "line 2, column 1: expected an object"),
        ("a.json", b"{\n// caf\xe9\n}", "line 2: this line is not UTF-8"),
        ("a.toml", b"a = 1\na = 'SECRET'", "line 2, column 1: duplicate key"),
    ] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(name, bytes);
        let done = run(&sandbox, &format!("install --file {name}"));
        assert_eq!(done.code, 2);
        assert!(done.stderr.contains(reason) && !done.stderr.contains("SECRET"), "{done:?}");
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
fn a_missing_file_or_a_folder_is_a_wrong_call() {
    let sandbox = Sandbox::new();
    for (name, reason) in [("absent.json", "cannot read absent.json"), (".", "not a regular file")] {
        let done = run(&sandbox, &format!("install --file {name}"));
        assert!(done.code == 2 && done.stderr.contains(reason), "{done:?}");
    }
}

#[test]
fn a_read_only_file_is_left_alone() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.json", ONE_SERVER);
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let done = run(&sandbox, "install --file a.json");
    assert!(done.code == 2 && done.stderr.contains("read-only"), "{done:?}");
    assert_eq!(read(&sandbox, "a.json"), ONE_SERVER);
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_its_target_is_replaced_whole() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let sandbox = Sandbox::new();
    let target = sandbox.write("dotfiles/mcp.json", ONE_SERVER);
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/mcp.json", sandbox.path("a.json")).unwrap();
    let reader = fs::File::open(&target).unwrap();
    succeed(&sandbox, "install --file a.json");
    assert!(sandbox.path("a.json").is_symlink());
    assert!(read(&sandbox, "dotfiles/mcp.json").contains("wrap"));
    assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(reader).unwrap(), ONE_SERVER);
}

#[cfg(unix)]
#[test]
fn a_hard_link_stays_one() {
    let sandbox = Sandbox::new();
    fs::hard_link(sandbox.write("dotfiles/mcp.json", ONE_SERVER), sandbox.path("a.json")).unwrap();
    succeed(&sandbox, "install --file a.json");
    assert!(read(&sandbox, "dotfiles/mcp.json").contains("wrap"));
}

#[cfg(unix)]
#[test]
fn no_host_is_pointed_at_a_cache_that_will_be_cleared() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", ONE_SERVER);
    let script = "mkdir -p _npx/1 && cp \"$0\" _npx/1/ && _npx/1/toolsight install --file a.json";
    let refused = sandbox.shell(script).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("is in a cache"));
    assert_eq!(read(&sandbox, "a.json"), ONE_SERVER);
}
