//! Adds keys and tables to the text of a TOML file, and leaves what is there.

use serde_json::{Map, Value};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike};

/// The keys whose values are data, and so are written on one line.
const INLINE: &str = "arguments";

/// `text` with `additions`. A key that it has keeps its value, and a list of tables is extended.
pub fn merged(text: &str, additions: &Map<String, Value>) -> anyhow::Result<String> {
    let plain = toolsight_core::text::saved::normalised(text);
    let additions = table(additions);
    let fragment = DocumentMut::from(additions.clone()).to_string();
    let gap = if plain.is_empty() {
        ""
    } else if plain.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let mut edited = [&plain, gap, fragment.trim_start()].concat();
    // Appending fails where the file already has one of the tables.
    if edited.parse::<DocumentMut>().is_err() {
        let mut document: DocumentMut = plain.parse()?;
        merge(document.as_table_mut(), additions);
        edited = document.to_string();
    }
    Ok(with_line_ends_of(text, &edited))
}

fn table(members: &Map<String, Value>) -> Table {
    let item = |key: &str, member: &Value| match member {
        Value::Object(members) if key != INLINE => Item::Table(table(members)),
        Value::Array(items) if items.iter().any(Value::is_object) => Item::ArrayOfTables(
            items.iter().filter_map(Value::as_object).map(table).collect::<ArrayOfTables>(),
        ),
        member => value(member).map_or(Item::None, Item::Value),
    };
    let present = members.iter().filter(|(_, member)| !member.is_null());
    let mut table: Table = present.map(|(key, member)| (key, item(key, member))).collect();
    table.set_implicit(true);
    table
}

fn value(json: &Value) -> Option<toml_edit::Value> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?,
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(value).collect(),
        Value::Object(members) => {
            members.iter().filter_map(|(key, it)| Some((key, value(it)?))).collect::<InlineTable>().into()
        }
    })
}

fn merge(target: &mut dyn TableLike, additions: Table) {
    for (key, addition) in additions {
        match (target.get_mut(&key), addition) {
            (None, addition) => _ = target.insert(&key, addition),
            (Some(Item::ArrayOfTables(tables)), Item::ArrayOfTables(more)) => tables.extend(more),
            (Some(Item::Value(toml_edit::Value::Array(items))), Item::ArrayOfTables(more)) => {
                more.into_iter().for_each(|table| items.push(table.into_inline_table()));
            }
            (Some(own), Item::Table(more)) => {
                own.as_table_like_mut().into_iter().for_each(|own| merge(own, more.clone()))
            }
            (Some(_), _) => {}
        }
    }
}

/// Gives each line that was there its own ending back, and each new line that of the first.
fn with_line_ends_of(original: &str, edited: &str) -> String {
    let mark = if original.contains('\n') || !original.contains('\r') { '\n' } else { '\r' };
    let lines =
        original.split_inclusive(mark).map(|line| line.split_at(line.trim_end_matches(['\r', '\n']).len()));
    let lines: Vec<_> = lines.filter(|(_, end)| !end.is_empty()).collect();
    let usual = lines.first().map_or("\n", |(_, end)| end);
    let mut rest = &lines[..];
    let restore = |line| {
        let searched = if str::is_empty(line) { rest.len().min(1) } else { rest.len() };
        let Some(place) = rest[..searched].iter().position(|(known, _)| *known == line) else {
            return [line, usual];
        };
        let end = rest[place].1;
        rest = &rest[place + 1..];
        [line, end]
    };
    edited.lines().flat_map(restore).collect()
}
