use crate::support::Sandbox;

#[test]
fn every_shell_gets_our_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let done = Sandbox::new().run(&["completions", shell]);
        assert_eq!(done.code, 0);
        assert!(done.stdout.contains("uninstall") && done.stdout.contains("dry-run"), "{shell}");
    }
}

#[test]
fn an_unknown_shell_is_told_the_known_ones() {
    let done = Sandbox::new().run(&["completions", "csh"]);
    assert_eq!(done.code, 2);
    assert!(done.stderr.contains("bash"), "{done:?}");
}
