//! Ends an expression whose loops run too long, since the lists that they go through come from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cel::common::ast::{Expr, operators};
use cel::{Context, ExecutionError, IdedExpr};

use super::syntax::{call, children_mut, integer, node, operands};

/// Rounds of all loops together, in one evaluation.
const MOST_STEPS: usize = 1_000_000;
/// A loop over `history` copies each entry, and so many of their bytes count as a step.
const BYTES_PER_STEP: usize = 64;
/// `in` goes through a list far faster than a loop does.
const ITEMS_PER_STEP: usize = 256;
/// The function that takes steps. It is true, or fails once there are none left.
const STEP: &str = "@step";

/// Counts the work of one evaluation.
#[derive(Clone)]
pub(super) struct Steps {
    limit: usize,
    taken: Arc<AtomicUsize>,
}

impl Steps {
    /// The limit grows with the history, so that a long run alone never makes a rule deny.
    pub fn new(history_bytes: usize) -> Self {
        Self { limit: MOST_STEPS + history_bytes, taken: Arc::default() }
    }

    pub fn take_for_reading(&self, history_bytes: usize) {
        self.taken.fetch_add(history_bytes / BYTES_PER_STEP, Ordering::Relaxed);
    }

    pub fn add_to(&self, context: &mut Context<'_, '_>) {
        let Self { limit, taken } = self.clone();
        let step = move |steps: i64| match taken.fetch_add(steps as usize, Ordering::Relaxed) < limit {
            true => Ok(true),
            false => Err(ExecutionError::function_error("loop", format!("over the limit of {limit} steps"))),
        };
        context.add_function(STEP, step).expect("no function of CEL has this name");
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
