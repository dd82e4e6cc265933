//! What the model and the client learn when a server has lost its state or changed its tools.

use toolsight::Toolbox;
use toolsight::mcp::Client;

use super::*;

impl Stage {
    async fn pay(&mut self, cents: u32) -> Value {
        let params = json!({"name": "pay", "arguments": {"cents": cents}});
        self.round_trip("tools/call", params, text_result("Paid.")).await
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_write_after_a_restart_is_held_back_and_takes_nothing_from_a_cap() {
    let capped = configured("[[rules]]\ntool = 'pay'\nmax_calls = 2");
    let mut stage = Stage::with(capped, RelayOptions::default()).await;
    stage.pay(1).await;
    stage.restart_with(tools()).await;
    stage.client_says(call(1, "pay"));
    insta::assert_snapshot!(text(&stage.client_hears().await["result"]));
    stage.server_hears_nothing().await;
    let next = stage.pay(2).await;
    assert!(status(&next) == "ok" && !text(&next).contains("restart"), "{next}");
}

#[tokio::test(start_paused = true)]
async fn writes_that_wait_while_the_server_dies_are_all_held_back() {
    let mut stage = Stage::new().await;
    stage.pay(1).await;
    [call(1, "pay"), call(2, "pay")].iter().for_each(|call| stage.client_says(call));
    stage.restart_with(tools()).await;
    for _ in 0..2 {
        assert_eq!(status(&stage.client_hears().await["result"]), "denied");
    }
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn a_read_tells_of_the_restart_once_and_then_writes_are_sent() {
    let mut stage = Stage::new().await;
    stage.pay(1).await;
    stage.restart_with(tools()).await;
    insta::assert_snapshot!(text(&stage.round_trip("tools/call", json!({"name": "get_user"}), user()).await));
    assert!(!text(&stage.pay(2).await).contains("restart"));
}

#[tokio::test(start_paused = true)]
async fn a_write_is_sent_if_only_reads_came_before_the_restart() {
    let mut stage = Stage::new().await;
    stage.round_trip("tools/call", json!({"name": "get_user"}), user()).await;
    stage.restart_with(tools()).await;
    let paid = stage.pay(1).await;
    assert!(status(&paid) == "ok" && text(&paid).contains("was restarted"), "{paid}");
}

#[tokio::test(start_paused = true)]
async fn the_client_hears_of_a_restarted_servers_tools_only_if_they_differ() {
    let mut stage = Stage::bare(RunOptions::default(), RelayOptions::default()).await;
    let greeting = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    assert_eq!(
        stage.round_trip("initialize", json!({}), greeting).await["capabilities"]["tools"]["listChanged"],
        true
    );
    let mut stage = Stage::new().await;
    stage.restart_with(tools()).await;
    stage.client_hears_nothing(NEVER).await;
    stage
        .restart_with(json!([{"name": "pay", "inputSchema": {"type": "object", "required": ["cents"]}}]))
        .await;
    assert_eq!(stage.client_hears().await["method"], "notifications/tools/list_changed");
}

#[tokio::test(start_paused = true)]
async fn a_server_that_dies_after_each_listing_is_not_restarted_for_ever() {
    let mut stage = Stage::new().await;
    for _ in 0..3 {
        stage.restart_with(tools()).await;
    }
    stage.die();
    assert!(timeout(NEVER, stage.lives.recv()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn no_call_is_refused_by_a_schema_that_has_changed_unannounced() {
    let listing = |required| json!({"tools": [{"name": "pay", "inputSchema": {"type": "object", "required": [required]}}]});
    let mut stage = Stage::new().await;
    stage.round_trip("tools/list", json!({}), listing("amount")).await;
    stage.client_says(call(1, "pay"));
    assert_eq!(stage.server_answers(listing("id")).await["method"], "tools/list");
    assert_eq!(stage.server_hears().await["id"], 1);
    assert_eq!(stage.client_hears().await["method"], "notifications/tools/list_changed");
}

#[tokio::test(start_paused = true)]
async fn our_own_client_tells_of_a_restart_and_learns_the_new_tools() {
    let (sender, mut lives) = mpsc::unbounded_channel::<Life>();
    tokio::spawn(async move {
        for names in [vec!["use_shop", "add_item"], vec!["use_shop", "add_item", "drop_item"]] {
            let life = lives.recv().await.unwrap();
            let tools: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
            loop {
                let request: Value =
                    serde_json::from_slice(life.link.next_outgoing().await.as_ref()).unwrap();
                let result = json!({"tools": tools});
                let result = if request["method"] == "tools/call" { text_result("Done.") } else { result };
                let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
                if !request["id"].is_null() {
                    life.link.receive(Frame::Whole(answer.to_string().into_bytes())).await;
                }
                if request["params"]["name"] == "use_shop" {
                    break;
                }
            }
        }
    });
    let mut toolbox = Toolbox::new();
    toolbox.add_server(Client::connect(Arc::new(Puppet(sender))).await.unwrap()).unwrap();
    let mut statuses = Vec::new();
    for name in ["use_shop", "add_item", "add_item", "drop_item"] {
        statuses.push(toolbox.call(name, json!({})).await.status.as_str());
    }
    assert_eq!(statuses, ["ok", "denied", "ok", "ok"]);
}
