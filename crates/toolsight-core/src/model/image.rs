//! Checks the images of an MCP result. A model API refuses a bad one, and then every later turn that still has it.

use std::borrow::Cow;

use super::mcp::{ContentBlock, Parts};
use crate::json::{ObjectEdit, quote};
use crate::text::media_type_of_base64;
use crate::{Basis, Body, Response, Status, Verdict};

/// The types that model APIs take. An image that claims another is left to the host.
const MODEL_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// The lowest limit of the large model APIs on one image, in base64.
const LARGEST_BYTES: usize = 5 << 20;
const RULE: &str = "broken-image";

/// An image as a model API would take it.
struct Image<'a> {
    data: Cow<'a, str>,
    media_type: Cow<'a, str>,
    is_mended: bool,
}

impl<'a> ContentBlock<'a> {
    /// The block as the client should get it: mended if it is an image that needs it, or `None` if it is one
    /// that cannot be.
    pub fn to_pass_on(&self) -> Option<Cow<'a, str>> {
        match self.image() {
            Some(Err(_)) => None,
            Some(Ok(Image { data, media_type, is_mended: true })) => Some(
                ObjectEdit::of(self.whole)
                    .set("data", quote(&data))
                    .set("mimeType", quote(&media_type))
                    .finish()
                    .into(),
            ),
            _ => Some(self.whole.raw().into()),
        }
    }

    /// `None` for a block that is no image for the model. The error says what is wrong with one.
    fn image(&self) -> Option<Result<Image<'a>, &'static str>> {
        let is_image = self.kind.as_deref() == Some("image") && !self.is_for_user_only;
        is_image.then(|| {
            let [data, label] = self.whole.fields(["data", "mimeType"]).map(|it| it?.as_str());
            let (given, label) = (data.unwrap_or_default(), label.unwrap_or_default());
            let repaired = repaired(&given)?;
            let found = media_type_of_base64(repaired.as_deref().unwrap_or(&given));
            let media_type = match found.filter(|found| MODEL_TYPES.contains(found)) {
                Some(found) => found.into(),
                None if label.starts_with("image/") && !MODEL_TYPES.contains(&&*label) => label.clone(),
                None => return Err("is not PNG, JPEG, GIF or WebP data"),
            };
            let is_mended = repaired.is_some() || media_type != label;
            Ok(Image { data: repaired.map_or(given, Cow::Owned), media_type, is_mended })
        })
    }
}

/// Plain base64 for data that is a `data:` URL, is wrapped, lacks its padding or has the alphabet for URLs.
/// `None` if it is plain already.
fn repaired(data: &str) -> Result<Option<String>, &'static str> {
    let is_plain =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/');
    let digits = data.strip_suffix("==").or(data.strip_suffix('=')).unwrap_or(data);
    if !digits.is_empty() && data.len().is_multiple_of(4) && is_plain(digits) {
        return Ok(None);
    }
    let content =
        data.strip_prefix("data:").and_then(|url| url.split_once(',')).map_or(data, |(_, content)| content);
    let mut digits = content.replace(['\n', '\r', ' '], "").replace('-', "+").replace('_', "/");
    digits.truncate(digits.trim_end_matches('=').len());
    match digits.len() % 4 {
        _ if digits.is_empty() => Err("is empty"),
        rest if rest == 1 || !is_plain(&digits) => Err("is not base64"),
        rest => Ok(Some(digits + &"==="[..(4 - rest) % 4])),
    }
}

impl Verdict {
    /// Warns of images that are withheld or huge. A result that had nothing but withheld ones is `bad_output`.
    pub fn check_images(&mut self, response: &Response, body: &Body) {
        let Response::Mcp(result) = response else { return };
        let Some((_, parts)) = (body.attachments > 0).then(|| Parts::parse(result)).flatten() else { return };
        let mut withheld = 0;
        for (image, number) in parts.blocks().filter_map(|block| block.image()).zip(1..) {
            withheld += usize::from(image.is_err());
            self.warnings.extend(match image {
                Err(fault) => Some(format!("Image {number} {fault}, so it is withheld.")),
                Ok(Image { data, .. }) => (data.len() > LARGEST_BYTES).then(|| {
                    let megabytes = data.len() as f64 / 1e6;
                    format!("Image {number} takes {megabytes:.1} MB, which a model API may refuse. Ask for a smaller one.")
                }),
            });
        }
        if withheld == body.attachments && self.status.is_ok() && body.main.trim().is_empty() {
            (self.status, self.basis, self.rule) = (Status::BadOutput, Basis::Protocol, RULE.into());
            self.message = Some("The result has no image that can be shown.".to_owned());
        }
    }
}
