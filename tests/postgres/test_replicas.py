"""Real proxies on a real PostgreSQL. `.ci/checks/postgres.sh` starts the server and runs this."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
import unittest
import uuid
from pathlib import Path

TOOLSIGHT = "toolsight"
SERVER = os.environ["TOOLSIGHT_TEST_POSTGRES"]
CERTIFICATES = os.environ["TOOLSIGHT_TEST_CERTIFICATES"]


def sql(url, statement):
    subprocess.run(["psql", url, "-qc", statement], check=True)


def pg_ctl(*arguments):
    subprocess.run([*shlex.split(os.environ["TOOLSIGHT_TEST_PG_CTL"]), *arguments], check=True)


def toolsight(*arguments, stdin=""):
    return subprocess.run([TOOLSIGHT, *arguments], input=stdin, capture_output=True, text=True)


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.1)


class Replica:
    """`toolsight wrap` around the demo's server."""

    def __init__(self, store, *options):
        command = [TOOLSIGHT, "wrap", "--store", store, *options, "--", TOOLSIGHT, "demo-server"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        self.requests = 0
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        names = [tool["name"] for tool in self.ask("tools/list")["tools"]]
        (self.reader,) = [name for name in names if name.endswith("read_result")]

    def ask(self, method, **params):
        self.requests += 1
        request = {"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        messages = map(json.loads, self.process.stdout)
        return next(message for message in messages if message.get("id") == self.requests)["result"]

    def call(self, name, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    def cut(self):
        """The id of a result that was cut, or None if the rest is not available."""
        text = self.call("read_server_log")
        return None if "not available" in text else re.search(r'"([0-9a-z]{22})"', text)[1]

    def stop(self):
        """Returns what it wrote to stderr."""
        return self.process.communicate()[1] if self.process.returncode is None else ""


class Replicas(unittest.TestCase):
    def setUp(self):
        name = f"test_{uuid.uuid4().hex}"
        sql(SERVER, f"CREATE DATABASE {name}")
        self.url = SERVER.replace("/postgres?", f"/{name}?")

    def replica(self, *options):
        replica = Replica(self.url, *options)
        self.addCleanup(replica.stop)
        return replica

    def log(self):
        done = toolsight("log", "--format", "json", "--store", self.url)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def test_one_replica_cuts_and_another_reads_back(self):
        one, other = self.replica(), self.replica()
        result = one.cut()
        one.process.kill()
        whole = toolsight("read", result, "--raw", "--store", self.url).stdout.splitlines()
        page = other.call(other.reader, **{"id": result, "from": 1234, "count": 2})
        self.assertGreater(len(whole), 1235)
        self.assertIn(whole[1233], page)
        self.assertIn(whole[1234], page)

    def test_calls_go_on_through_an_outage_and_the_store_recovers(self):
        replica = self.replica()
        before = replica.cut()
        pg_ctl("stop", "--mode", "immediate")
        try:
            self.assertIn("<observation", replica.call("list_refunds"))
            self.assertIsNone(replica.cut())
        finally:
            pg_ctl("start")
        wait_until(lambda: "list_refunds" in [call["tool"] for call in self.log()])
        wait_until(replica.cut)
        self.assertIn('status="ok"', replica.call(replica.reader, id=before, jq="length"))
        warnings = replica.stop()
        self.assertEqual(warnings.count("cannot use the history"), 1, warnings)
        self.assertNotIn("word", warnings)

    def test_a_burst_of_calls_takes_few_connections_and_loses_nothing(self):
        database = self.url.split("?")[0].rsplit("/", 1)[1]
        sql(SERVER, f"CREATE ROLE {database} LOGIN PASSWORD 'burst' CONNECTION LIMIT 4")
        sql(SERVER, f"ALTER DATABASE {database} OWNER TO {database}")
        replica = Replica(self.url.replace("postgres:p%40ss%20word", f"{database}:burst"))
        self.addCleanup(replica.stop)
        for number in range(100, 300):
            params = {"name": "get_contact", "arguments": {"id": number}}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            print(json.dumps(request), file=replica.process.stdin, flush=True)
        answered = {json.loads(replica.process.stdout.readline())["id"] for _ in range(200)}
        self.assertEqual(replica.stop(), "")
        self.assertEqual(len(toolsight("export", "--store", self.url).stdout.splitlines()), len(answered))

    def test_export_piped_to_import_moves_a_history_both_ways(self):
        fixture = Path(__file__).resolve().parents[2] / "crates/toolsight-cli/tests/cli/history/format-1.jsonl"
        lines = fixture.read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as folder:
            moved = lines
            for store in [f"{folder}/a.db", self.url, f"{folder}/b.db"]:
                self.assertEqual(toolsight("import", "--store", store, stdin=moved).returncode, 0)
                moved = toolsight("export", "--store", store).stdout
                self.assertEqual(moved, lines)

    def test_a_newer_format_is_refused(self):
        self.log()
        sql(self.url, "UPDATE toolsight.state SET format = 2")
        done = toolsight("log", "--store", self.url)
        self.assertEqual(done.returncode, 2)
        self.assertIn("it has format 2, which is newer", done.stderr)

    def test_tls_checks_what_sslmode_asks(self):
        sql(SERVER, "CREATE ROLE certified LOGIN SUPERUSER")
        named = self.url.split("?")[0]
        numbered = named.replace("@localhost", "@127.0.0.1")
        certified = named.replace("postgres:p%40ss%20word", "certified")
        root, stranger = (f"sslrootcert={CERTIFICATES}/{name}.crt" for name in ["root", "stranger"])
        identity = f"sslcert={CERTIFICATES}/certified.crt&sslkey={CERTIFICATES}/certified.key"
        for url, refusal in [
            (named, None),
            (f"{numbered}?sslmode=require", None),
            (f"{numbered}?sslmode=verify-ca&{root}", None),
            (f"{named}?sslmode=verify-full&sslrootcert={CERTIFICATES}/localhost.crt", None),
            (f"{certified}?sslmode=verify-full&{root}&{identity}", None),
            (f"{certified}?sslmode=verify-full&{root}", "client certificate"),
            (f"{numbered}?sslmode=verify-full&{root}", "not valid for name"),
            (f"{named}?sslmode=verify-full&{stranger}", "UnknownIssuer"),
            (f"{named}?sslmode=require&{stranger}", "UnknownIssuer"),
            (f"{named}?sslmode=verify-full", "UnknownIssuer"),
            (f"{named}?sslmode=disable", "no encryption"),
            (named.replace("%20word", "wrong"), "password authentication failed"),
        ]:
            with self.subTest(url=url):
                done = toolsight("log", "--store", url)
                self.assertEqual(done.returncode, 2 if refusal else 0, done.stderr)
                self.assertIn(refusal or "no calls", done.stderr)
                self.assertNotRegex(done.stderr, "p@ss|p%40ss")

    def test_what_connects_psql_connects_us(self):
        port, name = re.search(r":(\d+)/(\w+)", self.url).groups()
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        lines = ["# the team's", "localhost:1:*:postgres:wrong", rf"localhost:{port}:*:postgres:p\@ss word"]
        for file, mode in [("private", 0o600), ("shared", 0o644)]:
            (home / file).write_text("\r\n".join(lines))
            (home / file).chmod(mode)
        place = {"PGHOST": "localhost", "PGPORT": port, "PGUSER": "postgres", "PGDATABASE": name}
        options = "gssencmode=disable&client_encoding=UTF8&sslsni=0&keepalives_count=3"
        for url, variables, connects in [
            ("postgres://", {**place, "PGPASSFILE": f"{home}/private"}, True),
            ("postgres://", {**place, "PGPASSFILE": f"{home}/shared"}, False),
            (self.url, {"PGHOST": "/nowhere", "PGUSER": "nobody", "PGCHANNELBINDING": "require"}, True),
            (self.url, {"PGCHANNELBINDING": "always"}, False),
            (f"{self.url}&{options}&target_session_attrs=primary", {}, True),
            (f"{self.url}&target_session_attrs=standby", {}, False),
            (f"{self.url}&gssencmode=require", {}, False),
        ]:
            env = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
            for command in [["psql", "-w", url, "-c", "SELECT 1"], [TOOLSIGHT, "log", "--store", url]]:
                with self.subTest(command=command, variables=variables):
                    done = subprocess.run(command, env=env, capture_output=True, text=True)
                    self.assertEqual(done.returncode == 0, connects, done.stderr)


if __name__ == "__main__":
    unittest.main()
