//! The readable text of an HTML page, in one pass and without a tree, since pages can be huge or deep.

use super::text::{head, lines};

const OPENINGS: [&str; 7] = ["<!doctype html", "<html", "<head", "<body", "<div", "<article", "<main"];
const UNREAD: [&str; 5] = ["script", "style", "svg", "template", "noscript"];
const BLOCKS: [&str; 23] = [
    "p",
    "div",
    "br",
    "hr",
    "table",
    "ul",
    "ol",
    "dl",
    "dt",
    "dd",
    "title",
    "section",
    "article",
    "header",
    "footer",
    "nav",
    "main",
    "aside",
    "blockquote",
    "form",
    "option",
    "figure",
    "caption",
];
const ENTITIES: [(&str, char); 20] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", ' '),
    ("copy", '©'),
    ("reg", '®'),
    ("mdash", '—'),
    ("ndash", '–'),
    ("hellip", '…'),
    ("lsquo", '‘'),
    ("rsquo", '’'),
    ("ldquo", '“'),
    ("rdquo", '”'),
    ("euro", '€'),
    ("pound", '£'),
    ("middot", '·'),
    ("laquo", '«'),
    ("raquo", '»'),
];

/// The text of a page with Markdown's headings, lists and links; `None` if this is no page, or has no text.
pub(super) fn readable(text: &str) -> Option<String> {
    let start = head(text, 1_000).to_ascii_lowercase();
    let opens =
        |line: &str| OPENINGS.iter().any(|it| line.trim_start_matches([' ', '\u{feff}']).starts_with(it));
    // A fragment counts only at the very start: Markdown and JSX have such lines too.
    let (index, first) = lines(&start).enumerate().find(|(_, line)| opens(line))?;
    if (index > 0 && !first.contains("html")) || !super::text::tail(text, 1_000).contains("</") {
        return None;
    }
    let (preamble, page) = text.split_at(super::text::offset_in(&start, first));
    let mut writer = Writer { text: preamble.to_owned(), ..Writer::default() };
    writer.read(page);
    writer.text.truncate(writer.text.trim_end().len());
    (writer.text.len() > preamble.len()).then_some(writer.text)
}

#[derive(Default)]
struct Writer<'a> {
    text: String,
    link: Option<&'a str>,
    is_preformatted: bool,
    /// Where the row's latest cell starts in `text`.
    cell_start: Option<usize>,
}

impl<'a> Writer<'a> {
    fn read(&mut self, mut rest: &'a str) {
        while let Some(at) = rest.find('<') {
            self.write(&rest[..at]);
            rest = &rest[at + 1..];
            rest = if let Some(comment) = rest.strip_prefix("!--") {
                comment.split_once("-->").map_or("", |(_, after)| after)
            } else if rest.starts_with(|it: char| it.is_ascii_alphabetic() || "/!?".contains(it)) {
                self.read_tag(rest)
            } else {
                self.text.push('<');
                rest
            };
        }
        self.write(rest);
    }

    /// Acts on the tag whose name `rest` starts with, and returns what follows it.
    fn read_tag(&mut self, rest: &'a str) -> &'a str {
        let (tag, after) = rest.split_at(tag_length(rest.as_bytes()));
        let (closes, tag) = tag.strip_prefix('/').map_or((false, tag), |tag| (true, tag));
        let name = tag.split(|it: char| !it.is_ascii_alphanumeric() && it != '-').next().unwrap_or_default();
        let name = name.to_ascii_lowercase();
        match (name.as_str(), closes) {
            (name, false) if UNREAD.contains(&name) && !tag.ends_with("/>") => {
                return from_closing(after, name);
            }
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", false) => {
                self.open_line(&"###### "[usize::from(b'6' - name.as_bytes()[1])..]);
            }
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li", true) => self.open_line(""),
            ("li", false) => self.open_line("- "),
            ("td" | "th", false) => self.open_cell(),
            ("tr", _) => {
                self.open_line("");
                self.cell_start = None;
            }
            // Unmarked, 10² would read as 102, and a price that is struck out as the price.
            ("sup", false) => self.write("^"),
            ("del" | "s" | "strike", _) => self.write("~~"),
            ("pre", _) => {
                self.open_line("");
                self.is_preformatted = !closes;
            }
            ("a", false) if self.link.is_none() => {
                self.link =
                    attribute(tag, "href=").filter(|link| link.len() <= 200 && !link.starts_with('#'));
                self.text.extend(self.link.map(|_| '['));
            }
            ("a", true) => {
                if let Some(link) = self.link.take() {
                    ["](", link, ")"].into_iter().for_each(|piece| self.write(piece));
                }
            }
            ("img", false) => self.write(attribute(tag, "alt=").unwrap_or_default()),
            (name, _) if BLOCKS.contains(&name) => self.open_line(""),
            _ => {}
        }
        after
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

    fn write(&mut self, mut rest: &str) {
        while let Some(first) = rest.chars().next() {
            let (character, length) = entity(rest).unwrap_or((first, first.len_utf8()));
            rest = &rest[length..];
            if self.is_preformatted || !character.is_ascii_whitespace() {
                self.text.push(character);
            } else if !self.is_at_line_start() && !self.text.ends_with(' ') {
                self.text.push(' ');
            }
        }
    }
}

/// The length of a tag up to and with its `>`, which does not count inside a quoted value.
fn tag_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = memchr::memchr2(b'>', b'=', &bytes[at..]) {
        at += found + 1;
        match (bytes[at - 1], bytes.get(at)) {
            (b'>', _) => return at,
            (_, Some(&quote @ (b'"' | b'\''))) => {
                at += memchr::memchr(quote, &bytes[at + 1..]).map_or(0, |it| it + 2)
            }
            _ => {}
        }
    }
    bytes.len()
}

fn from_closing<'a>(text: &'a str, name: &str) -> &'a str {
    let closes = |&at: &usize| head(&text[at + 2..], name.len()).eq_ignore_ascii_case(name);
    memchr::memmem::find_iter(text.as_bytes(), "</").find(closes).map_or("", |at| &text[at..])
}

fn attribute<'a>(tag: &'a str, label: &str) -> Option<&'a str> {
    let (at, _) = tag.match_indices(label).find(|&(at, _)| tag[..at].ends_with(char::is_whitespace))?;
    let value = &tag[at + label.len()..];
    match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next(),
        _ => value.split([' ', '>']).next(),
    }
}

/// The character that `text` starts by naming, and the length of the name. Other names stay as they are.
fn entity(text: &str) -> Option<(char, usize)> {
    let (name, _) = head(text.strip_prefix('&')?, 10).split_once(';')?;
    let character = match name.strip_prefix('#') {
        Some(hex) if hex.starts_with(['x', 'X']) => char::from_u32(u32::from_str_radix(&hex[1..], 16).ok()?)?,
        Some(decimal) => char::from_u32(decimal.parse().ok()?)?,
        None => ENTITIES.iter().find(|&&(known, _)| known == name)?.1,
    };
    Some((character, name.len() + 2))
}
