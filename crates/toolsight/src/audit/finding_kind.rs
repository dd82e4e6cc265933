//! The kinds of finding. Their names are stable.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The model is told something false, or nothing.
    Error,
    /// The model may be misled.
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FindingKind {
    #[serde(rename = "rule")]
    pub name: &'static str,
    pub severity: Severity,
    pub fix: &'static str,
}

macro_rules! finding_kinds {
    ($($constant:ident $name:literal $severity:ident $fix:literal;)*) => {
        impl FindingKind {
            $(pub const $constant: Self = Self { name: $name, severity: Severity::$severity, fix: $fix };)*
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

finding_kinds! {
    SUCCESS_FOR_MISSING "success-for-missing" Error "Flag the result as an error, and say what was not found.";
    UNFLAGGED_FAILURE "unflagged-failure" Error "Flag the result as an error (isError, an HTTP status or an exit code).";
    FAILURE_ON_STDERR "failure-on-stderr" Error "Return the logged error, flagged, in place of an empty result.";
    SAME_ANSWER "same-answer" Error "Give each kind of failure its own answer.";
    BROKEN_OUTPUT "broken-output-schema" Error "Return what the output schema promises, or correct the schema.";
    CRASH "crash" Error "Catch the failure in the tool, and return it flagged.";
    HANG "hang" Error "Give the work a deadline, and report progress if it is long.";
    DOUBTFUL_SUCCESS "doubtful-success" Warning "If the thing must exist, flag the result as an error.";
    IGNORED_ARGUMENT "ignored-argument" Warning "Refuse arguments that break the schema, and say when nothing matched.";
    LOGGED_ERROR "logged-error" Warning "If the error affects the answer, say so in the result.";
    UNMARKED_PAGING "unmarked-paging" Warning "Return a total, or has_more and a cursor.";
    OVERSIZED "oversized-result" Warning "Page the result, or take a filter or a range.";
    BLANK_ANSWER "blank-answer" Warning "Say in words that there is nothing, and what was looked for.";
    BARE_VALUE "bare-value" Warning "Return an object that names the value and its unit, or set `label` in the contract.";
    PROSE_DATA "prose-data" Warning "Return the figures as named fields.";
    UNSTABLE_FIELDS "unstable-fields" Warning "Always return the field, as null if need be, or set `fields` in the contract.";
    STACK_TRACE "stack-trace" Warning "Log the trace, and return its cause with a next step.";
    NO_NEXT_STEP "no-next-step" Warning "Say what to try next, or set `next` in the contract.";
    UNDOCUMENTED_SHAPE "undocumented-shape" Warning "Declare an output schema, or name the fields in the description.";
    UNDOCUMENTED_ENUM "undocumented-enum" Warning "List the possible values in the output schema or the description.";
    UNCHECKED_SHAPE "unchecked-shape" Warning "Set `output_schema`, `fields` or `items` in the contract.";
}

/// What a rule has to say of one answer.
#[derive(Clone, Debug)]
pub(super) struct Remark {
    pub rule: FindingKind,
    pub message: String,
}

impl FindingKind {
    pub(super) fn says(self, message: impl Into<String>) -> Remark {
        Remark { rule: self, message: message.into() }
    }
}

impl Remark {
    pub fn is_error(&self) -> bool {
        self.rule.severity == Severity::Error
    }
}
