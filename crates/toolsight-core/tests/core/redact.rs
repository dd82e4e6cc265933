use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use toolsight_core::Response;
use toolsight_core::config::Config;
use toolsight_core::redact::Redactor;

const SECRET: &str = r#"p@ss/"wörd" &42+x"#;

fn knowing(secret: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.add(secret);
    redactor
}

fn masking(settings: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.mask(&Config::parse(&format!("[redact]\n{settings}")).unwrap().redact);
    redactor
}

#[test]
fn a_credential_is_found_in_every_spelling() {
    let spellings = [
        SECRET,
        r#"p@ss\/\"w\u00f6rd\" \u002642+x"#,
        r#"p@ss/\\\"w\\u00F6rd\\\" &42+x"#,
        "p%40ss%2F%22w%C3%B6rd%22%20%2642%2Bx",
        "p%40ss/%22w%c3%b6rd%22+%2642%2bx",
        "p@ss/&quot;wörd&quot; &amp;42+x",
    ];
    let redactor = knowing(SECRET);
    for spelling in spellings {
        assert_eq!(redactor.text(&format!("key={spelling};")), "key=[redacted];");
    }
    for user in ["a", "ab", "abc"] {
        let header = STANDARD.encode(format!("{user}:{SECRET}"));
        let left = redactor.text(&header).replace("[redacted]", "");
        assert!(left.len() <= 9, "{left}");
    }
}

#[test]
fn json_stays_json_with_its_other_bytes() {
    let inner = json!({"echo": SECRET}).to_string();
    let result = format!(r#"{{"n": 19.90, "s": "\u00e9", "text": {}}}"#, json!(inner));
    assert_eq!(
        knowing(SECRET).text(&result),
        r#"{"n": 19.90, "s": "\u00e9", "text": "{\"echo\":\"[redacted]\"}"}"#
    );
    assert_eq!(knowing("48214821").text("[48214821, 1]"), r#"["[redacted]", 1]"#);
    assert_eq!(
        masking(r"patterns = ['tok_\S+']").text(r#"{"a":"x\ntok_1","b":2}"#),
        r#"{"a":"x\n[masked]","b":2}"#
    );
}

#[test]
fn credentials_are_taken_from_headers_and_urls() {
    let mut redactor = Redactor::default();
    redactor.add_header("Authorization", &format!("Basic {}", STANDARD.encode("jo:first-one")));
    redactor.add_header("X-Api-Key", "second-one");
    redactor.add_header("Accept", "application/json");
    redactor.add_url("https://jo:third%2Fone@example.com/mcp?sort_key=json&author=json&max_tokens=json&access_token=fourth-one#top");
    assert_eq!(
        redactor.text("first-one second-one third/one fourth-one application/json"),
        "[redacted] [redacted] [redacted] [redacted] application/json"
    );
    assert!(!format!("{redactor:?}").contains("one"));
}

#[test]
fn a_setting_in_a_query_is_no_credential() {
    let mut redactor = Redactor::default();
    redactor.add_url(
        "https://example.com/?sort_key=created_at&key=name&auth=none&signature=False&sig=2026&token=s3cr3t",
    );
    assert_eq!(
        redactor.text("created_at name none False 2026 s3cr3t"),
        "created_at name none False 2026 [redacted]"
    );
}

#[test]
fn masking_is_opt_in() {
    let text = format!(
        r#"{{"Password": {{"old": "x"}}, "note": "AKIA{}", "password": null, "of": "password", "id": 7}}"#,
        "A".repeat(16)
    );
    assert_eq!(masking("").text(&text), text);
    assert_eq!(
        masking("known_tokens = true\nkeys = ['password']").text(&text),
        r#"{"Password": "[masked]", "note": "[masked]", "password": null, "of": "password", "id": 7}"#
    );
}

#[test]
fn a_keys_value_is_masked_in_whatever_text_holds_it() {
    let redactor = masking("keys = ['password']");
    for (text, clean) in [
        ("{'Password': 'hunter22', 'n': 1}", "{'Password': '[masked]', 'n': 1}"),
        (r#"[{'password': "it's"}, {'password': None}]"#, "[{'password': '[masked]'}, {'password': None}]"),
        ("{'password': {'old': b'x'}, 'of': 'password'}", "{'password': '[masked]', 'of': 'password'}"),
        ("User(name='Jo', password='a b')", "User(name='Jo', password='[masked]')"),
        ("Got:\n{\"password\": 4821}", "Got:\n{\"password\": \"[masked]\"}"),
        (r#"{"n": 1, "password": "hunt"#, r#"{"n": 1, "password": "[masked]""#),
        (r#"body="{\"password\":\"a\\\"b\",\"n\":1}""#, r#"body="{\"password\":\"[masked]\",\"n\":1}""#),
        (r#"{"text": "{'password': 'x'}"}"#, r#"{"text": "{'password': '[masked]'}"}"#),
        ("Reset your password: it's easy.", "Reset your password: it's easy."),
    ] {
        assert_eq!(redactor.text(text), clean);
        assert!(!redactor.string(&mut clean.to_owned()), "{clean}");
    }
}

#[test]
fn a_key_that_mcp_uses_too_is_masked_only_in_the_tools_data() {
    let mut redactor = masking("keys = ['content', 'type', 'text', 'isError', 'code', 'message']");
    redactor.add("text");
    let result = |secret: &str| {
        let data = json!({"content": secret, "rows": [{"type": secret}]});
        let text = json!({"type": "text", "text": data.to_string(), "_meta": {"type": secret}});
        let resource = json!({"type": "resource", "resource": {"uri": "a:b", "text": "plain"}});
        Response::Mcp(
            json!({"content": [text, resource], "structuredContent": data, "isError": true}).to_string(),
        )
    };
    let error = |secret: &str| {
        Response::RpcError(json!({"code": -32602, "message": "no", "data": {"code": secret}}).to_string())
    };
    for (mut response, clean) in [(result("x"), result("[masked]")), (error("x"), error("[masked]"))] {
        assert!(redactor.response(&mut response));
        assert_eq!(response, clean);
    }
}

#[test]
fn an_ordinary_header_is_no_credential() {
    let is_hidden = |name, value| {
        let mut redactor = Redactor::default();
        redactor.add_header(name, value);
        redactor.text(value) != value
    };
    for (name, value) in [
        ("X-Stage", "preproduction"),
        ("X-Partition-Key", "eu-west-1"),
        ("X-Workspace", "550e8400-e29b-41d4-a716-446655440000"),
        ("X-Team-Id", "0123456789abcdef0123456789abcdef"),
        ("X-Use-Auth", "false"),
        ("User-Agent", "Acme Agent/2.1"),
    ] {
        assert!(!is_hidden(name, value), "{name}");
    }
    for (name, value) in [
        ("X-Shop", "Bearer opaque"),
        ("X-Shop-Key", "k81xq0z"),
        ("X-Shop", "0123456789abcdef01"),
        ("Cookie", "a=b1"),
    ] {
        assert!(is_hidden(name, value), "{name}: {value}");
    }
}

#[test]
fn password_like_arguments_are_told_from_others() {
    let masked = |arguments: serde_json::Value| {
        let redactor = Redactor::default().with_passwords_in(&arguments.clone().into())?;
        Some(redactor.text(&arguments.to_string()).into_owned())
    };
    for arguments in [
        json!({"user": {"newPassword": "s3cr3t"}}),
        json!({"client_secret": "s3cr3t", "note": "it is s3cr3t"}),
        json!({"headers": {"X-API-Key": "s3cr3t"}}),
        json!({"fields": [{"name": "Password", "value": "s3cr3t"}]}),
        json!({"sql": "create user ada with password 's3cr3t';"}),
        json!({"sql": "EXECUTE 'ALTER USER ada IDENTIFIED BY ''s3cr3t'''"}),
        json!({"argv": ["login", "--password", "s3cr3t"]}),
        json!({"command": "PGPASSWORD='s3cr3t' psql"}),
        json!({"command": "curl -H 'Authorization: Bearer s3cr3t' localhost"}),
        json!({"url": "https://example.com/?api_key=s3cr3t"}),
    ] {
        assert!(masked(arguments.clone()).is_some_and(|text| !text.contains("s3cr3t")), "{arguments}");
    }
    assert_eq!(masked(json!({"pin": 123, "n": 123})).unwrap(), r#"{"pin":"[masked]","n":123}"#);
    for arguments in [
        json!({"page_token": "CgwI8a7f", "nextToken": "CgwI8a7f", "max_tokens": 100, "token": "USDC"}),
        json!({"key": "user:17", "signature": "fn main()", "author": "Ada", "use_password": true}),
        json!({"content": "connect(password=password)\npassword = input()\nexport API_TOKEN=$OTHER"}),
        json!({"sql": "SELECT 'PASS: every row'", "command": "psql postgres://${USER}:${WORD}@db"}),
        json!({"command": "git clone ssh://deploy@host/repo && docker login --password-stdin registry"}),
    ] {
        assert_eq!(masked(arguments), None);
    }
}

#[test]
fn well_known_forms_are_masked_and_lines_keep_their_numbers() {
    let redactor = Redactor::of_known_tokens();
    let key = ["-----BEGIN PRIVATE", " KEY-----\nabc\n-----END PRIVATE", " KEY-----\nafter"].concat();
    assert_eq!(redactor.text(&key), "[masked]\n\n\nafter");
    assert_eq!(redactor.text("at redis://:pw1@cache/0"), "at redis://:[masked]@cache/0");
    assert_eq!(
        redactor.text(&json!([format!("a\nnpm_{}", "x1".repeat(18))]).to_string()),
        r#"["a\n[masked]"]"#
    );
    for text in
        ["task-write-the-quarterly-report-for-the-board", "Bearer YOUR_ACCESS_TOKEN", "db://me:${PW}@host"]
    {
        assert_eq!(redactor.text(text), text);
    }
}

fn masked(arguments: &str, text: &str) -> String {
    let (known, arguments) =
        (Redactor::of_known_tokens(), toolsight_core::json::RawJson::parse(arguments).unwrap());
    known.with_passwords_in(&arguments).unwrap_or(known).text(text).into_owned()
}

#[test]
fn a_short_password_is_not_masked_inside_other_data() {
    assert_eq!(masked(r#"{"password":"port"}"#, "imported with port"), "imported with [masked]");
    assert_eq!(
        masked(r#"{"pin":"2500"}"#, r#"{"pin":"2500","due":2500}"#),
        r#"{"pin":"[masked]","due":2500}"#
    );
    let slug = "sk-learn-pipelines-for-beginners-part-two";
    assert_eq!(masked("{}", slug), slug);
    assert_eq!(masked("{}", &format!("sk-{}", "0f3a".repeat(8))), "[masked]");
}

#[test]
fn passwords_after_short_options_are_masked_only_for_programs_that_take_them_so() {
    for (line, expected) in [
        ("mysqldump -u app -pkiln9 shop", "mysqldump -u app [masked] shop"),
        ("cd a && curl -u 'ada:Gl4ze-red' $URL", "cd a && curl -u 'ada:[masked]' $URL"),
        ("sshpass -p kiln9 ssh -p 2222 host", "sshpass -p [masked] ssh -p 2222 host"),
        ("docker login -u ada -p kiln9", "docker login -u ada -p [masked]"),
        ("docker run -u 1000:1000 -p 3306:3306 mysql", "docker run -u 1000:1000 -p 3306:3306 mysql"),
        ("mkdir -p build; cp -pr src out", "mkdir -p build; cp -pr src out"),
    ] {
        assert_eq!(masked(&serde_json::json!({ "command": line }).to_string(), line), expected);
    }
}
