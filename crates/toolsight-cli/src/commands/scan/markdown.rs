//! The report in Markdown. Whatever comes from a transcript stands in code spans, where it makes no link or markup.

use super::sections::Section;
use crate::commands::audit::markdown::{cell, code};

pub fn render(sections: &[Section]) -> String {
    let mut lines = vec!["# What the tools did\n".to_owned()];
    for Section { title, sentences, header, rows } in sections {
        lines.extend((!title.is_empty()).then(|| format!("## {title}\n")));
        lines.extend(sentences.iter().map(|sentence| format!("{sentence}\n")));
        if let Some(header) = header.filter(|_| !rows.is_empty()) {
            lines.push(format!("| {} | Where |\n|---|--:|--:|--:|---|---|", header.join(" | ")));
        }
        for row in rows {
            if header.is_some() {
                let is_figure = |column| (1..4).contains(&column);
                let cells = row.cells.iter().chain(&row.place).enumerate();
                let cells =
                    cells.map(|(column, text)| if is_figure(column) { text.clone() } else { cell(text) });
                lines.push(format!("| {} |", Vec::from_iter(cells).join(" | ")));
            } else {
                lines.push(format!("- {}", code(&row.cells[0])));
                let notes = row.notes.iter().map(|(label, words)| (*label, words));
                let notes = notes.chain(row.place.iter().map(|place| ("where", place)));
                lines.extend(notes.map(|(label, words)| format!("  - {label}: {}", code(words))));
            }
        }
        lines.extend((!rows.is_empty()).then(String::new));
    }
    lines.join("\n")
}
