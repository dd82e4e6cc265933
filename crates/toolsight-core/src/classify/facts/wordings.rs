//! How tools word their failures.

use crate::classify::text::Words;

/// Openings that no one but the tool itself would use.
const LABELS: &str = "^ error|err|fatal|exception|failure|failed|panic|traceback :, ^ error|exception $, ^ error #, \
    ^ error while|during|when|from|on|at|with|occurred|code|response, ^ error in * :, ^ error ~ing, \
    ^ _ _? _? error|exception :, ^ _ _? error # :, ^ _ _? error|exception occurred|occured, ^ oops, \
    ^ http|api|network|connection|database|unexpected|timeout error ~ing|while|during, ^ error exit|status code? #, \
    ^ there was a|an error|problem|issue ~ing|while|with|:, ^ i|we? encountered an? _? error, ^ ora #, ^ code : # * exception :, \
    ^ an? unexpected|unknown|internal error, \
    ^ security|policy violation :, ^ failed|unable to, ^ could|can not, ^ something went wrong, ^ sorry * not|unable|error, \
    ^ i|we could|can not, ^ i|we am|was|were unable, ^ # validation error|errors, \
    ^ enoent|eacces|eperm|eisdir|enotdir|eexist|econnrefused|etimedout|errno|wrongtype|noauth|noperm, \
    ^ _? _? request|query|search|operation|call|command|connection|authentication|fetch|lookup|execution|read failed";
/// From a write, the thing that failed is the write. From a read, it may be the thing read about.
pub const SOMETHING_FAILED: &str = "^ _ _? _? _? _? failed :, ^ _ _? _? failed $, ^ _ _? _? failed to|with|for|because|due|while|exit, ^ _ _? was? unsuccessful";
/// Openings that only look like labels: topics, measurements and good news.
pub const NOT_LABELS: &str = "^ no|zero|without|last|latest|found|fixed|resolved|created|added|logged|saved|recorded * error|exception|failed, \
    ^ # _? error|failed, # _? passed, passed :? #, passed $, standard|squared|absolute|relative|mean|percent|of|std|max error, \
    error|exception|failed : none|null|false|0 $, ^ failed|errors|failures : 0 _ : #, \
    ^ error handling|logging|reporting|tracking|monitoring|messaging|tracing|budget :|and|for|with|is|best|guide|enabled|disabled, \
    ^ error handling|logging|reporting|tracking|monitoring|messaging|tracing|budget in? _? _? $";
/// A sentence that passes on a status, which is a failure from 400 up.
pub const RELAYED_CODES: &str = "^ the? _? _? api|server|service|upstream|request returned|responded|answered with? an? http|status? error|code? :? #";
/// Labels that are pictures.
pub const PICTURES: [char; 3] = ['❌', '⛔', '🚫'];
/// Labels that are signs, or words of other languages.
pub const MARKS: &str = "[ERROR]|<error>|(error)|ERROR |ERR |错误|錯誤|エラー:|오류:|Ошибка:|Fehler:|Erreur :|Erreur:|Erro:|Errore:";

/// "Failed", as it ends a label in languages that put no spaces between words.
pub const FAILED_MARKS: &str = "失败:|失败：|失败，|失敗:|失敗：|出错:|出错：|失敗しました";

/// "Fetch", "query", "read", "request" and "execute" in Chinese: what failed is then the look-up itself.
pub const FETCHING_MARKS: &str = "获取|查询|读取|请求|执行";
/// How a shell tool says that it did not run the command.
pub const BARRED_COMMANDS: &str =
    "^ security|policy violation :, ^ error? :? command * not allowed|permitted";
/// A lack, and the step that must come before the call.
pub const UNREADY: &str = "^ no|not * _ _ first $";

/// Refusals that a tool of any kind may open with.
pub const REFUSALS: &str = "not found|exist $, does|do not exist|exists, no such, can not be empty|blank|null, ^ syntax error, error in your sql, \
    not found in|at|on|by|for|with|or|@|please|use|check|verify|available|the|try|did|make, \
    ^ invalid|incorrect|unsupported|unrecognized|unauthorized|forbidden|malformed, ^ bad request|gateway|credentials|key|token, \
    ^ unknown tool|command|action|operation|method|table|column|field|type|option|format|@, \
    ^ missing required|parameter|parameters|argument|arguments|field, ^ access|permission|request is|was? denied, ^ denied, \
    ^ you? are? not authorized|authenticated|connected|allowed|permitted|logged, is|are not configured|installed|initialized, \
    ^ only * allowed|supported, ^ expected * but found|got, ^ please provide|specify|enter|authenticate|login|log|sign, \
    rate limit|limited exceeded|reached|hit, ^ rate limited, quota exceeded|exhausted, ^ too many requests, \
    ^ you * exceeded|reached * limit|quota, ^ you * not have permission|access, ^ _? _? _? timed out, \
    ^ timeout exceeded|after|waiting, ^ authentication|authorization|login is? required, token|session|key has|is? expired, \
    key|token _? _? is? not set, key|token is? missing|required|invalid, disabled|allowed * read only, aborted due to timeout, \
    ^ connection refused|reset|closed, ^ _? service|server|api is? temporarily|currently? unavailable|down|overloaded|busy, \
    is|are under heavy|high load, ^ internal server error, ^ no active connection|session, \
    ^ no _ _? is|was|were? currently? loaded|open|selected|configured|provided|specified|supplied, ^ operation not permitted|allowed, \
    ^ there? is? no _ _? with the? id|name|key|title|slug :? @, ^ no _? connection $, \
    ^ please set|configure|provide * token|key|credentials|variable, ^ please log|sign in, ^ please login|authenticate, \
    ^ _ _? _? not configured|initialized $, ^ this|the? server|database is in? read only, ^ _? timeout of # _? exceeded, \
    ^ # unauthorized|forbidden, ^ # not|bad|too|internal|service|gateway found|request|gateway|many|server|unavailable|timeout";
/// Refusals that read like any statement of a rule, so they count only from a write or about an argument.
pub const OBJECTIONS: &str = "is|are|was not allowed|permitted|supported|valid|running|writable|writeable, is not a|an valid|directory|file, is ambiguous, \
    is|are required $, is|are invalid, ^ _ _? _? _? must be, ^ _ _? should be, ^ unknown|illegal _ _? $, not recognized|recognised $, already exists, out of range|bounds, can|could not be";
/// Every objection to a parameter has one of these words.
pub const FAULTS: &str = "invalid incorrect unknown unsupported must should range too not no required missing empty \
    mandatory provide specify";
/// What is said of a parameter whose value will not do. `NAME` stands for its name.
pub const BAD_PARAMETER: &str = "^ error? :? invalid|incorrect|unknown|unsupported _? NAME, ^ error? :? NAME must|should, \
    ^ error? :? the? _? NAME @? is? invalid, NAME @? is? out of range, NAME @? is? too large|long|small|short, NAME can not be";
/// The same for one that was left out.
pub const LACKING_PARAMETER: &str = "NAME * is|are required|missing|empty|mandatory, no _? NAME provided|specified|given, \
    NAME * not provided|specified|given, NAME * must be provided|specified, ^ error? :? please? provide|specify|missing * NAME";
/// The same where the parameter need not be known.
pub const ANY_PARAMETER: &str =
    "parameter|parameters * required|missing|invalid|must, argument is required|missing";
/// What a tool says about its own workings, which is no answer to anything.
pub const MACHINERY: &str = "^ unexpected|invalid|malformed|unrecognized _? response|result, returned an? invalid|unexpected|malformed, \
    package|library|module is required|missing, ^ _ _? authentication is? required, ^ the? _? _? _? api|request timeout $, \
    ^ _ _? _? _? _? not provided|initialized $, ^ * request|search|query was blocked, ^ query|execution was? cancelled|canceled, \
    operations are disabled, integration|tool is disabled, not yet supported";
/// Words that make a statement negative.
pub const NEGATIONS: &str = "not|no|never|unable|failed|failure|error|invalid|incorrect|wrong|missing|unknown|unsupported|unavailable, \
    expired|exceeded|exceeds|denied|blocked|rejected|refused|required|requires|insufficient|unauthorized|mismatch|timeout|disabled, \
    too large|long|many|big|old, timed out, already exists|used";
/// How a refusal's second sentence tells the caller to put it right.
pub const REMEDIES: &str = "^ please? specify|pass|narrow|scope|install|configure|authenticate, ^ please? try again later, \
    ^ please provide a|an|at|either|one, ^ valid|allowed|supported|available * :, ^ maximum is, ^ set * true|confirm, \
    ^ please? set|check * key|token|permissions|credentials";
/// How any tool that may write says that it held back.
pub const WITHHELD: &str =
    "^ refusing|refused to, requires explicit? confirmation, was|were not written|saved|created|applied $";
/// How a write says that it did not happen.
pub const NOT_DONE: &str = "already booked|taken|reserved|claimed|occupied|used, already in use, fully booked, sold out, \
    out of stock, conflicts with, was|were|been declined|rejected|refused|aborted|denied, ^ _ _? aborted|declined|rejected $, ^ nothing was sent|submitted, \
    did not complete|succeed|finish|go, is|has expired, is not available $";
/// What runtimes say, when a tool returns an exception's message with no label.
pub const RAW_EXCEPTIONS: &str = "object has no attribute, object is not subscriptable|iterable|callable, \
    is not a function $, ^ name _ is not defined, ^ _ is not defined $, ^ _ index out of range $, ^ dial tcp, \
    max retries exceeded, deadline exceeded $, ^ connect econnrefused|etimedout, ^ getaddrinfo, \
    authentication|authorization needed|required $, ^ expecting value : line, ^ _? _? # client|server error :, ^ near * : syntax error $, \
    ^ errno #, ^ fetch failed $";
/// Words that make a refusal a remark within a success.
pub const CARRIED_ON: &str = "successfully|succeeded|creating|defaulting|skipping, skipped $, nothing to do, \
    using * default|instead, so|and * created, was|were|been ~ed and, ^ * created a|new|it|one, \
    ^ found|success|created|added|updated|saved|deleted|removed|set|sent|warning _, ^ warning|note|success :, \
    ^ invalid ~s removed|deleted|dropped|fixed";
/// An error that owns up to work already done.
pub const HALF_DONE: &str = "~ed but, partially|partly, failed after ~ing, \
    succeeded|successful|successfully|completed|created|saved|sent|paid|charged|written|updated|deleted|posted|applied * but|however|then, \
    after * was|were|been ~ed, after * was|were|been sent, went through";
/// The same grammar, about what was wanted.
pub const ONLY_WANTED: &str = "required|expected|needed|tried|attempted|requested|specified|provided but";
/// How a tool that returns content says that it could not get at it.
pub const OWN_FAILURES: &str = "^ error :? _? not initialized|configured|connected, ^ error :? error? reading|retrieving|getting|fetching|opening|loading|accessing|extracting|downloading, \
    ^ error? :? failed|unable to read|retrieve|get|fetch|open|load|access|extract|download, ^ error executing|calling tool, \
    ^ error? :? the? file|path|document|note|key|object was? not found $, ^ error # : not found $, \
    ^ error? :? access denied * path|directory|directories";

pub fn is_labelled_error(opening: &Words) -> bool {
    opening.has(LABELS)
        && (!opening.has(NOT_LABELS) || opening.has("^ # validation|client|server error|errors"))
}
