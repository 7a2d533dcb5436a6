"""What the lab needs from the machine: programs, child processes that end with it, and a way to wait."""

import functools
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / ".build"
# Other builds of the daemons, each laid out like /usr. They come before the system's.
PREFIXES = [Path(prefix).resolve() for prefix in os.environ.get("LAB_PREFIXES", "").split(":") if prefix]
SYSTEM_PATH = "".join(f"{prefix}/sbin:{prefix}/bin:" for prefix in PREFIXES) + "/usr/sbin:/usr/bin:/sbin:/bin"

# The kernel sends the parent-death signal when the starting *thread* ends, so one lasting thread starts every daemon.
_starter = ThreadPoolExecutor(max_workers=1)


class LabError(Exception):
    """A part of the lab did not do what it was asked."""


class LabUnavailable(LabError):
    """This machine lacks a program or a right. The message says how to get it."""


def wait_for(condition, seconds=10):
    """Polls until the condition gives a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{getattr(condition, '__qualname__', condition)} was still {value!r} after {seconds} s")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


@functools.cache
def system_program(name):
    """The path of a program in LAB_PREFIXES or of the system. No other folders are visible inside a firewall."""
    for prefix in PREFIXES:
        if not any((prefix / folder).is_dir() for folder in ("sbin", "bin")):
            raise LabError(f"LAB_PREFIXES names {prefix}, which has no folder sbin or bin")
    found = shutil.which(name, path=SYSTEM_PATH)
    if not found:
        raise LabUnavailable(f"{name} is not installed: run tests/setup.sh")
    return found


def kube_program(name):
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH"), str(BUILD / "kube" / "bin")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    if not found:
        raise LabUnavailable(f"{name} is not in KUBEBUILDER_ASSETS, PATH or .build/kube/bin: run tests/setup.sh")
    return found


def output_of(argv, stdin=None):
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=120, check=False)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, argv))} failed: {done.stdout}{done.stderr}")
    return done.stdout


class Daemon:
    """A foreground program that logs to a file, and dies with this process however that ends."""

    def __init__(self, argv, log_path):
        self.log_path = Path(log_path)
        command = [system_program("setpriv"), "--pdeathsig", "KILL", *map(str, argv)]
        with self.log_path.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = _starter.submit(subprocess.Popen, command, start_new_session=True, **streams).result()

    def wait_until(self, is_ready, seconds=90):
        wait_for(lambda: self.process.poll() is not None or is_ready(), seconds)
        if self.process.poll() is not None:
            raise LabError(f"{self.process.args[3]} stopped: {self.log_path.read_text()[-2000:]}")

    def stop(self):
        self.process.kill()
        self.process.wait()
