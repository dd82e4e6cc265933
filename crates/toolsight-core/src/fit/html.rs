//! The readable text of an HTML page. It is made from tokens, without a tree, since pages can be huge or deep.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, State, Tokenizer};

use super::text::{head, lines, offset_in, tail};

const OPENINGS: [&str; 7] = ["<!doctype html", "<html", "<head", "<body", "<div", "<article", "<main"];
/// A longer address is mostly tracking parameters or inline data.
const LONGEST_LINK: usize = 200;

/// The text of a page with Markdown's headings, lists and links; `None` if this is no page, or has no text.
pub(super) fn readable(text: &str) -> Option<String> {
    let start = head(text, 1_000).to_ascii_lowercase();
    let opens =
        |line: &str| OPENINGS.iter().any(|it| line.trim_start_matches([' ', '\u{feff}']).starts_with(it));
    // A fragment counts only at the very start: Markdown and JSX have such lines too.
    let (index, first) = lines(&start).enumerate().find(|(_, line)| opens(line))?;
    if (index > 0 && !first.contains("html")) || !tail(text, 1_000).contains("</") {
        return None;
    }
    let (preamble, page) = text.split_at(offset_in(&start, first));
    let mut writer = Writer { text: preamble.to_owned(), ..Writer::default() };
    writer.read(page);
    writer.text.truncate(writer.text.trim_end().len());
    (writer.text.len() > preamble.len()).then_some(writer.text)
}

#[derive(Default)]
struct Writer {
    text: String,
    /// The start tag that is being read, and the value of its one attribute that matters: `href` or `alt`.
    tag: String,
    attribute: String,
    awaits_value: bool,
    /// The element, such as `script`, whose content is being passed over.
    skipped: Option<String>,
    link: Option<String>,
    is_preformatted: bool,
    /// Where the row's latest cell starts in `text`.
    cell_start: Option<usize>,
}

impl Writer {
    fn read(&mut self, page: &str) {
        let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| self.take(event));
        let mut tokenizer = Tokenizer::new_with_emitter(page, emitter);
        while let Some(Ok(state)) = tokenizer.next() {
            tokenizer.set_state(state);
        }
    }

    /// Returns the state that the tokenizer must go on in, after a tag whose content is not markup.
    fn take(&mut self, event: CallbackEvent<'_>) -> Option<State> {
        let text = String::from_utf8_lossy;
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag.replace_range(.., &text(name));
                self.attribute.clear();
            }
            CallbackEvent::AttributeName { name } => {
                self.awaits_value = matches!((&*self.tag, name), ("a", b"href") | ("img", b"alt"));
            }
            CallbackEvent::AttributeValue { value } if self.awaits_value => {
                self.attribute = text(value).into()
            }
            CallbackEvent::EndTag { name } => match &self.skipped {
                Some(skipped) if skipped.as_bytes() == name => self.skipped = None,
                Some(_) => {}
                None => self.close(&text(name)),
            },
            _ if self.skipped.is_some() => {}
            CallbackEvent::CloseStartTag { self_closing } => return self.open(self_closing),
            CallbackEvent::String { value } => self.write(&text(value)),
            _ => {}
        }
        None
    }

    fn open(&mut self, is_empty: bool) -> Option<State> {
        let (tag, attribute) = (std::mem::take(&mut self.tag), std::mem::take(&mut self.attribute));
        match &*tag {
            "script" | "style" | "noscript" | "svg" | "template" if !is_empty => {
                let holds_markup = matches!(&*tag, "svg" | "template");
                self.skipped = Some(tag);
                return (!holds_markup).then_some(State::RawText);
            }
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.open_line(&"###### "[usize::from(b'6' - tag.as_bytes()[1])..]);
            }
            "li" => self.open_line("- "),
            "td" | "th" => self.open_cell(),
            // Unmarked, 10² would read as 102.
            "sup" => self.write("^"),
            "a" if self.link.is_none() => {
                let is_shown = (1..=LONGEST_LINK).contains(&attribute.len()) && !attribute.starts_with('#');
                self.text.extend(is_shown.then_some('['));
                self.link = is_shown.then_some(attribute);
            }
            "img" => self.write(&attribute),
            _ => self.mark_edge(&tag),
        }
        self.is_preformatted |= tag == "pre";
        self.tag = tag;
        None
    }

    fn close(&mut self, tag: &str) {
        match tag {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li" => self.open_line(""),
            "a" => {
                if let Some(link) = self.link.take() {
                    ["](", &link, ")"].into_iter().for_each(|piece| self.write(piece));
                }
            }
            _ => self.mark_edge(tag),
        }
        self.is_preformatted &= tag != "pre";
    }

    /// What stands at both the start and the end of an element.
    fn mark_edge(&mut self, tag: &str) {
        match tag {
            // Unmarked, a price that is struck out would read as the price.
            "del" | "s" | "strike" => self.write("~~"),
            "tr" => {
                self.open_line("");
                self.cell_start = None;
            }
            "p" | "div" | "br" | "hr" | "pre" | "table" | "ul" | "ol" | "dl" | "dt" | "dd" | "title"
            | "section" | "article" | "header" | "footer" | "nav" | "main" | "aside" | "blockquote"
            | "form" | "option" | "figure" | "caption" => self.open_line(""),
            _ => {}
        }
    }

    fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    fn open_cell(&mut self) {
        let follows_empty_cell = self.cell_start == Some(self.text.len());
        if follows_empty_cell || !self.is_at_line_start() {
            self.write(" | ");
        }
        self.cell_start = Some(self.text.len());
    }

    fn open_line(&mut self, marker: &str) {
        if self.text.ends_with("\n- ") && marker.is_empty() {
            return;
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        if !self.is_at_line_start() {
            self.text.push('\n');
        }
        self.text.push_str(marker);
    }

    fn write(&mut self, text: &str) {
        for character in text.chars().map(|it| if it == '\u{a0}' { ' ' } else { it }) {
            if self.is_preformatted || !character.is_ascii_whitespace() {
                self.text.push(character);
            } else if !self.is_at_line_start() && !self.text.ends_with(' ') {
                self.text.push(' ');
            }
        }
    }
}
