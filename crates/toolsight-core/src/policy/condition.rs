//! The `when` of a contract's condition.

use cel::{IdedExpr, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shape::{Shape, value_of};
use super::steps::{self, Steps};
use super::syntax::{compile, context, truth};
use crate::{Call, Data, Response};

/// A CEL expression over `data`, `text`, `arguments`, `http_status` and `exit_code`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct ResultTest {
    expression: IdedExpr,
    data: Shape,
    arguments: Shape,
    reads_text: bool,
}

impl TryFrom<String> for ResultTest {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let mut expression = compile(&source, &["data", "text", "arguments", "http_status", "exit_code"])?;
        let [data, arguments, text] = ["data", "arguments", "text"].map(|it| Shape::read_by(&expression, it));
        steps::count_in(&mut expression);
        Ok(Self { expression, data, arguments, reads_text: !text.is_unread() })
    }
}

impl ResultTest {
    /// A test that cannot be evaluated does not hold: most results lack the field that marks a failure.
    pub(crate) fn holds(&self, call: &Call, response: &Response, data: &Data<'_>) -> bool {
        let (http_status, exit_code) = match response {
            Response::Http(response) => (Some(i64::from(response.status)), None),
            Response::Command(output) => (None, output.exit_code.map(i64::from)),
            _ => (None, None),
        };
        let variables: [(_, Value); 5] = [
            ("data", value_of(&data.project(&self.data))),
            ("text", if self.reads_text { data.text() } else { "" }.into()),
            ("arguments", value_of(&self.arguments.project(call.arguments.node()))),
            ("http_status", http_status.into()),
            ("exit_code", exit_code.into()),
        ];
        let mut context = context(&Steps::new(0));
        variables.into_iter().for_each(|(name, value)| context.add_variable_from_value(name, value));
        truth(&self.expression, &context) == Ok(true)
    }
}
