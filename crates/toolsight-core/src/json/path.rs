//! The paths by which a config points into data.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Kind, Node};

/// Keys joined by dots, such as `page.next`. A number picks from a list, and `.` alone is the whole value.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct DataPath(pub(crate) Vec<String>);

impl TryFrom<String> for DataPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "." {
            return Ok(Self(Vec::new()));
        }
        let keys: Vec<_> = text.split('.').map(str::to_owned).collect();
        if text.starts_with('/') || keys.iter().any(|key| key.is_empty() || key == "$" || key.contains('[')) {
            return Err(format!("{text:?} is not a path; join keys with dots, such as \"page.next\""));
        }
        Ok(Self(keys))
    }
}

impl DataPath {
    pub(crate) fn find<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        self.0.iter().try_fold(root, |node, key| match node.kind() {
            Kind::Array => node.items().nth(key.parse().ok()?),
            _ => node.get(key),
        })
    }
}

impl fmt::Display for DataPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&if self.0.is_empty() { "the result".to_owned() } else { self.0.join(".") })
    }
}
