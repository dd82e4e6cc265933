//! After the call: the owner's word outranks inference, and the result must be what was promised.

use serde_json::json;

use super::{Contract, fields, paging};
use crate::config::{Condition, ToolConfig};
use crate::json::{Dialect, Kind, Node, RawJson};
use crate::model::Sentence;
use crate::{Basis, Body, Call, Data, Response, Status, Verdict, plain_name, quoted};

impl Contract {
    /// Revises an unsettled verdict, and gives the data the shape that the owner asked for.
    pub fn check_result(
        &self,
        call: &Call,
        response: &Response,
        body: &mut Body,
        inferred: Verdict,
    ) -> Verdict {
        if self.tool.output_schema.is_none() && !self.config.tools.contains_key(&self.tool.name) {
            return inferred;
        }
        let own = self.own();
        let mut verdict = inferred;
        if is_answer(response) {
            verdict = self.revise(call, response, body, verdict);
            fields::reshape(own, call, body, &mut verdict);
        }
        // A condition has chosen its words already.
        if verdict.rule != CONDITION_RULE {
            let fill = |words: Option<&Sentence>| words.map(|words| words.fill(&call.arguments));
            verdict.message = fill(own.messages.get(&verdict.status)).or(verdict.message);
            verdict.next = fill(own.next.get(&verdict.status)).or(verdict.next);
        }
        verdict
    }

    fn revise(&self, call: &Call, response: &Response, body: &Body, inferred: Verdict) -> Verdict {
        let own = self.own();
        let data = Data::new(body);
        let is_mcp = matches!(response, Response::Mcp(_) | Response::RpcError(_));
        let stated = by_condition(own, call, response, &data)
            .or_else(|| by_own_status(own, call, response, &data))
            .or_else(|| by_content(own, response, &data, &inferred))
            .filter(|stated| !(stated.status.is_ok() && is_mcp && response.is_flagged()));
        let is_stated = stated.is_some();
        let verdict = match stated {
            Some(stated) => in_place_of(inferred, stated),
            None => inferred,
        };
        if !verdict.status.is_ok() || (is_stated && verdict.status == Status::Empty) {
            return verdict;
        }
        let warning = match self.check_schema(call, response, &data) {
            Ok(warning) => warning,
            Err(mismatch) => return *mismatch,
        };
        // Knowing only where the items are says nothing against signs that there are more.
        let keeps_status =
            verdict.status == Status::Partial && (is_stated || (own.total.is_none() && own.cursor.is_none()));
        // Nor does the end of the pages say anything against failed items or a result that was cut.
        let is_flawed = verdict.status == Status::Partial && !PAGING_RULES.contains(&&*verdict.rule);
        let mut verdict = match paging::verdict(own, call, &data) {
            Some(page) if is_flawed && !matches!(page.status, Status::Partial | Status::BadOutput) => verdict,
            Some(page) if keeps_status && page.status.is_ok() => verdict,
            page => page.unwrap_or(verdict),
        };
        verdict.warnings.extend(warning);
        verdict
    }

    /// The verdict on a result that breaks its schema, or else any warning. A contract is held to the
    /// letter. A server's own schema is often generated, and lags behind its results.
    fn check_schema(
        &self,
        call: &Call,
        response: &Response,
        data: &Data<'_>,
    ) -> Result<Option<String>, Box<Verdict>> {
        let (schema, basis, value) = match (&self.own().output_schema, self.output_schema()) {
            (Some(schema), _) => (&**schema, Basis::Contract, data.node()),
            (None, Some(schema)) => (schema, Basis::Protocol, structured(response).or_else(|| data.node())),
            (None, None) => return Ok(None),
        };
        let as_string = value.is_none().then(|| RawJson::string(data.text()));
        let Some(result) = value.or(as_string.as_ref().map(RawJson::node)) else { return Ok(None) };
        let Some(first) = schema.result_problem(result) else { return Ok(None) };
        let serious = if basis == Basis::Contract {
            Some(first.clone())
        } else {
            schema.serious_result_problem(result)
        };
        let Some(problem) = serious else {
            return Ok(Some(format!(
                "The result differs from the tool's schema: {}.",
                first.clause("the result")
            )));
        };
        let clause = match value {
            None if problem.path.is_empty() => {
                format!("the result must {}, but is not JSON", problem.demand())
            }
            _ => problem.clause("the result"),
        };
        Err(Verdict { basis, ..broken(call, "output-schema", &problem.place(""), &clause) }.into())
    }
}

const CONDITION_RULE: &str = "contract-condition";
/// The rules that guess at what a contract's `total` and `cursor` state.
const PAGING_RULES: [&str; 3] = ["more-pages", "total-count", "cut-notice"];

/// The verdict on a result that is not what was promised at `path`.
pub(super) fn broken(call: &Call, rule: &'static str, path: &str, clause: &str) -> Verdict {
    let message = format!("The result of {} is not as promised: {clause}.", plain_name(&call.tool.name));
    Verdict {
        details: Some(json!({"path": path, "problem": clause}).into()),
        ..Verdict::new(Status::BadOutput, Basis::Contract, rule).with_message(message)
    }
}

/// Whether the tool spoke, and finished.
fn is_answer(response: &Response) -> bool {
    match response {
        Response::Fault(_) => false,
        Response::Command(output) => output.timed_out_after_s.is_none(),
        _ => true,
    }
}

fn structured(response: &Response) -> Option<Node<'_>> {
    let Response::Mcp(result) = response else { return None };
    Node::parse_as(result, Dialect::NonFinite).ok()?.get("structuredContent").filter(|it| !it.is_null())
}

/// The stated verdict, with what inference learned if that still applies.
fn in_place_of(inferred: Verdict, stated: Verdict) -> Verdict {
    if stated.status == inferred.status {
        let (message, next) = (stated.message.or(inferred.message), stated.next.or(inferred.next));
        return Verdict { basis: stated.basis, rule: stated.rule, message, next, ..inferred };
    }
    if stated.status.is_ok() {
        return stated;
    }
    Verdict {
        code: inferred.code,
        evidence: inferred.evidence,
        retry_after_s: inferred.retry_after_s,
        ..stated
    }
}

fn by_condition(own: &ToolConfig, call: &Call, response: &Response, data: &Data<'_>) -> Option<Verdict> {
    let Condition { status, message, next, .. } =
        own.conditions.iter().find(|condition| condition.when.holds(call, response, data))?;
    let words = [message.as_ref().or(own.messages.get(status)), next.as_ref().or(own.next.get(status))];
    let [message, next] = words.map(|words| Some(words?.fill(&call.arguments)));
    Some(Verdict { message, next, ..Verdict::new(*status, Basis::Contract, CONDITION_RULE) })
}

fn by_own_status(own: &ToolConfig, call: &Call, response: &Response, data: &Data<'_>) -> Option<Verdict> {
    const RULE: &str = "contract-status";
    let path = own.status_field.as_ref()?;
    let word = data.node().and_then(|data| path.find(data)).filter(|it| !it.is_null()).map(Node::to_text);
    let status = word.as_deref().and_then(|word| own.status_values.get(word).copied().or(word.parse().ok()));
    let clause = match (status, word) {
        (Some(status), _) => return Some(Verdict::new(status, Basis::Contract, RULE)),
        // A failure on the wire says more than the lack of a status in it.
        _ if response.is_flagged() => return None,
        (None, Some(word)) => format!("{path} is {}, which is not a known status", quoted(&word)),
        (None, None) => format!("{path} is missing"),
    };
    Some(broken(call, RULE, &path.to_string(), &clause))
}

/// What the owner says of an empty result, or of a bare `0` or `false` that only looks like one.
fn by_content(own: &ToolConfig, response: &Response, data: &Data<'_>, inferred: &Verdict) -> Option<Verdict> {
    if (own.empty_means.is_none() && own.label.is_none()) || response.is_flagged() {
        return None;
    }
    let is_value = |node: Node<'_>| matches!(node.kind(), Kind::Number | Kind::Bool);
    if own.label.is_some() && data.node().is_some_and(is_value) {
        return Some(Verdict::new(Status::Ok, Basis::Contract, "contract-label"));
    }
    // The owner says what nothing means as an answer. A server that logged a failure gave none.
    if inferred.rule == "server-log" {
        return None;
    }
    let has_listed_items = own.items.is_some() && !data.is_blank();
    let is_empty = data.is_blank() || (inferred.status == Status::Empty && !has_listed_items);
    own.empty_means.filter(|_| is_empty).map(paging::of_emptiness)
}
