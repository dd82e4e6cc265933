//! What was asked: a tool and its arguments.

use std::sync::Arc;

use crate::json::{Node, ObjectEdit, RawJson, quote};

/// What is known about a tool. Only its name is certain.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    /// The name by which it is called, and by which contracts and rules know it.
    pub name: String,
    /// What it does, for the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Option<RawJson>,
    /// The JSON Schema of its results.
    pub output_schema: Option<RawJson>,
    /// `None` if the tool does not say.
    pub read_only: Option<bool>,
    /// Whether a second identical call has no further effect. `None` if the tool does not say.
    pub idempotent: Option<bool>,
    /// The name of its server, for rules and the history. Without one, that of the run counts.
    pub server: Option<String>,
}

impl Tool {
    /// A tool of which nothing else is known.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A tool that is taken to write, until it is marked otherwise.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..Self::named(name) }
    }

    /// Marks the tool as changing nothing, so that a call which timed out is safe to repeat.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: Some(true), ..self }
    }

    /// Marks the tool as one whose second identical call has no further effect.
    #[must_use]
    pub fn idempotent(self) -> Self {
        Self { idempotent: Some(true), ..self }
    }

    /// The tool as it is offered beside those of other servers: with its server's name, and `prefix` before its own.
    #[doc(hidden)]
    #[must_use]
    pub fn on_server(&self, server: &str, prefix: &str) -> Self {
        Self { name: format!("{prefix}{}", self.name), server: Some(server.to_owned()), ..self.clone() }
    }

    /// Reads an entry of an MCP `tools/list`. Anything but the name may be missing or misshapen.
    pub fn from_mcp(definition: Node<'_>) -> Option<Self> {
        let [name, description, input, output, annotations] =
            definition.fields(["name", "description", "inputSchema", "outputSchema", "annotations"]);
        let schema = |node: Option<Node<'_>>| RawJson::parse(node.filter(|node| !node.is_null())?.raw()).ok();
        let hint = |key| annotations?.get(key)?.as_bool();
        Some(Self {
            name: name?.as_str()?.into_owned(),
            description: description.and_then(Node::as_str).unwrap_or_default().into_owned(),
            input_schema: schema(input),
            output_schema: schema(output),
            read_only: hint("readOnlyHint"),
            idempotent: hint("idempotentHint"),
            server: None,
        })
    }

    /// The tool as an entry of an MCP `tools/list`.
    pub fn to_mcp(&self) -> String {
        let input = self.input_schema.as_ref().map_or(r#"{"type":"object"}"#, RawJson::as_str);
        let hints = [("readOnlyHint", self.read_only), ("idempotentHint", self.idempotent)];
        let hints = hints.map(|(key, hint)| (key, hint.map(|hint| hint.to_string())));
        ObjectEdit::default()
            .set("name", quote(&self.name))
            .set("description", quote(&self.description))
            .set("inputSchema", input)
            .set_some([("outputSchema", self.output_schema.as_ref().map(RawJson::as_str))])
            .set("annotations", ObjectEdit::default().set_some(hints).finish())
            .finish()
    }

    /// Whether the tool is known to change nothing.
    pub fn is_read_only(&self) -> bool {
        self.read_only == Some(true)
    }

    /// Whether the tool is known to be safe to call twice.
    pub fn is_repeatable(&self) -> bool {
        self.is_read_only() || self.idempotent == Some(true)
    }
}

impl From<&str> for Tool {
    fn from(name: &str) -> Self {
        Self::named(name)
    }
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The tool that is called.
    pub tool: Arc<Tool>,
    /// Usually an object, but a model may send anything.
    pub arguments: RawJson,
}

impl Call {
    /// A call of `tool`.
    pub fn new(tool: impl Into<Arc<Tool>>, arguments: impl Into<RawJson>) -> Self {
        Self { tool: tool.into(), arguments: arguments.into() }
    }

    /// A plain HTTP request. Its method says whether it is safe and idempotent (RFC 9110, section 9.2).
    pub fn of_request(method: &str, url: &str) -> Self {
        let read_only = matches!(method, "GET" | "HEAD" | "OPTIONS");
        let tool = Tool {
            read_only: read_only.then_some(true),
            idempotent: Some(read_only || matches!(method, "PUT" | "DELETE")),
            ..Tool::named("http")
        };
        Self::new(tool, serde_json::json!({ "method": method, "url": url }))
    }

    /// A plain command.
    pub fn of_command(argv: &[String]) -> Self {
        let program = argv.first().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
        Self::new(Tool::named(program), serde_json::json!({ "argv": argv }))
    }
}
