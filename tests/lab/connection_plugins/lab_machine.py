"""Lets Ansible into a machine of the lab."""

import os
import shutil
import subprocess

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: lab_machine
short_description: Run tasks inside the namespaces of a lab machine
description: Enters the machine with nsenter.
author: The pfkube.edge maintainers
options:
  pid:
    description: The machine's first process.
    type: int
    required: true
    vars:
      - name: lab_pid
  unreachable:
    description: Whether the machine is out of Ansible's reach. A template can make that depend on the task.
    type: bool
    default: false
    vars:
      - name: lab_unreachable
extends_documentation_fragment:
  - connection_pipelining
"""


class Connection(ConnectionBase):
    transport = "lab_machine"
    has_pipelining = True

    def _connect(self):
        if self.get_option("unreachable"):
            raise AnsibleConnectionFailure("no route to the lab machine")
        root = f"/proc/{self.get_option('pid')}/root"
        if not os.path.exists(root) or os.path.samefile(root, "/"):
            raise AnsibleConnectionFailure(f"process {self.get_option('pid')} is not a running lab machine")
        self._connected = True

    def exec_command(self, cmd, in_data=None, sudoable=True):
        self._connect()
        entry = [shutil.which("nsenter"), f"--target={self.get_option('pid')}", "--net", "--mount", "--uts", "--pid"]
        done = subprocess.run(
            [*entry, "--root", "--wd", "/bin/sh", "-c", cmd],
            input=in_data or b"",
            capture_output=True,
            env={"PATH": "/usr/local/sbin:/usr/local/bin:/usr/bin:/bin", "HOME": "/root", "LC_ALL": "C.UTF-8"},
            check=False,
        )
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        with open(in_path, "rb") as file:
            self.exec_command(f"cat > {self._shell.quote(out_path)}", file.read())

    def fetch_file(self, in_path, out_path):
        with open(out_path, "wb") as file:
            file.write(self.exec_command(f"cat {self._shell.quote(in_path)}")[1])

    def close(self):
        self._connected = False
