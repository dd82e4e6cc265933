// What the routes in ../api answer, and the types that several scripts share. Browsers never load this file.

/** What an element may hold. Strings and numbers become text, and the other primitives are left out. */
type Child = Node | string | number | boolean | null | undefined | Child[];
type Attributes = { [name: string]: string | number | boolean | null | undefined | ((event: never) => unknown) };
type ElementOf<Name> = Name extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Name extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Name]
    : HTMLElement;

/** The keys of an address or a request. Those that are not set are left out. */
type Values = Record<string, string | number | null | undefined>;
/** A start and an end, of a text or a time. */
type Span = [number, number];

interface Totals {
  calls: number;
  statuses: Record<string, number>;
  failed: number;
  hidden_failures: number;
  cut: number;
  tokens_saved: number;
  tokens_added: number;
}

interface ToolStats extends Totals {
  tool: string;
  server: string | null;
  p50_ms: number | null;
  p95_ms: number | null;
}

interface Period extends Totals {
  failures: [server: string | null, tool: string, failed: number][];
}

interface Measures {
  hidden_failure: boolean;
  cut: boolean;
  dry_run: boolean;
  tokens_before: number;
  tokens_after: number;
}

interface CallSummary extends Measures {
  id: string;
  position: number;
  timestamp: string;
  run: string;
  server: string | null;
  tool: string;
  arguments_preview: string;
  /** `null` while a write has no result. */
  status: string | null;
  message: string | null;
  error: string | null;
  elapsed_ms: number | null;
}

interface RunSummary extends Totals {
  run: string;
  server: string | null;
  task: string | null;
  started: string;
  ended: string;
}

interface RunEvent {
  event: "task" | "note" | "answer" | "failed_check";
  id: string;
  timestamp: string;
  text: string;
}

interface FailureGroup {
  examples: [CallSummary, ...CallSummary[]];
  times: string[];
  hidden_failures: number;
}

interface LooseEnd {
  kind: string;
  tool: string;
  message: string;
  error: string | null;
  observation: string;
}

interface CallRecord {
  id: string;
  tool: string;
  server: string | null;
  run: string;
  timestamp: string;
  elapsed_ms: number | null;
  arguments: string;
  outcome: Outcome | null;
}

interface Outcome {
  status: string;
  is_partial_by_budget: boolean;
  effect: "none" | "applied" | "unknown";
  retryable: boolean;
  basis: "protocol" | "contract" | "inferred";
  rule: string;
  explanation: string | null;
  evidence: string | null;
  signals: { rule: string; kind: string; strong: boolean; quote: string }[];
  approval: string | null;
  notes: string[];
  warnings: string[];
  counts: { unit: string; total: number | null; returned: number | null; shown: number | null } | null;
  text: string;
  measures: Measures;
  parts: { title: string; shown: Span[] }[];
}

/** What a call comes to under some config. Without a status, only the tool could tell. */
interface Replayed {
  status: string | null;
  cut: boolean;
}

interface Change {
  call: CallSummary;
  before: Replayed;
  after: Replayed;
}

interface Routes {
  overview: { store: string; is_empty: boolean; busy_time: Span | null; tools: ToolStats[] };
  periods: Period[];
  failures: { covered: number; is_all: boolean; groups: FailureGroup[] };
  loose_ends: {
    runs: { run: string; task: string | null; calls: number; ends: LooseEnd[] }[];
    next: string | null;
    most_calls: number;
  };
  names: { tools: { tool: string; server: string | null }[]; hosts: string[]; long_records: number };
  calls: { calls: CallSummary[]; next: string | null; position: number };
  news: { calls: CallSummary[]; outdated: number[]; position: number };
  runs: { runs: RunSummary[]; next: string | null };
  run: { run: RunSummary; steps: (CallSummary | RunEvent)[]; outdated: number[]; position: number; has_more: boolean };
  call: CallRecord;
  text: string;
  fixes: {
    file: string;
    fixes: { offers: { when: string; lines: string }[]; today: Replayed | null; obstacle: string | null };
  };
  replay: {
    own: Replayed | null;
    has_table: boolean;
    replayed: number;
    too_large: number;
    changes: Change[];
    next: string | null;
  };
}
