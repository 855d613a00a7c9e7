"""Runs the programs that the benchmarks compare."""

import json
import os
import shlex
import subprocess
import sys
from typing import Any


def output_of(*command: object, given: str = "", **environment: str) -> str:
    """Its standard output. If it fails, the benchmark ends with its message."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=given, capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode != 0:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr}")
    return done.stdout


def json_lines(*command: object, **environment: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output_of(*command, **environment).splitlines()]
