//! The report for a terminal.

use super::sections::Section;
use crate::terminal::{self, FAINT, HEADING, clipped, line};

const USUAL_WIDTH: usize = 110;
const WIDEST_NAME: usize = 32;

pub fn render(sections: &[Section]) -> String {
    let width = terminal_size::terminal_size().map_or(USUAL_WIDTH, |(width, _)| usize::from(width.0).max(60));
    let mut lines = Vec::new();
    for Section { title, sentences, header, rows } in sections {
        lines.extend((!title.is_empty()).then(|| format!("\n{HEADING}{title}{HEADING:#}")));
        lines.extend(sentences.iter().cloned());
        let texts: Vec<String> = match header.filter(|_| !rows.is_empty()) {
            Some(header) => {
                let cell = |cells: &[String], column: usize| {
                    clipped(&cells[column], if column == 0 { WIDEST_NAME } else { width })
                };
                let cells = rows.iter().map(|row| std::array::from_fn(|column| cell(&row.cells, column)));
                let table = terminal::table(&Vec::from_iter(
                    [header.map(str::to_uppercase)].into_iter().chain(cells),
                ));
                lines.push(format!("  {FAINT}{}{FAINT:#}", table[0]));
                table[1..].iter().map(|text| clipped(text, width - 2)).collect()
            }
            None => rows.iter().map(|row| line(&row.cells[0])).collect(),
        };
        for (row, text) in rows.iter().zip(texts) {
            lines.push(format!("  {text}"));
            lines.extend(
                row.notes.iter().map(|(label, words)| clipped(&format!("    {label}: {words}"), width)),
            );
            lines.extend(row.place.iter().map(|place| format!("    {FAINT}{}{FAINT:#}", line(place))));
        }
    }
    lines.join("\n") + "\n"
}
