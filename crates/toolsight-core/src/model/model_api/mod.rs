//! Tools and observations in the shapes that model APIs take.

mod flat_schema;

use std::borrow::Cow;
use std::str::FromStr;

use serde_json::json;

use self::flat_schema::without_top_level_choices;
use crate::json::{self, Kind, ObjectEdit, RawJson, quote};
use crate::{Observation, Tool, plain_name};

/// The longest tool name that every API takes.
const LONGEST_NAME: usize = 64;

/// A model API's format for tools and their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModelApi {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Chat Completions, and the many servers that copy it.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Gemini `generateContent`.
    Gemini,
}

impl ModelApi {
    /// Every API.
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::OpenAiChat, Self::OpenAiResponses, Self::Gemini];

    /// The name that [`FromStr`] reads.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAiChat => "openai_chat",
            Self::OpenAiResponses => "openai_responses",
            Self::Gemini => "gemini",
        }
    }

    /// The value of a request's `tools`.
    pub fn tools<'a>(self, tools: impl IntoIterator<Item = &'a Tool>) -> RawJson {
        let list = json::array(tools.into_iter().map(|tool| self.tool(tool).to_string()));
        RawJson::parse_or_string(&match self {
            Self::Gemini if list != "[]" => format!(r#"[{{"functionDeclarations":{list}}}]"#),
            _ => list,
        })
    }

    /// One tool's definition, under its [`portable_name`].
    pub fn tool(self, tool: &Tool) -> RawJson {
        let start = match self {
            Self::OpenAiResponses => ObjectEdit::default().set("type", r#""function""#),
            _ => ObjectEdit::default(),
        };
        let description = (!tool.description.is_empty()).then(|| quote(&tool.description));
        let named =
            start.set("name", quote(&portable_name(&tool.name))).set_some([("description", description)]);
        let schema = object_schema(tool);
        let schema = if self == Self::Gemini { schema } else { without_top_level_choices(schema) };
        RawJson::parse_or_string(&match self {
            Self::Anthropic => named.set("input_schema", schema).finish(),
            Self::OpenAiChat => {
                format!(r#"{{"type":"function","function":{}}}"#, named.set("parameters", schema).finish())
            }
            // Strict mode would make every optional argument required.
            Self::OpenAiResponses => named.set("parameters", schema).set("strict", "false").finish(),
            Self::Gemini => named.set("parametersJsonSchema", schema).finish(),
        })
    }

    /// The answer to the model's call `call_id`: a content block for Anthropic, a message for OpenAI
    /// Chat, an input item for OpenAI Responses and a part for Gemini, whose calls may have no id (`""`).
    pub fn tool_result(self, call_id: &str, observation: &Observation) -> RawJson {
        // APIs refuse blank text, which an observation that was loaded or edited could have.
        let text = match observation.text.trim() {
            "" => Cow::Owned(format!(
                "<observation tool=\"{}\" status=\"{}\">\n</observation>",
                plain_name(&observation.tool),
                observation.status
            )),
            _ => Cow::Borrowed(&observation.text),
        };
        RawJson::from(match self {
            Self::Anthropic => {
                json!({"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": !observation.ok})
            }
            Self::OpenAiChat => json!({"role": "tool", "tool_call_id": call_id, "content": text}),
            Self::OpenAiResponses => {
                json!({"type": "function_call_output", "call_id": call_id, "output": text})
            }
            Self::Gemini => {
                let key = if observation.ok { "output" } else { "error" };
                let mut answer = json!({"name": portable_name(&observation.tool), "response": {key: text}});
                if !call_id.is_empty() {
                    answer["id"] = call_id.into();
                }
                json!({"functionResponse": answer})
            }
        })
    }
}

/// A name that is not one of the model APIs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a model API; use one of {all}", all = ModelApi::ALL.map(ModelApi::as_str).join(", "))]
pub struct UnknownModelApi(pub String);

impl FromStr for ModelApi {
    type Err = UnknownModelApi;

    fn from_str(name: &str) -> Result<Self, UnknownModelApi> {
        Self::ALL.into_iter().find(|api| api.as_str() == name).ok_or_else(|| UnknownModelApi(name.into()))
    }
}

/// A tool's name as every model API takes it. MCP allows more, such as dots and 128 characters.
///
/// ```
/// assert_eq!(toolsight_core::portable_name("crm.get-contact"), "crm_get-contact");
/// ```
pub fn portable_name(name: &str) -> String {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit() && first != '-');
    let letters = name.chars().map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' });
    let mut portable: String = (!starts_well).then_some('_').into_iter().chain(letters).collect();
    if portable.len() > LONGEST_NAME || !name.is_ascii() {
        // What is lost may be all that tells two names apart, so a hash (FNV-1a) stands for it.
        let hash =
            name.bytes().fold(0x811c_9dc5_u32, |it, byte| (it ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let suffix = format!("_{hash:08x}");
        portable.truncate(LONGEST_NAME - suffix.len());
        portable += &suffix;
    }
    portable
}

/// The input schema with the `type` and `properties` that APIs insist on, also of a tool with no inputs.
fn object_schema(tool: &Tool) -> String {
    let schema = tool.input_schema.as_ref().map(RawJson::node);
    let properties =
        schema.and_then(|schema| schema.get("properties")).filter(|it| it.kind() == Kind::Object);
    ObjectEdit::of(schema)
        .remove("$schema")
        .set("type", r#""object""#)
        .set("properties", properties.map_or("{}", |properties| properties.raw()))
        .finish()
}
