//! Ends an expression whose loops run too long, since the lists that they go through come from outside.

use std::sync::atomic::{AtomicI64, Ordering};

use cel::common::ast::{Expr, operators};
use cel::{Context, ExecutionError, IdedExpr};

use super::syntax::{call, children_mut, integer, node, operands};

/// Rounds of all loops together, in one evaluation.
const MOST_STEPS: i64 = 1_000_000;

/// A remembered entry is read afresh for each search that finds it, and so many of its bytes count as a step.
const BYTES_PER_STEP: usize = 16;

/// `in` goes through a list far faster than a loop does.
const ITEMS_PER_STEP: usize = 256;
/// The function that takes steps. It is true, or fails once there are none left.
const STEP: &str = "@step";

pub(super) fn allow(context: &mut Context<'_, '_>) {
    let taken = AtomicI64::new(0);
    let step = move |steps: i64| match taken.fetch_add(steps, Ordering::Relaxed) < MOST_STEPS {
        true => Ok(true),
        false => Err(ExecutionError::function_error("loop", format!("over the limit of {MOST_STEPS} steps"))),
    };
    context.add_function(STEP, step).expect("no function of CEL has this name");
}

/// Takes the steps for reading a large entry.
pub(super) fn take_for(entry: &str, context: &Context<'_, '_>) -> Result<(), ExecutionError> {
    match entry.len() / BYTES_PER_STEP {
        ..16 => Ok(()),
        steps => context.resolve(&call(STEP, vec![integer(steps)])).map(drop),
    }
}

/// Makes each round of each loop, and each search of a long list, take steps. Macros cannot be recognised afterwards.
pub(super) fn count_in(expression: &mut IdedExpr) {
    children_mut(expression).into_iter().for_each(count_in);
    if let Some([_, list]) = operands(expression, operators::IN).filter(|[_, list]| is_path(list)) {
        let step = call(STEP, vec![steps_to_search(list)]);
        *expression = call(operators::CONDITIONAL, vec![step, expression.clone(), integer(0)]);
    }
    let Expr::Comprehension(looping) = &mut expression.expr else { return };
    let after_step = |part: &mut IdedExpr, otherwise| {
        *part = call(operators::CONDITIONAL, vec![call(STEP, vec![integer(1)]), part.clone(), otherwise]);
    };
    let gathered = node(Expr::Ident(looping.accu_var.clone()));
    // `map` and `filter` append in place only while their condition is a literal and their step has one guard.
    match (&looping.accu_init.expr, &mut looping.loop_step.expr) {
        (Expr::List(_), Expr::Call(step)) if step.func_name == operators::CONDITIONAL => {
            after_step(&mut step.args[0], gathered);
        }
        (Expr::List(_), _) => after_step(&mut looping.loop_step, gathered),
        _ => after_step(&mut looping.loop_cond, gathered),
    }
}

/// Only a variable or a field of one is free to evaluate again.
fn is_path(expression: &IdedExpr) -> bool {
    match &expression.expr {
        Expr::Select(select) => is_path(&select.operand),
        other => matches!(other, Expr::Ident(_)),
    }
}

/// A key is found in a map at once.
fn steps_to_search(list: &IdedExpr) -> IdedExpr {
    let of_list = |function| call(function, vec![list.clone()]);
    let is_list = call(operators::EQUALS, vec![of_list("type"), node(Expr::Ident("list".to_owned()))]);
    let steps = call(operators::DIVIDE, vec![of_list("size"), integer(ITEMS_PER_STEP)]);
    call(operators::CONDITIONAL, vec![is_list, steps, integer(0)])
}
