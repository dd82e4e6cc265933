//! What a client learns about the server: its instructions and its tools.

use std::sync::Arc;

use toolsight_core::Tool;
use toolsight_core::fit::ReadBack;
use toolsight_core::json::{self, Kind, Node, ObjectEdit};

use super::Shared;
use super::clients::{Profile, Reader};
use super::rewrite::{Shape, Structured};
use crate::FrontEnd;
use crate::mcp::Message;
use crate::mcp::catalog::Listed;
use crate::mcp::message::{NO_RESULT, TOOLS_CHANGED};
use crate::mcp::observed::PROXY_KEY;

pub(super) fn is_first_page(request: &Message) -> bool {
    request.param("cursor").is_none_or(|cursor| cursor.is_null() || cursor.raw() == r#""""#)
}

impl Shared {
    /// Adds the standing rules to the result of `initialize` or `server/discover`.
    pub(super) fn rewrite_greeting(&self, answer: &Message, client: &Profile) -> Option<Message> {
        let result = answer.result().filter(|result| result.kind() == Kind::Object)?;
        self.catalog.learn_server(result);
        if self.catalog.is_proxy() {
            return None;
        }
        let rules = json::quote(&client.standing_rules());
        let instructions =
            match result.get("instructions").filter(|own| own.as_str().is_some_and(|it| !it.is_empty())) {
                // Joined as JSON text, so that the server's own escapes stay.
                Some(own) => [own.raw().strip_suffix('"')?, r"\n\n", &rules[1..]].concat(),
                None => rules,
            };
        let meta = ObjectEdit::of(result.get("_meta")).set(PROXY_KEY, json::quote(env!("CARGO_PKG_VERSION")));
        let greeting = ObjectEdit::of(result).set("instructions", instructions).set("_meta", meta.finish());
        Some(
            answer.replacing(
                result,
                &greeting.set_some([("capabilities", self.capabilities(result))]).finish(),
            ),
        )
    }

    /// The capabilities of a session's server, which now include announcing new tools, as we do after a restart.
    fn capabilities(&self, greeting: Node<'_>) -> Option<String> {
        let is_session = self.upstream.is_some() && greeting.get("protocolVersion").is_some();
        let capabilities = greeting.get("capabilities").filter(|_| is_session)?;
        let tools = capabilities.get("tools").filter(|tools| tools.kind() == Kind::Object)?;
        Some(
            ObjectEdit::of(capabilities)
                .set("tools", ObjectEdit::of(tools).set("listChanged", "true").finish())
                .finish(),
        )
    }

    pub(super) fn announce_new_tools(&self) {
        self.client.send(Message::notification(TOOLS_CHANGED, "{}"), None);
    }

    /// Notes a page of `tools/list`, and returns it as the client is to see it.
    pub(super) fn rewrite_listing(&self, request: &Message, answer: &Message) -> Option<Message> {
        let client = self.profile_of(Some(request));
        let is_first_page = is_first_page(request);
        let is_unanswered = is_first_page && answer.error_code() == Some(NO_RESULT) && self.rewrites();
        let saved = is_unanswered.then(|| self.saved_tools(request, &client)).flatten();
        let answer = saved.as_ref().unwrap_or(answer);
        let result = answer.result()?;
        let tools = result.get("tools").filter(|tools| tools.kind() == Kind::Array)?;
        let page = self.catalog.learn(tools);
        self.catalog.learn_server(result);
        if saved.is_none() {
            let is_last_page = result.get_str("nextCursor").is_none_or(|cursor| cursor.is_empty());
            self.save_tools(tools, is_first_page, is_last_page, &client);
            if is_last_page {
                self.run().warn_of_misspelt_tools(&self.catalog.names());
            }
        }
        let theirs = tools.items().zip(&page).filter_map(|(definition, listed)| match listed {
            Some(listed) => self.offer(definition, listed, &client),
            None => Some(definition.raw().to_owned()),
        });
        let ours = self.read_tool().filter(|_| is_first_page).map(|tool| tool.to_mcp());
        Some(answer.replacing(tools, &json::array(theirs.chain(ours))))
    }

    /// A tool's definition as the client is to see it, if at all.
    pub(super) fn offer(&self, definition: Node<'_>, listed: &Listed, client: &Profile) -> Option<String> {
        if self.run().is_hidden(&listed.tool.name) {
            return None;
        }
        if self.catalog.is_proxy() && self.run().options().config.tool(&listed.tool.name).fields.is_none() {
            return Some(definition.raw().to_owned());
        }
        let description = self.router.describe(&listed.tool).filter(|_| !listed.is_app);
        // A client that saw the schema would demand the structured result that we leave out, or refuse one that we mask.
        let shape = self.shape(&listed.tool, listed.is_app, client);
        let drops_schema = listed.tool.output_schema.as_ref().is_some_and(|schema| {
            matches!(shape, Shape::ForModels(_, Structured::Removed))
                || self.run().options().config.redact.masks_a_key_of(schema)
        });
        if description.is_none() && !drops_schema {
            return Some(definition.raw().to_owned());
        }
        let edit =
            ObjectEdit::of(definition).set_some([("description", description.as_deref().map(json::quote))]);
        Some(if drops_schema { edit.remove("outputSchema") } else { edit }.finish())
    }

    /// How much of a tool's results stays as the server wrote it.
    pub(super) fn shape(&self, tool: &Tool, is_app: bool, client: &Profile) -> Shape {
        let config = &self.run().options().config;
        let for_models = |structured| {
            Shape::ForModels(
                client.limit(FrontEnd::default()).budget_for(config.for_tool(&tool.name).budget),
                structured,
            )
        };
        match client.reader {
            // The server's own result would show the fields that the contract withholds.
            _ if config.tool(&tool.name).fields.is_some() => for_models(Structured::Removed),
            _ if is_app => Shape::Untouched,
            // The other proxy has served the program already.
            Reader::Program | Reader::Script if self.catalog.is_proxy() => Shape::Untouched,
            Reader::Program => Shape::ForPrograms { parses_every_block: false },
            Reader::Script => Shape::ForPrograms { parses_every_block: true },
            // An MCP Apps view can call any tool of its server, and reads the structured result.
            _ if self.options.keep_structured || self.catalog.has_apps() => Shape::KeepStructured,
            Reader::Structured => for_models(Structured::Removed),
            Reader::Text if tool.output_schema.is_some() => for_models(Structured::KeptOnSuccess),
            Reader::Text => for_models(Structured::KeptIfNothingToSay),
        }
    }

    /// The server's name, which is fixed when it is first needed.
    pub(super) fn server_name(&self) -> &str {
        self.server_name.get_or_init(|| {
            let name = self.options.name.clone().or_else(|| self.catalog.server_name());
            let name = name.or_else(|| Some(self.upstream.as_ref()?.transport().server_name()));
            let name = name.unwrap_or_else(|| "toolsight".to_owned());
            self.run().name_server(&name);
            name
        })
    }

    /// The tool that reads stored results, if there are any to read. It never takes a name of the server's.
    pub(super) fn read_tool(&self) -> Option<&Arc<Tool>> {
        if self.catalog.is_proxy() {
            // It has cut each result already, and has such a tool.
            self.server_name();
            self.run().offer_read_back(ReadBack::Unavailable);
            return None;
        }
        let is_taken = |name: &str| self.catalog.get(name).is_some();
        self.router.offer_read_back_as(self.server_name(), is_taken, |tool| self.way_back(tool))
    }
}
