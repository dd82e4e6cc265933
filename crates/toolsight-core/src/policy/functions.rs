//! What expressions have beyond CEL: sums, and durations as seconds.

use cel::common::ast::{Expr, ListExpr, operators};
use cel::common::types::{CelDouble, CelInt, CelString, LIST_TYPE};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, ExecutionError, IdedExpr, Value};
use jiff::{Span, SpanRelativeTo};

use super::syntax::{call, children_mut, node, operands, string_literal};

const SUM: &str = "sum";
const DURATION: &str = "duration";

pub(super) fn extension(environment: &mut Env) -> Result<(), DeclarationError> {
    environment.add_member_overload(SUM, "list.sum()", LIST_TYPE, Vec::new(), sum)?;
    environment.add_overload(SUM, "sum(list)", vec![LIST_TYPE], sum)?;
    cel::add_overload!(environment, fn duration: (CelString) -> Result<CelInt>, id = "duration")
}

/// An integer if all the numbers are.
fn sum<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let failure = |why| ExecutionError::function_error(SUM, why);
    let Value::List(items) = Value::try_from(arguments[0].as_ref())? else {
        return Err(failure("it takes a list"));
    };
    let (mut whole, mut fractional) = (0_i64, None);
    for item in items.iter() {
        match item {
            Value::Int(it) => whole = whole.checked_add(*it).ok_or_else(|| failure("it is too large"))?,
            Value::Float(it) => *fractional.get_or_insert(0.0) += it,
            _ => return Err(failure("an item is not a number")),
        }
    }
    Ok(match fractional {
        Some(fractional) => CowVal::owned(CelDouble::from(whole as f64 + fractional)),
        None => CowVal::owned(CelInt::from(whole)),
    })
}

/// Makes `list.sum() + x` a sum too. Amounts come as `80` and as `19.5`, which CEL's `+` would not add.
pub(super) fn extend_sums(expression: &mut IdedExpr) {
    children_mut(expression).into_iter().for_each(extend_sums);
    let is_sum = |term: &&IdedExpr| operands::<1>(term, SUM).is_some();
    if let Some(terms) = operands::<2>(expression, operators::ADD).filter(|terms| terms.iter().any(is_sum)) {
        *expression = call(SUM, vec![node(Expr::List(ListExpr::new(terms.map(Clone::clone).into())))]);
    }
}

fn duration(text: &CelString<'_>) -> Result<CelInt, ExecutionError> {
    seconds(text.inner()).map(CelInt::from).map_err(|why| ExecutionError::function_error(DURATION, why))
}

fn seconds(text: &str) -> Result<i64, &'static str> {
    let length = text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.map(|it| it.as_secs()).map_err(|_| r#"write a duration like "90s", "1h30m" or "7d""#)
}

/// Checks the duration, if this is one that is written out.
pub(super) fn check_duration(expression: &IdedExpr) -> Result<(), &'static str> {
    let text = operands(expression, DURATION).and_then(|[text]| string_literal(text));
    text.map_or(Ok(()), |text| seconds(text).map(drop))
}
