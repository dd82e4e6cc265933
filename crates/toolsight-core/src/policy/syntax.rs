//! Compiles CEL, and takes its syntax tree apart.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::{Context, Env, ExecutionError, IdedExpr, ParseErrors, Value, extensions};

use super::steps::Steps;
use super::{functions, names, patterns};
use crate::text::saved;
use crate::text::suggest::unknown_name;

/// The parser and every walk over its tree recurse, on brackets and on chains such as `a + b + c`.
const MOST_OPERATORS: usize = 200;
const DEEPEST_NESTING: u16 = 16;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    for extension in [extensions::strings, extensions::lists, patterns::extension, functions::extension] {
        environment.add_extension(extension).expect("the extensions declare different names");
    }
    Arc::new(environment)
});

/// A context with the functions and no variables.
pub(super) fn context<'v>(steps: &Steps) -> Context<'v, 'v> {
    let mut context = Context::with_env(ENVIRONMENT.clone());
    steps.add_to(&mut context);
    context
}

/// Parses a condition that may use only these variables.
pub(super) fn compile(source: &str, variables: &[&str]) -> Result<IdedExpr, String> {
    if operator_count(source) > MOST_OPERATORS {
        return Err(format!("the expression has over {MOST_OPERATORS} operators; split it into several"));
    }
    let mut expression = parse(source).map_err(|errors| match errors.errors.first() {
        Some(error) if error.msg.contains("Recursion limit") => format!(
            "the expression has over {DEEPEST_NESTING} levels of brackets, or of operators in a row; split it into several"
        ),
        Some(error) => {
            let (line, column) = error.pos;
            format!(
                "this is not valid CEL at line {line}, column {column} of it: {}",
                explain(source, &error.msg)
            )
        }
        None => "this is not valid CEL".to_owned(),
    })?;
    if let Some(name) =
        free_variables(&expression).iter().find(|name| !variables.contains(name) && !is_type(name))
    {
        return Err(unknown_name("variable", name, variables));
    }
    names::ignore_case_in_patterns(&mut expression, &mut Vec::new());
    functions::extend_sums(&mut expression);
    for part in descendants(&expression) {
        check_names(part, variables)?;
        functions::check_duration(part)?;
        patterns::prepare(part)?;
    }
    if is_never_boolean(&expression) {
        return Err(
            "this gives a value, not true or false; compare it with something, as in `… > 0`".to_owned()
        );
    }
    Ok(expression)
}

/// Whether CEL itself knows this name, as it does `int` and `list`.
pub(super) fn is_type(name: &str) -> bool {
    context(&Steps::new(0)).resolve(&node(Expr::Ident(name.to_owned()))).is_ok()
}

/// Unoptimised, the parser takes some 200 KB of stack for each level, which a caller's thread may not have.
fn parse(source: &str) -> Result<IdedExpr, ParseErrors> {
    let parse = || ENVIRONMENT.parser().max_recursion_depth(DEEPEST_NESTING).parse(source);
    if !cfg!(debug_assertions) {
        return parse();
    }
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, parse) {
            Ok(parser) => parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => parse(),
        }
    })
}

/// Why an expression does not parse: the fix if the slip is a usual one, and else what the parser met.
fn explain<'m>(source: &str, message: &'m str) -> &'m str {
    let bare = saved::outside_quotes(source);
    let has_any = |words: &[&str]| bare.split_whitespace().any(|word| words.contains(&word));
    if let Some(fix) = saved::slip(source) {
        fix
    } else if has_any(&["and", "or", "not", "AND", "OR", "NOT"]) {
        "write &&, || and ! for and, or and not"
    } else if has_any(&["=", "===", "!==", "<>"]) {
        "compare with == and !="
    } else if message.contains("input '<EOF>'") {
        "it ends too early"
    } else {
        // What follows lists the grammar's tokens.
        message.trim_start_matches("Syntax error: ").split(" expecting {").next().unwrap_or(message)
    }
}

/// Whether the syntax alone shows that an expression, or a part that must be true or false, is neither.
fn is_never_boolean(expression: &IdedExpr) -> bool {
    use operators::{
        ADD, CONDITIONAL, DIVIDE, LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR, MODULO, MULTIPLY, NEGATE, SUBSTRACT,
    };

    match &expression.expr {
        Expr::Literal(literal) => !matches!(literal, LiteralValue::Boolean(_)),
        Expr::List(_) | Expr::Map(_) | Expr::Struct(_) => true,
        // Of the variables, only a result's data can be a bare boolean.
        Expr::Ident(name) => name != "data",
        // `map` and `filter` start from an empty list.
        Expr::Comprehension(looping) => matches!(looping.accu_init.expr, Expr::List(_)),
        Expr::Call(call) => match &*call.func_name {
            CONDITIONAL | LOGICAL_AND | LOGICAL_NOT | LOGICAL_OR => call.args.iter().any(is_never_boolean),
            ADD | DIVIDE | MODULO | MULTIPLY | NEGATE | SUBSTRACT => true,
            name => {
                ["size", "sum", "int", "uint", "double", "string", "lowerAscii", "upperAscii"].contains(&name)
            }
        },
        Expr::Select(_) | Expr::Unspecified => false,
    }
}

/// Counts the signs that can deepen a tree. Text in quotes is left out, so a long list of names is fine.
fn operator_count(source: &str) -> usize {
    saved::outside_quotes(source).chars().filter(|sign| "+-*/%.([{?<>!".contains(*sign)).count()
}

fn check_names(expression: &IdedExpr, variables: &[&str]) -> Result<(), String> {
    match &expression.expr {
        // Nothing is worked out from the uses of these two, so a loop may take their names.
        Expr::Comprehension(looping) if matches!(&*looping.iter_var, "now" | "server") => Ok(()),
        Expr::Comprehension(looping) if variables.contains(&&*looping.iter_var) => {
            Err(format!("`{}` is taken; give the loop's variable another name", looping.iter_var))
        }
        Expr::Call(call) if call.func_name.starts_with(char::is_alphabetic) => {
            let target = call.target.as_ref().map(|_| Box::new(node(Expr::Literal(LiteralValue::Null))));
            let probe =
                node(Expr::Call(CallExpr { func_name: call.func_name.clone(), target, args: Vec::new() }));
            match context(&Steps::new(0)).resolve(&probe) {
                Err(ExecutionError::UndeclaredReference(name)) => {
                    Err(unknown_name("function", &name, &COMMON_FUNCTIONS))
                }
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

const COMMON_FUNCTIONS: [&str; 16] = [
    "all",
    "contains",
    "double",
    "duration",
    "endsWith",
    "exists",
    "filter",
    "has",
    "int",
    "lowerAscii",
    "map",
    "matches",
    "size",
    "startsWith",
    "string",
    "sum",
];

/// The value of an expression that must be true or false.
pub(super) fn truth(expression: &IdedExpr, context: &Context<'_, '_>) -> Result<bool, ExecutionError> {
    match context.resolve(expression)? {
        Value::Bool(truth) => Ok(truth),
        other => {
            Err(ExecutionError::UnexpectedType { got: other.type_of().to_string(), want: "bool".into() })
        }
    }
}

pub(super) fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

pub(super) fn call(function: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args }))
}

pub(super) fn integer(value: usize) -> IdedExpr {
    node(Expr::Literal(LiteralValue::Int((value as i64).into())))
}

/// The operands, if this is a use of `operator`.
pub(super) fn operands<'e, const N: usize>(
    expression: &'e IdedExpr,
    operator: &str,
) -> Option<[&'e IdedExpr; N]> {
    match &expression.expr {
        Expr::Call(call) if call.func_name == operator => children(expression).try_into().ok(),
        _ => None,
    }
}

pub(super) fn string_literal(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

pub(super) fn is_variable(expression: &IdedExpr, name: &str) -> bool {
    matches!(&expression.expr, Expr::Ident(ident) if ident == name)
}

/// A loop's range comes first.
pub(super) fn children(expression: &IdedExpr) -> Vec<&IdedExpr> {
    match &expression.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(it) => {
            vec![&it.iter_range, &it.accu_init, &it.loop_cond, &it.loop_step, &it.result]
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => map.entries.iter().flat_map(|entry| entry_parts(&entry.expr)).collect(),
        Expr::Struct(fields) => fields.entries.iter().flat_map(|entry| entry_parts(&entry.expr)).collect(),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

fn entry_parts(entry: &EntryExpr) -> Vec<&IdedExpr> {
    match entry {
        EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
        EntryExpr::StructField(field) => vec![&field.value],
    }
}

/// The same as [`children`], to be rewritten.
pub(super) fn children_mut(expression: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut expression.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(it) => {
            vec![&mut it.iter_range, &mut it.accu_init, &mut it.loop_cond, &mut it.loop_step, &mut it.result]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Map(map) => map.entries.iter_mut().flat_map(|it| entry_parts_mut(&mut it.expr)).collect(),
        Expr::Struct(fields) => {
            fields.entries.iter_mut().flat_map(|it| entry_parts_mut(&mut it.expr)).collect()
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

fn entry_parts_mut(entry: &mut EntryExpr) -> Vec<&mut IdedExpr> {
    match entry {
        EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
        EntryExpr::StructField(field) => vec![&mut field.value],
    }
}

/// The expression and all its parts.
pub(super) fn descendants(expression: &IdedExpr) -> Vec<&IdedExpr> {
    [expression].into_iter().chain(children(expression).into_iter().flat_map(descendants)).collect()
}

fn free_variables(expression: &IdedExpr) -> BTreeSet<&str> {
    let mut parts = children(expression).into_iter().map(free_variables);
    match &expression.expr {
        Expr::Ident(name) => [name.as_str()].into(),
        Expr::Comprehension(looping) => {
            let range = parts.next().unwrap_or_default();
            let inside =
                parts.flatten().filter(|name| *name != looping.iter_var && *name != looping.accu_var);
            inside.chain(range).collect()
        }
        _ => parts.flatten().collect(),
    }
}

/// The loop that the parser made of `list.filter(item, test)`, and its test.
pub(super) fn as_filter(expression: &IdedExpr) -> Option<(&ComprehensionExpr, &IdedExpr)> {
    let Expr::Comprehension(looping) = &expression.expr else { return None };
    let [test, then, _] = operands(&looping.loop_step, operators::CONDITIONAL)?;
    let [_, added] = operands(then, operators::ADD)?;
    let keeps_item = matches!(children(added)[..], [item] if is_variable(item, &looping.iter_var));
    (keeps_item && matches!(added.expr, Expr::List(_))).then_some((looping, test))
}
