-- Tables that a history of format 1 may lack. It gets them when it is first written to.

-- One row. A limit is NULL until a config names it.
CREATE TABLE retention (
    max_age_ms {INT},
    max_bytes {INT},
    inherited_until {INT},
    inherited_bytes {INT} NOT NULL
);
INSERT INTO retention (inherited_bytes) VALUES (0);

-- How many calls of each named run retention has removed, by the hash of the run's name.
CREATE TABLE expired_calls (
    run {INT} NOT NULL,
    facts {BYTES} NOT NULL,
    calls {INT} NOT NULL,
    last_seq {INT} NOT NULL,
    PRIMARY KEY (run, facts)
) {CLUSTERED};
