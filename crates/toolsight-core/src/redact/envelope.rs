//! The keys of MCP's own envelope. To hide one, or all that it holds, would hide the whole result.

use crate::model::mcp::RESULT_KEYS;

const ERROR_KEYS: [&str; 3] = ["code", "message", "data"];
const BLOCK_KEYS: [&str; 7] = ["type", "text", "data", "mimeType", "uri", "resource", "annotations"];
const RESOURCE_KEYS: [&str; 4] = ["uri", "mimeType", "text", "blob"];

/// Follows a walk through a result or a JSON-RPC error, to tell the protocol's keys from the tool's.
#[derive(Debug, Default)]
pub(super) struct Envelope {
    depth: usize,
    is_in_blocks: bool,
    is_in_resource: bool,
}

impl Envelope {
    /// Takes the punctuation between two tokens.
    pub fn pass(&mut self, punctuation: &str) {
        self.depth += punctuation.matches(['{', '[']).count();
        self.depth = self.depth.saturating_sub(punctuation.matches(['}', ']']).count());
    }

    /// Takes a key, and returns whether it is the protocol's.
    pub fn owns(&mut self, key: &str) -> bool {
        match self.depth {
            1 => {
                self.is_in_blocks = key == "content";
                RESULT_KEYS.contains(&key) || ERROR_KEYS.contains(&key)
            }
            3 if self.is_in_blocks => {
                self.is_in_resource = key == "resource";
                BLOCK_KEYS.contains(&key)
            }
            4 => self.is_in_blocks && self.is_in_resource && RESOURCE_KEYS.contains(&key),
            _ => false,
        }
    }
}
