use toolsight_core::config::Config;
use toolsight_core::config::declared::{Piece, Template};

#[test]
fn only_braces_around_a_name_are_a_place() {
    let text = |text: &str| Piece::Text(text.into());
    let pieces = [text("a"), Piece::Input("b".into()), Piece::Variable("C".into()), text("{d} ${E}")];
    assert_eq!(Template::parse("a{b}${C}{{d}} ${{E}}").0, pieces);
    for plain in ["{ user { id } }", "{print $1}", "{{.Name}}", "a{2,3}", "{}", "{", "{é", "${1}", "}{{"] {
        assert_eq!(Template::parse(plain).0, [text(plain)]);
    }
}

#[test]
fn mistakes_name_their_line_and_the_fix() {
    let tables = [
        "http.url = 'https://example.com/{di}'",
        "http.url = 'https://example.com/{TOKEN}'",
        "http.url = 'https://{id}.example.com/'",
        "http.url = 'https://example.com{id}'",
        "http.url = 'https://example.com:{id}/'",
        "http.url = '${BASE}{id}'",
        "http.url = '{id}://example.com/'",
        "http.url = 'example.com/{id}'",
        "http.url = 'https://example.com/#{id}'",
        "http.url = 'https://example.com/{a}'\ninputs.a = { required = false }",
        "http.method = 'get'",
        "http.method = 'POST'",
        "http = { url = 'https://example.com', headers.Host = '{id}' }",
        "http = { url = 'https://example.com', headers.'A: b' = 'c' }",
        "http = { url = 'https://example.com', body.a = '{id}' }",
        "http = { url = 'https://example.com', method = 'PUT', body = '{\"a\": {id}}' }",
        "http = { url = 'https://example.com', method = 'PUT', body.a = 1 }",
        "http.url = 'https://example.com'\ncommand = ['a']",
        "command = 'wc -l {id}'",
        "command = []",
        "command = ['./{id}']",
        "command = ['wc']",
        "command = { argv = ['ls'], directory = '{id}' }",
        "command = { args = ['ls'] }",
        "command = ['env', '/bin/bash', '-e', '-lc', 'echo {id}']",
        "command = ['python3.12', '-c', 'print({id})']",
        "command = ['cmd.exe', '/c', 'echo', '{id}']",
        "command = ['head', '-n', '{n}', '{id}']\ninputs.n = { required = false }",
        "inputs.a = 'int'",
        "inputs.a = { typ = 'string' }",
        "inputs.a = { optional = true }",
        "inputs.a = { type = 'integer', default = 'ten' }",
        "inputs.a = { minimum = 'ten' }",
        "",
    ];
    let report = tables.map(|table| {
        let error = Config::parse(&format!("[tools.t]\ninputs.id = 'integer'\n{table}")).unwrap_err();
        format!("{table}\n  {error}\n")
    });
    insta::assert_snapshot!(report.concat());
}

#[test]
fn inputs_beside_code_are_not_taken_for_code() {
    for words in [
        r#"'sh', '-c', 'echo "$1"', 'sh', '{id}'"#,
        "'python3', 'report.py', '-c', '{id}'",
        "'grep', '-c', '{id}'",
        "'bash', '-o', 'errexit', 'report.sh', '-c', '{id}'",
        "'python3', '-m', 'report', '-c', '{id}'",
        "'perl', '-Mstrict', 'report.pl', '{id}'",
        "'node', '--title={id}', 'report.js'",
        "'node', '-e', 'console.log(process.argv)', '--', '{id}'",
        "'pwsh', '-File', 'report.ps1', '{id}'",
    ] {
        Config::parse(&format!("tools.t = {{ inputs.id = 'string', command = [{words}] }}")).unwrap();
    }
}

#[test]
fn the_method_tells_whether_a_tool_writes_unless_the_owner_does() {
    for (method, said, read_only, repeatable) in [
        ("GET", "", true, true),
        ("GET", "read_only = false", false, false),
        ("GET", "idempotent = false", false, false),
        ("POST", "", false, false),
        ("POST", "read_only = true", true, true),
        ("PUT", "", false, true),
        ("DELETE", "idempotent = false", false, false),
    ] {
        let table =
            format!("[tools.t]\nhttp = {{ method = '{method}', url = 'https://example.com' }}\n{said}");
        let tool = Config::parse(&table).unwrap().tool("t").declared_tool("t");
        assert_eq!((tool.is_read_only(), tool.is_repeatable()), (read_only, repeatable), "{table}");
    }
}

#[test]
fn an_input_in_code_is_found_whatever_options_stand_around_it() {
    for words in [
        "'bash', '-o', 'errexit', '-c', 'echo {id}'",
        "'bash', '-euo', 'pipefail', '-c', 'echo {id}'",
        "'bash', '-c', '-e', 'echo {id}'",
        "'bash', '-ce', 'echo {id}'",
        "'sh', '-c', '--', 'echo {id}'",
        "'python3', '-W', 'ignore', '-c', '{id}'",
        "'python3', '-cprint({id})'",
        "'perl', '-lane', 'print {id}'",
        "'node', '--print', '{id}'",
        "'node', '--eval=f({id})'",
        "'php', '-r', 'echo {id};'",
    ] {
        let loaded = Config::parse(&format!("tools.t = {{ inputs.id = 'string', command = [{words}] }}"));
        assert!(loaded.is_err_and(|error| error.problem.contains("run as code")), "{words}");
    }
}
