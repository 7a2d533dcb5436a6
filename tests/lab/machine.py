"""A throwaway machine on the lab's bridges, with its own network, processes and files."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.lab import network
from tests.lab.host import PREFIXES, SYSTEM_PATH, LabError, LabUnavailable, system_program

ENVIRONMENT = {"PATH": f"/usr/local/sbin:/usr/local/bin:{SYSTEM_PATH}", "HOME": "/root", "LC_ALL": "C.UTF-8"}


class Machine:
    """Host `number` of the LAN and the WAN. It also sees these folders of programs."""

    def __init__(self, number, *folders):
        network.enter()
        script = Path(__file__).with_name("machine.sh")
        unshare = [system_program("unshare"), "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child"]
        self._init = subprocess.Popen(
            [*unshare, "sh", script, *PREFIXES, *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": SYSTEM_PATH},
            bufsize=0,
            umask=0o022,
            start_new_session=True,
        )
        # The answer to an empty line comes only once the new root is in place.
        self._init.stdin.write(b"\n")
        answer = self._init.stdout.readline().decode().strip()
        if not answer.isdigit():
            self._init.communicate()
            raise LabUnavailable(f"cannot make mount and PID namespaces ({answer}): a container needs --privileged")
        self.pid = int(answer)
        self._ports = {bridge: f"{bridge}{self.pid}" for bridge in ("wan", "lan")}
        self._connect(number)

    def _connect(self, number):
        network.ip(
            *(
                f"link add name {port} master {bridge} up type veth "
                f"peer name vtnet{index} address 02:00:00:00:{index:02x}:{number:02x} netns {self.pid}"
                for index, (bridge, port) in enumerate(self._ports.items())
            )
        )
        commands = [
            *(f"link set dev {device} up" for device in ("lo", "vtnet0", "vtnet1")),
            f"address add 203.0.113.{number}/24 dev vtnet0",
            f"address add 192.0.2.{number}/24 dev vtnet1",
            f"address add 2001:db8::{number}/64 dev vtnet1 nodad",
        ]
        self.run(["ip", "-batch", "-"], stdin="\n".join(commands) + "\n", check=True)
        network.forget_neighbours()

    def path(self, inner):
        """Where the host sees a file of this machine."""
        if self._init.poll() is not None:
            raise LabError("the machine has stopped")
        return Path(f"/proc/{self.pid}/root") / os.path.normpath(f"/{inner}").lstrip("/")

    def start(self, argv, **streams):
        entry = [system_program("nsenter"), f"--target={self.pid}", "--net", "--mount", "--uts", "--pid"]
        command = [*entry, "--root", "--wd", *map(str, argv)]
        return subprocess.Popen(command, env=ENVIRONMENT, umask=0o022, start_new_session=True, **streams)

    def run(self, argv, stdin="", check=False):
        # Files, not pipes: a daemon that the command leaves behind would hold a pipe open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = self.start(argv, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr)
            process.communicate(stdin.encode(), timeout=120)
            stdout.seek(0)
            stderr.seek(0)
            texts = [stream.read().decode(errors="replace") for stream in (stdout, stderr)]
        if check and process.returncode:
            raise LabError(f"{argv[0]} exited with {process.returncode}: {''.join(texts)}")
        return subprocess.CompletedProcess(argv, process.returncode, *texts)

    def stop(self):
        if self._init.poll() is None:
            # The kernel frees a namespace late, and until then its addresses would still answer.
            network.ip(*(f"link set dev {port} down nomaster" for port in self._ports.values()))
            self._init.communicate(timeout=60)
