use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use toolsight::backends::declared::DeclaredTools;
use toolsight::mcp::{Client, ClientOptions, ConfiguredServer, Transport};
use toolsight::router::{ReadScope, Route, Router};
use toolsight::{Call, Observation, Run, Tool, read_back};
use toolsight_core::json::{Kind, Node, ObjectEdit, RawJson};
use toolsight_core::text::suggest::closest;
use toolsight_core::{Fault, plain_name};

use super::HOW_TO_DECLARE;
use crate::options::server::ServerOptions;
use crate::options::{Options, approval};
use crate::output::{Exit, Format};
use crate::terminal::remark;

const NAME_A_SERVER: &str = "or name the server: toolsight call TOOL -- SERVER…";

/// How much longer than the call's deadline a server may take to start.
const TIME_TO_START: Duration = Duration::from_secs(10);

/// Make one call and print its observation
#[derive(Debug, Args)]
#[command(after_help = "Examples:
  toolsight call get_contact id=4821 -- toolsight demo-server
  toolsight call get_contact id=4821    # a tool that toolsight.toml declares
  toolsight call desk_get_ticket id=7   # a tool of its [servers.desk]")]
pub struct CallTool {
    /// The tool's name
    tool: String,
    /// An argument. VALUE is text if the tool's schema says so, and else JSON if it can be; KEY:=JSON is always JSON
    #[arg(value_name = "KEY=VALUE", value_parser = Argument::parse)]
    arguments: Vec<Argument>,
    /// How to print
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    server: ServerOptions,
}

impl CallTool {
    pub fn run(self) -> anyhow::Result<Exit> {
        for (index, argument) in self.arguments.iter().enumerate() {
            let is_first = self.arguments[..index].iter().all(|earlier| earlier.key != argument.key);
            ensure!(is_first, "{} is given twice; for a list, write {0}='[…]'", argument.key);
        }
        let mut options = self.options.resolve()?;
        if options.name.is_none() || options.store.is_none() {
            // A run of one call cannot see a repeat, so its refusal must not invite one.
            Arc::make_mut(&mut options.config).validate_arguments.get_or_insert(true);
        }
        let config = options.config.clone();
        let mut router = Router::new(Run::new(options));
        router.set_approver(approval::at_terminal());
        let warning = format!("interrupted; if {} writes, it may have taken effect", self.tool);
        let mut server = self.server.transport()?.map(|transport| (transport, None));
        if server.is_none() {
            // Only the server that has the tool is started.
            for (name, own) in &config.servers {
                router.add_absent_server(name, &own.prefix_for(name));
            }
            let own =
                config.server_of(&self.tool).map(|name| ConfiguredServer::load(&config, name)).transpose()?;
            server = own.map(|own| (own.transport.clone(), Some(own)));
        }
        if let Some((transport, own)) = server {
            let calling = async { Ok(self.call_server(router, transport, own).await) };
            return Ok(self.format.print(&crate::block_on_or_stop(calling, &warning)?)?);
        }
        router.push(Arc::new(DeclaredTools::load_needing(router.run(), |name| name == self.tool)?));
        let known = router.find(&self.tool).or_else(|| self.read_back());
        let route = known.clone().unwrap_or_else(|| router.refuse(&self.tool, Vec::new()));
        let observation = crate::block_on_or_stop(async { Ok(self.call(&router, route).await) }, &warning)?;
        let exit = self.format.print(&observation)?;
        ensure!(
            known.is_some(),
            "no tool {} is declared; {HOW_TO_DECLARE}; {NAME_A_SERVER}",
            plain_name(&self.tool)
        );
        Ok(exit)
    }

    async fn call_server(
        &self,
        mut router: Router,
        transport: Arc<dyn Transport>,
        own: Option<ConfiguredServer>,
    ) -> Observation {
        let run = &router.run().clone();
        transport.add_secrets_to(run.secrets());
        own.iter().for_each(|own| run.name_server(&own.name));
        let deadline = run.options().config.for_tool(&self.tool).timeout + TIME_TO_START;
        let options = ClientOptions { deadline, elicitor: crate::form::at_terminal() };
        let client = match Client::connect_with(transport, options).await {
            Ok(client) => client.for_one_call(),
            Err(error) => {
                let tool = Tool::named(&self.tool);
                let (arguments, fault) = (self.arguments_for(&tool), Fault::from(error));
                let observe = |call| async { run.observe(call, fault).observation };
                return run.traced(Call::new(tool, arguments), observe).await;
            }
        };
        run.name_server(client.server_name());
        let (name, prefix) = own.as_ref().map_or((client.server_name(), ""), |own| (&own.name, &own.prefix));
        let listed: Vec<_> = client.tools().iter().map(|tool| format!("{prefix}{}", tool.name)).collect();
        if own.is_none() {
            run.warn_of_misspelt_tools(&listed);
        }
        router.push_server(name, prefix, Arc::new(client.clone()));
        let known = router.find(&self.tool).or_else(|| self.read_back());
        // A server may answer to a name that it does not list, so the call is made all the same.
        let unlisted = Route::new(Tool::named(&self.tool[prefix.len()..]).into(), Arc::new(client.clone()));
        let observation = self.call(&router, known.clone().unwrap_or(unlisted.on_server(name, prefix))).await;
        if known.is_none() && !observation.ok && !listed.is_empty() {
            self.suggest_listed(&listed);
        }
        client.close().await;
        observation
    }

    async fn call(&self, router: &Router, route: Route) -> Observation {
        let arguments = self.arguments_for(&route.tool);
        router.call(route, arguments, ReadScope::Store).await
    }

    fn suggest_listed(&self, tools: &[String]) {
        let meant = closest(&self.tool, tools.iter().map(String::as_str));
        let fix = meant.map(|meant| format!("; did you mean {}?", plain_name(meant))).unwrap_or_default();
        remark(format_args!("the server lists no tool {}{fix}", plain_name(&self.tool)));
    }

    /// The read-back tool, if that of any server is named: they all read the same store.
    fn read_back(&self) -> Option<Route> {
        read_back::tool_named(&self.tool).map(|tool| Route::read_back(tool.into()))
    }

    fn arguments_for(&self, tool: &Tool) -> RawJson {
        let values =
            self.arguments.iter().map(|argument| (&*argument.key, Some(argument.to_json(tool).to_string())));
        RawJson::parse_or_string(&ObjectEdit::default().set_some(values).finish())
    }
}

#[derive(Clone, Debug)]
struct Argument {
    key: String,
    value: String,
    is_json: bool,
}

impl Argument {
    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.starts_with('{'), "write each argument as KEY=VALUE, or as KEY:=JSON");
        let (key, value) =
            text.split_once('=').context("write KEY=VALUE, and put -- before the server's command")?;
        let is_json = key.ends_with(':');
        if is_json {
            Node::parse(value).map_err(|error| anyhow!("the value after := is not JSON: {error}"))?;
        }
        let key = key.strip_suffix(':').unwrap_or(key);
        ensure!(!key.is_empty(), "the name before = is missing");
        Ok(Self { key: key.to_owned(), value: value.to_owned(), is_json })
    }

    fn to_json(&self, tool: &Tool) -> RawJson {
        let schema =
            tool.input_schema.as_ref().and_then(|schema| schema.node().at(&["properties", &self.key]));
        match schema.is_some_and(takes_only_text) && !self.is_json {
            true => RawJson::string(&self.value),
            false => RawJson::parse_or_string(&self.value),
        }
    }
}

/// Whether a property is a string, or a string or null, so that `zip=10001` must not become a number.
fn takes_only_text(schema: Node<'_>) -> bool {
    let choices = schema.fields(["anyOf", "oneOf"]).into_iter().flatten().flat_map(Node::items);
    let declared = choices.chain([schema]).filter_map(|choice| choice.get("type"));
    let types = declared.flat_map(|it| it.items().chain((it.kind() == Kind::String).then_some(it)));
    let mut types = types.map(Node::to_text).filter(|name| name != "null").peekable();
    types.peek().is_some() && types.all(|name| name == "string")
}
