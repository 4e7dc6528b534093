"""Runs a command as a person would, and prints its output and then its status.

drive.py terminal COMMAND...       on a terminal, with each escape shown as ^
drive.py SIGINT FILE COMMAND...    with that signal sent once the file has grown to 20 kB
"""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def on_terminal(command: list[str]) -> int:
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            output += chunk
    print(output.decode().replace("\x1b", "^").replace("\r", ""))
    return process.wait()


def with_signal(name: str, file: Path, command: list[str]) -> int:
    process = subprocess.Popen(command)
    try:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 20_000):
            time.sleep(0.002)
        process.send_signal(signal.Signals[name])
        return process.wait(timeout=120)
    finally:
        process.kill()


if sys.argv[1] == "terminal":
    print("status", on_terminal(sys.argv[2:]))
else:
    print("status", with_signal(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
