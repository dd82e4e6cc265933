-- Format 1, for both databases. Each fills in the words in braces. Times are milliseconds since 1970.

-- Calls, intents and events in the order of their commits. A new row is in no index until a batch sets `indexed`.
CREATE TABLE journal (
    seq {SERIAL} PRIMARY KEY,
    indexed {INT} NOT NULL DEFAULT {INDEXED},
    kind {INT} NOT NULL,
    id TEXT NOT NULL,
    run TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    at {INT} NOT NULL,
    status {INT} NOT NULL,
    elapsed_us {INT},
    flags {INT} NOT NULL,
    tokens_before {INT} NOT NULL,
    tokens_after {INT} NOT NULL,
    size {INT} NOT NULL,
    definition {INT},
    overflow {INT},
    content {BYTES} NOT NULL
);
CREATE INDEX journal_by_id ON journal (id) WHERE indexed = 1;
-- These carry the columns that lists filter by, so that a filter which matches nothing reads no rows.
CREATE INDEX journal_by_time ON journal (at, seq, kind, status, flags, elapsed_us, server) WHERE indexed = 1;
CREATE INDEX journal_by_tool ON journal (tool, at, seq, kind, status, flags, elapsed_us, server) WHERE indexed = 1;
CREATE INDEX journal_by_run ON journal (run, seq, kind, status, flags, elapsed_us, server, tool, at) WHERE indexed = 1;

-- The content that does not fit in a row of the journal.
CREATE TABLE parts (
    overflow {INT} NOT NULL,
    number {INT} NOT NULL,
    at {INT} NOT NULL,
    written_at {INT} NOT NULL,
    content {BYTES} NOT NULL,
    PRIMARY KEY (overflow, number)
);

-- Tool definitions, by their hash.
CREATE TABLE definitions (
    hash {INT} PRIMARY KEY,
    used_at {INT} NOT NULL,
    content {BYTES} NOT NULL
);

-- Totals for each tool in each minute, hour and day.
CREATE TABLE tallies (
    span {INT} NOT NULL,
    at {INT} NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    counts {BYTES} NOT NULL,
    times {BYTES} NOT NULL,
    PRIMARY KEY (span, at, server, tool)
) {CLUSTERED};

CREATE TABLE runs (
    run TEXT PRIMARY KEY,
    last_at {INT} NOT NULL,
    content {BYTES} NOT NULL
);
CREATE INDEX runs_by_time ON runs (last_at, run);

-- For each block of the journal, which runs of four bytes its text holds.
CREATE TABLE sieves (
    block {INT} PRIMARY KEY,
    bits {BYTES} NOT NULL
);

-- One row.
CREATE TABLE state (
    format {INT} NOT NULL,
    indexed_to {INT} NOT NULL,
    bytes {INT} NOT NULL,
    pruned_from {INT},
    pruned_to {INT}
);
INSERT INTO state (format, indexed_to, bytes) VALUES (1, 0, 0);
