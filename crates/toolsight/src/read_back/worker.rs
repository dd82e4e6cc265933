//! The child process that runs one jq filter.
//!
//! It reads the filter as a JSON string on one line, then the text. It prints the results, with any warnings on
//! stderr, or a complaint on stderr with one of the exit codes below.

use std::io::{self, Read, Write};
use std::time::Duration;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::Val;
use toolsight_core::fit::read::{jq_input, unknown_fields};
use toolsight_core::text::head;

use crate::os;

/// The hidden subcommand under which `toolsight` is the worker.
pub const SUBCOMMAND: &str = "jq-worker";

pub(super) const DEADLINE: Duration = Duration::from_secs(10);
/// What a warning's line starts with, so that nothing else on stderr passes for our words.
pub(super) const WARNING: &str = "toolsight-warning: ";
pub(super) const BAD_FILTER: u8 = 10;
pub(super) const FAILED: u8 = 11;
pub(super) const TOO_MUCH_OUTPUT: u8 = 12;

/// The memory for any filter, for each byte of its input (a tree of small values takes that much), and at most.
const BASE_MEMORY: u64 = 512 << 20;
const MEMORY_PER_BYTE: u64 = 24;
const MOST_MEMORY: u64 = 4 << 30;
/// A filter may print this much more than twice its input.
const SPARE_OUTPUT: usize = 4 << 20;
const LONGEST_COMPLAINT: usize = 600;

/// Built-ins that reach outside the data. Modules, `input` and `$ENV` are never defined.
const WITHHELD: [&str; 5] = ["env", "halt", "halt_error", "localtime", "strflocaltime"];

/// What models expect of jq, and jaq lacks.
const DEFINITIONS: &str = r#"
def @csv: map(if isstring then "\"" + (split("\"") | join("\"\"")) + "\"" elif . == null then "" else tojson end)
  | join(",");
def @tsv: map(if . == null then "" else tostring | gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") end)
  | join("\t");
def IN(values): . as $value | any(values; . == $value);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
"#;

/// An exit code and a complaint.
type Refusal = (u8, String);

/// Runs one filter, and returns the exit code. It limits the resources of the whole process, so call it only
/// in a process that was started for this.
pub fn main() -> u8 {
    let Err((code, complaint)) = serve() else { return 0 };
    let kept = head(&complaint, LONGEST_COMPLAINT);
    let _ = writeln!(io::stderr(), "{kept}{}", if kept.len() < complaint.len() { "…" } else { "" });
    code
}

fn serve() -> Result<(), Refusal> {
    let broken = |error: &dyn ToString| (1, error.to_string());
    let mut input = String::new();
    io::stdin().read_to_string(&mut input).map_err(|error| broken(&error))?;
    let (filter, text) = input.split_once('\n').unwrap_or((&input, ""));
    let filter: String = serde_json::from_str(filter).map_err(|error| broken(&error))?;
    let memory = MOST_MEMORY.min(BASE_MEMORY + MEMORY_PER_BYTE * text.len() as u64);
    // The limit on processor time ends a worker whose parent has died.
    os::limit_this_process(memory, DEADLINE * 2).map_err(|error| broken(&error))?;
    let json = jq_input(text);
    let output = evaluate(&filter, &json)?;
    for warning in unknown_fields(&filter, &json) {
        writeln!(io::stderr(), "{WARNING}{warning}").map_err(|error| broken(&error))?;
    }
    io::stdout().write_all(&output).and_then(|()| io::stdout().flush()).map_err(|error| broken(&error))
}

/// One JSON value a line. A single string is given as its content, so that it can be paged by lines.
fn evaluate(code: &str, json: &str) -> Result<Vec<u8>, Refusal> {
    let filter = compile(code).map_err(|complaint| (BAD_FILTER, complaint))?;
    let input = jaq_json::read::parse_single(json.as_bytes())
        .map_err(|error| (FAILED, format!("the data cannot be read as JSON: {error}")))?;
    let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
    let (mut output, mut only_string) = (Vec::new(), None);
    for result in filter.id.run((context, input)) {
        let value = jaq_core::unwrap_valr(result).map_err(|error| (FAILED, ends_of(&error.to_string())))?;
        only_string = match &value {
            Val::TStr(content) if output.is_empty() && !content.is_empty() => Some(content.clone()),
            _ => None,
        };
        let _ = writeln!(output, "{value}");
        if output.len() > SPARE_OUTPUT + 2 * json.len() {
            return Err((TOO_MUCH_OUTPUT, String::new()));
        }
    }
    output.pop();
    Ok(only_string.map_or(output, |content| content.to_vec()))
}

/// An error quotes the whole value that it is about, and says what was wrong before and after it.
fn ends_of(error: &str) -> String {
    let keep = LONGEST_COMPLAINT / 4;
    if error.len() <= 2 * keep {
        return error.to_owned();
    }
    format!("{} … {}", head(error, keep), &error[error.ceil_char_boundary(error.len() - keep)..])
}

fn compile(code: &str) -> Result<Filter<JustLut<Val>>, String> {
    let ours = load::parse(DEFINITIONS, |parser| parser.defs()).expect("the added definitions are valid");
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(ours);
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    let modules = Loader::new(definitions.filter(|definition| !WITHHELD.contains(&definition.name)))
        .load(&arena, File { code, path: () })
        .map_err(|errors| {
            errors.into_iter().find_map(|(_, error)| syntax_complaint(error)).unwrap_or_default()
        })?;
    if load::import(&modules, |_| Err(String::new())).is_err() {
        return Err(NO_FILES.to_owned());
    }
    let compiler = Compiler::default().with_funs(functions.filter(|(name, ..)| !WITHHELD.contains(name)));
    compiler.compile(modules).map_err(|errors| {
        let first = errors.into_iter().flat_map(|(_, errors)| errors).next();
        first.map(|(name, kind)| format!("{name}: no such {} here", kind.as_str())).unwrap_or_default()
    })
}

const NO_FILES: &str = "a filter cannot load files";

fn syntax_complaint(error: load::Error<&str>) -> Option<String> {
    let (expected, found) = match &error {
        load::Error::Io(_) => return Some(NO_FILES.to_owned()),
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
    };
    Some(format!("expected {expected} at {}", if found.is_empty() { "the end" } else { found }))
}
