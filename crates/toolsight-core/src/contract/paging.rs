//! Counts a page of results, where the owner has said where its parts are.

use super::result::broken;
use crate::config::ToolConfig;
use crate::json::{DataPath, Kind, Node};
use crate::text::quoting::is_quotable;
use crate::{Basis, Call, Counts, Data, Status, Verdict, plain_name, quoted};

const RULE: &str = "contract-paging";
/// What APIs put in a cursor's place on the last page.
const END_MARKS: [&str; 3] = ["", "0", "-1"];

/// The verdict on an empty result that the owner says means `status`.
pub(super) fn of_emptiness(status: Status) -> Verdict {
    Verdict::new(status, Basis::Contract, "contract-empty")
}

/// The verdict on a successful result; `None` if the contract says nothing of pages, or there is no data.
pub(super) fn verdict(own: &ToolConfig, call: &Call, data: &Data<'_>) -> Option<Verdict> {
    if (own.items.is_none() && own.total.is_none() && own.cursor.is_none()) || data.is_blank() {
        return None;
    }
    let find = |path: &Option<DataPath>| path.as_ref()?.find(data.node()?);
    let items = if own.items.is_some() { find(&own.items) } else { data.node().and_then(only_list) };
    let returned =
        items.filter(|it| matches!(it.kind(), Kind::Array | Kind::Null)).map(|it| it.items().count() as u64);
    if let (Some(path), None) = (&own.items, returned) {
        let problem = if items.is_some() { "is not a list" } else { "is missing" };
        return Some(broken(call, RULE, &path.to_string(), &format!("{path} {problem}")));
    }
    let total = find(&own.total).and_then(Node::to_integer::<u64>);
    let cursor = find(&own.cursor).filter(|it| matches!(it.kind(), Kind::String | Kind::Number));
    let cursor = cursor.map(|it| it.to_text().into_owned()).filter(|it| !END_MARKS.contains(&it.as_str()));
    let argument = own.cursor_argument.as_deref().unwrap_or("cursor");
    let is_later_page =
        call.arguments.node().get(argument).is_some_and(|it| !it.is_null() && it.raw() != "\"\"");
    let is_short = total.zip(returned).is_some_and(|(total, returned)| total > returned);

    let in_total = total.map(|total| format!("There are {total} items in total. ")).unwrap_or_default();
    let with = returned.map(|returned| format!(", with {returned}")).unwrap_or_default();
    let said = |status, what: &str| {
        Verdict::new(status, Basis::Contract, RULE).with_message(format!("{in_total}This is {what}{with}."))
    };
    let verdict = match cursor.as_ref().zip(own.cursor.as_ref()) {
        Some((cursor, path)) => {
            let value = match is_quotable(cursor) {
                true => quoted(cursor),
                false => format!("set to the value of {path} in the data"),
            };
            let [tool, argument] = [&*call.tool.name, argument].map(plain_name);
            said(Status::Partial, if is_later_page { "only one page" } else { "only the first page" })
                .with_next(format!("call {tool} again with {argument} {value}."))
        }
        None if is_later_page && own.cursor.is_some() => said(Status::Ok, "the last page"),
        None if is_short => said(Status::Partial, "only a part"),
        None if returned == Some(0) => {
            own.empty_means.map_or(Verdict::new(Status::Empty, Basis::Contract, RULE), of_emptiness)
        }
        None => Verdict::new(Status::Ok, Basis::Contract, RULE),
    };
    let counts = Counts { unit: "items".to_owned(), total, returned, shown: returned };
    Some(Verdict { counts: Some(counts), cursor, ..verdict })
}

fn only_list(data: Node<'_>) -> Option<Node<'_>> {
    let mut lists = data.entries().map(|(_, value)| value).filter(|value| value.kind() == Kind::Array);
    lists.next().filter(|_| lists.next().is_none())
}
