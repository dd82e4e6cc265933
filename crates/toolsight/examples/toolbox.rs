//! Calls four tools that go wrong in different ways, and prints what a model would read.

use std::time::Duration;

use toolsight::serde_json::json;
use toolsight::{Budget, Config, Outcome, Tool, Toolbox, schemars, serde, tokio};

const CONFIG: &str = r#"
[tools.get_contact]
empty_means = "not_found"
messages.not_found = "No contact with id {id}."

[tools.issue_refund]
timeout = 0.2
"#;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(crate = "toolsight::serde")]
struct ById {
    id: usize,
}

async fn issue_refund(ById { id }: ById) -> Result<Outcome, Outcome> {
    tokio::time::sleep(Duration::from_secs(60)).await;
    Ok(Outcome::ok(format!("Refunded order {id}.")))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut toolbox = Toolbox::with_config(Config::parse(CONFIG)?)?;
    toolbox
        .add_fn(Tool::new("get_contact", "Looks up a contact.").read_only(), |_: ById| Ok(json!({})))?
        .add_fn(Tool::new("list_orders", "Lists orders.").read_only(), |()| {
            Ok(json!({"error": "Rate limit exceeded"}))
        })?
        .add_fn(Tool::new("get_plan", "Names a plan.").read_only(), |ById { id }| Ok(["free", "team"][id]))?
        .add_async_fn(Tool::new("issue_refund", "Refunds an order."), issue_refund)?;

    let calls = [
        ("get_contact", json!({"id": 4821})),
        ("list_orders", json!({})),
        ("get_plan", json!({"id": 2})),
        ("issue_refund", json!({"id": 7})),
    ];
    toolbox.call_many(calls).await;
    println!("{}", toolbox.history().render(Budget::default()));
    Ok(())
}
