//! Two texts side by side in a terminal.

use anstyle::Style;

/// Below this width the two texts are printed one above the other.
const NARROWEST: usize = 76;

/// A column's heading, text and look.
pub struct Column<'a> {
    pub heading: &'a str,
    pub text: &'a str,
    pub style: Style,
}

/// The lines that show `left` beside `right`, which gets the larger share of `width`.
pub fn side_by_side(left: &Column<'_>, right: &Column<'_>, width: usize) -> Vec<String> {
    if width < NARROWEST {
        let lines = [left, right].into_iter().flat_map(|column| column.lines(width));
        return lines.map(|(style, line)| format!("{style}{line}{style:#}")).collect();
    }
    let left_width = width * 9 / 25;
    let (left, right) = (left.lines(left_width), right.lines(width - left_width - 3));
    let blank = (Style::new(), String::new());
    let row = |index: usize| {
        let [(left_style, left), (style, right)] =
            [&left, &right].map(|lines| lines.get(index).unwrap_or(&blank));
        format!("{left_style}{left:left_width$}{left_style:#} │ {style}{right}{style:#}")
    };
    (0..left.len().max(right.len())).map(row).collect()
}

impl Column<'_> {
    fn lines(&self, width: usize) -> Vec<(Style, String)> {
        let text = self.text.lines().flat_map(|line| wrap(line, width)).map(|line| (self.style, line));
        [(Style::new().dimmed(), self.heading.to_owned())].into_iter().chain(text).collect()
    }
}

/// Breaks a line after a space or a comma where it can.
fn wrap(mut line: &str, width: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some((limit, _)) = line.char_indices().nth(width.max(1)) {
        let (piece, rest) = line.split_at(line[..limit].rfind([' ', ',']).map_or(limit, |at| at + 1));
        pieces.push(piece.trim_end().to_owned());
        line = rest;
    }
    pieces.push(line.to_owned());
    pieces
}
