use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::RunOptions;
use crate::store::{History, Location, Retention};

fn run_with_result(folder: &TempDir) -> (Run, String) {
    let history = History::new(Location::File(folder.path().join("history.db")), Retention::default());
    let run = Run::new(RunOptions { store: Some(Arc::new(history)), ..RunOptions::default() });
    let id = run
        .observe(Call::new(Tool::named("list"), json!({})), Response::Text("[1, 2]".into()))
        .observation
        .id;
    (run, id)
}

#[test]
fn the_name_suits_any_provider() {
    assert_eq!(tool("@acme/Shop DB é").name, "acme_Shop_DB_read_result");
    assert_eq!(tool("漢").name, "toolsight_read_result");
    assert_eq!(tool(&"s".repeat(99)).name, "read_result");
    assert!(tool("shop").is_read_only());
}

#[tokio::test]
async fn another_runs_result_can_be_hidden() {
    let folder = TempDir::new().unwrap();
    let (run, id) = run_with_result(&folder);
    let call = Call::new(tool("shop"), json!({ "id": id }));
    let own = answer_within(&run, &FrontEnd::default(), call.clone(), |owner| owner == run.id()).await;
    assert_eq!((own.status, &own.id), (Status::Ok, &id));
    let other = answer_within(&run, &FrontEnd::default(), call, |_| false).await;
    assert_eq!(
        (other.status, other.message),
        (Status::NotFound, Some(format!("The id \"{id}\" is unknown.")))
    );
}

#[tokio::test]
async fn without_a_worker_jq_offers_the_other_ways() {
    let folder = TempDir::new().unwrap();
    let (run, id) = run_with_result(&folder);
    set_jq_command(JqCommand::of_toolsight(folder.path().join("absent")));
    let observation = answer(&run, Call::new(tool("shop"), json!({ "id": id, "jq": "add" }))).await;
    assert_eq!(observation.status, Status::Unavailable);
    assert!(observation.text.contains("Next: use grep"));
}
