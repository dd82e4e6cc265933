"""Recorded calls give the observations that the Rust command gives. tests/node has the same test."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import toolsight

RECORDS = Path(__file__).parents[1] / "recorded_calls.jsonl"


def result_of(record):
    response = record["response"]
    if record["kind"] == "http":
        request = httpx.Request(**record["request"])
        return httpx.Response(response["status"], headers=response["headers"], text=response["body"], request=request)
    if record["kind"] == "command":
        return subprocess.CompletedProcess(
            record["argv"], response["exit_code"], response["stdout"], response["stderr"]
        )
    return response["result"]["content"][0]["text"]


def lasting(observation):
    """Without what is random or depends on the time."""
    return re.sub(r'"(id|timestamp)":"[^"]*"|data-\w+', "", observation.to_json())


def test_recorded_calls_give_the_same_observations_as_in_rust(script):
    command = [script, "observe", "--jsonl", "--store", "none", "--budget", "300", RECORDS]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()
    for record, line in zip(map(json.loads, RECORDS.read_bytes().splitlines()), lines, strict=True):
        expected = toolsight.Observation.from_json(line)
        read_only = record.get("tool", {}).get("annotations", {}).get("readOnlyHint")
        observed = toolsight.observe(
            expected.tool, result_of(record), expected.arguments, read_only=read_only, budget=300
        )
        assert lasting(observed) == lasting(expected)
