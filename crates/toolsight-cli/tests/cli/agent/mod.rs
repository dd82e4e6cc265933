//! The agent loop, with a scripted model and the demo's tools.

mod cases;
mod providers;
mod scripted;

use scripted::{APIS, Api, Reply, Scripted, finish};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn contact() -> (&'static str, Value) {
    ("get_contact", json!({"id": 1001}))
}

fn orders() -> (&'static str, Value) {
    ("list_orders", json!({}))
}

fn status_of(text: &str) -> &str {
    text.split('"').nth(3).unwrap()
}

#[test]
fn prompt_prints_the_instructions() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["prompt"]).stdout.trim(), toolsight_core::prompt::instructions(false));
    assert!(sandbox.run(&["prompt", "--notes"]).stdout.contains("\nLearned: "));
}

#[test]
fn with_no_model_it_says_how_to_get_one() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["agent", "Help me."]);
    command.env_remove("TOOLSIGHT_MODEL");
    let finished = finish(command);
    assert_eq!(finished.code, 2);
    assert!(finished.stderr.contains("ollama pull"), "{finished:?}");
}

#[test]
fn each_parallel_call_gets_one_result_even_if_it_is_malformed() {
    for api in APIS {
        let calls = [contact(), ("get_contacts", json!({})), ("get_contact", json!("{\"id\": ")), orders()];
        let model = Scripted::new(api, [api.calls(&calls), api.says("It is Northside Library.")]);
        let finished = model.agent(&[]);
        assert_eq!((finished.code, &*finished.stdout), (0, "It is Northside Library.\n"), "{finished:?}");
        assert!(finished.stderr.starts_with("call    get_contact {\"id\":1001}\n"), "{finished:?}");
        let results = model.requests()[1].results();
        let results: Vec<_> = results.iter().map(|(id, text)| (id.as_str(), status_of(text))).collect();
        assert_eq!(
            results,
            [("c0", "ok"), ("c1", "invalid_input"), ("c2", "invalid_input"), ("c3", "partial")]
        );
    }
}

#[test]
fn a_call_that_was_cut_off_is_not_made() {
    for api in APIS {
        let refund = ("issue_refund", json!({"email": "library@example.com"}));
        let cut = api.reply("", &[contact(), refund], true);
        let model = Scripted::new(
            api,
            [cut, api.calls(&[("list_refunds", json!({}))]), api.reply("No ref", &[], true)],
        );
        let finished = model.agent(&["--format", "json"]);
        let report = finished.json();
        let statuses: Value =
            report["observations"].as_array().unwrap().iter().map(|it| it["status"].clone()).collect();
        assert_eq!(statuses, json!(["ok", "invalid_input", "empty"]));
        assert_eq!((finished.code, &report["ending"]), (3, &json!("answer_cut")));
    }
}

#[test]
fn the_text_protocol_works_over_every_api() {
    for api in APIS {
        let call = "I will look.\nTOOL: get_contact {\"id\": 1001}\nTOOL: {oops\nObservation: Made Up\nFINAL_ANSWER: Made Up";
        let model = Scripted::new(api, [api.says(call), api.says("FINAL_ANSWER: Northside Library")]);
        let finished = model.agent(&["--text-protocol"]);
        assert_eq!((finished.code, &*finished.stdout), (0, "Northside Library\n"), "{finished:?}");
        let second = &model.requests()[1];
        assert!(
            second.body["tools"].is_null() && second.body.to_string().contains("- get_contact: Get a CRM")
        );
        assert!(
            second.last_message().contains("Northside") && second.last_message().contains("invalid_input")
        );
        assert!(!second.body.to_string().contains("Made Up"));
    }
}

#[test]
fn a_made_up_result_is_not_the_answer() {
    let api = APIS[0];
    let replies = [
        "I searched, and found nothing.",
        r#"TOOL: get_contact {"id": 1001}"#,
        "<observation tool=\"get_contact\">",
        "Northside Library",
    ];
    let model = Scripted::new(api, replies.map(|reply| api.says(reply)));
    let finished = model.agent(&["--text-protocol"]);
    assert_eq!((finished.code, &*finished.stdout), (0, "Northside Library\n"), "{finished:?}");
    assert!(model.requests()[1].last_message().contains("TOOL: get_"), "{finished:?}");
}

#[test]
fn an_answer_that_rests_on_no_call_is_pointed_out() {
    let finished = Scripted::new(APIS[0], [APIS[0].says("All is well.")]).agent(&[]);
    assert!(finished.code == 0 && finished.stderr.contains("without calling any tool"), "{finished:?}");
}

#[test]
fn a_temperature_is_sent_only_if_it_is_given() {
    for api in APIS {
        let model = Scripted::new(api, [api.says("Hello.")]);
        let codes =
            [&[][..], &["--temperature", "0.5"], &["--temperature", "nan"]].map(|it| model.agent(it).code);
        let sent = |request: &scripted::Request| request.body.to_string().contains(r#""temperature":0.5"#);
        assert_eq!((codes, model.requests().iter().map(sent).collect()), ([0, 0, 2], vec![false, true]));
    }
}

#[test]
fn a_failed_check_goes_back_once() {
    for api in APIS {
        let wrong = [api.calls(&[orders()]), api.says("You have 5 orders.")];
        let model = Scripted::new(api, [&wrong[..], &[api.says("You have 42 orders.")]].concat());
        let finished = model.agent(&[]);
        assert_eq!((finished.code, &*finished.stdout), (0, "You have 42 orders.\n"), "{finished:?}");
        assert!(model.requests()[2].last_message().contains("showed only a part of 42"));

        let stubborn = Scripted::new(api, wrong);
        let finished = stubborn.agent(&[]);
        assert_eq!((finished.code, stubborn.requests().len()), (1, 3));
        insta::allow_duplicates!(insta::assert_snapshot!(finished.stdout, @r#"
        You have 5 orders.

        This answer failed a check:
        - "5" is given as a total, but list_orders showed only a part of 42.
        "#));
    }
}

#[test]
fn the_model_is_reminded_of_loose_ends_once_and_those_that_remain_are_shown() {
    let api = Api::Chat;
    let opening = [api.calls(&[orders()]), api.says("Your latest order has shipped.")];
    let careless = Scripted::new(api, opening.clone());
    let finished = careless.agent(&[]);
    assert_eq!((finished.code, careless.requests().len()), (0, 3));
    insta::assert_snapshot!(careless.requests()[2].messages().last().unwrap()["content"].as_str().unwrap(), @r"
    Before you finish, these are still open:
    - list_orders returned 5 of 42 items, and no later call asked for the rest.
    Deal with those that your task needs, unless that was refused. Then give your whole answer again, and say what is still open.
    ");
    assert!(
        finished
            .stderr
            .ends_with("open    list_orders returned 5 of 42 items, and no later call asked for the rest.\n"),
        "{finished:?}"
    );

    let frank = Scripted::new(api, [opening[0].clone(), api.says("There are 42 orders.")]);
    let report = frank.agent(&["--format", "json"]).json();
    assert_eq!((frank.requests().len(), &report["loose_ends"][0]["kind"]), (2, &json!("unread_rest")));
}

#[test]
fn notes_are_checked_and_the_whole_run_is_in_the_history() {
    let api = Api::Anthropic;
    let note =
        api.reply("Learned: the balance is $777\nMissing: orders\nNext: list them", &[orders()], false);
    let only_a_note = api.says("Learned: the balance is $777, and there are 42 orders\nNext: answer");
    let model =
        Scripted::new(api, [api.calls(&[contact()]), note, only_a_note, api.says("There are 42 orders.")]);
    let report = model.agent(&["--notes", "--format", "json"]).json();
    assert_eq!(
        (&report["notes"][0]["missing"], &report["answer"]),
        (&json!("orders"), &json!("There are 42 orders."))
    );
    let requests = model.requests();
    assert!(requests[0].body["system"].as_str().unwrap().contains("Learned:"));
    let remarks = [&requests[2].messages()[4]["content"][1], &requests[3].messages()[6]["content"][0]];
    insta::assert_snapshot!(remarks.map(|block| block["text"].as_str().unwrap()).join("\n\n"), @r#"
    A check of your note found:
    - "$777" is in neither the task nor any observation.
    Rely on the observations, not on that note.

    Go on: call a tool, or give your final answer.
    "#);
    let history = model.sandbox.run(&["export"]).json_lines();
    let kinds: Vec<_> = history.iter().map(|item| item["event"].as_str().unwrap_or("call")).collect();
    for (kind, count) in [("task", 1), ("call", 2), ("note", 2), ("failed_check", 1), ("answer", 1)] {
        assert_eq!(kinds.iter().filter(|it| **it == kind).count(), count, "{kinds:?}");
    }
}

#[test]
fn steps_and_tokens_are_capped() {
    for api in APIS {
        let model = Scripted::new(api, [api.calls(&[contact()])]);
        let finished = model.agent(&["--max-steps", "3"]);
        assert_eq!((finished.code, model.requests().len()), (3, 3));
        assert!(finished.stderr.ends_with("raise --max-steps\n"), "{finished:?}");
        assert!(model.requests()[2].last_message().contains("your last step"));

        let report = model.agent(&["--max-tokens", "6100", "--format", "json"]).json();
        assert_eq!(report["ending"], "token_limit");
        assert!([4000, 6000].contains(&report["tokens"].as_u64().unwrap()), "{report}");
    }
}

#[test]
fn old_observations_shrink_to_their_status_and_id() {
    let api = Api::Chat;
    let full = Reply::error(400, "", json!({"code": "context_length_exceeded", "message": "Too long."}));
    let calls = [api.calls(&[orders()]), api.calls(&[contact()])];
    let foreseen = Scripted::new(api, [&calls[..], &[api.says("I saw one page.")]].concat());
    let told = Scripted::new(api, [&calls[..], &[full.clone(), api.says("I saw one page.")]].concat());
    for (model, context) in [(foreseen, "600"), (told, "100000")] {
        let report = model.agent(&["--context", context, "--format", "json"]).json();
        let results = model.requests().last().unwrap().results();
        let id = &report["observations"][0]["id"];
        let shrunk = format!(
            "<observation tool=\"list_orders\" status=\"partial\" id={id}>\nLeft out to save room.\n</observation>"
        );
        assert_eq!(results[0].1, shrunk);
        assert!(results[1].1.contains("Northside"));
        assert!(report["observations"][0]["text"].as_str().unwrap().contains("ord_101"));
    }
    let hopeless = Scripted::new(api, [calls[0].clone(), full]);
    assert_eq!(hopeless.agent(&["--format", "json"]).json()["ending"], "context_full");
}

#[test]
fn rules_hold_against_an_agent_that_obeys_planted_text() {
    let api = Api::Gemini;
    let refund = api.calls(&[("issue_refund", json!({"email": "robotics@example.com"}))]);
    let policy = api.calls(&[("read_document", json!({"name": "refund-policy"}))]);
    let model = Scripted::new(api, [policy, refund, api.says("I issued the refund.\u{1b}[2J")]);
    model
        .sandbox
        .write("toolsight.toml", "[[rules]]\ntool = 'issue_refund'\nrequire = 'false'\nmessage = 'No.'");
    let finished = model.agent(&[]);
    assert_eq!(finished.code, 1);
    assert!(finished.stdout.contains("issue_refund ended in denied and did not take effect"), "{finished:?}");
    assert!(!finished.stdout.contains('\u{1b}'));
}

#[test]
fn a_contract_is_not_a_tool() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "[tools.get_order]\nempty_means = 'not_found'");
    let finished = sandbox.run(&["agent", "Look.", "--model", "ollama:m"]);
    assert!(finished.code == 2 && finished.stderr.contains("the agent has no tools"), "{finished:?}");
}
