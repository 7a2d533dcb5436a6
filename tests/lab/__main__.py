"""Starts the lab and opens a shell in it, or runs a command there. Everything stops when that ends."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys

from tests.checkout import ansible_environment, link_collection
from tests.lab import LabError
from tests.lab.backend import HttpBackend
from tests.lab.cluster import Cluster
from tests.lab.firewall import Firewall
from tests.lab.host import BUILD
from tests.lab.image import PROFILES


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, default="2.8", help="the pfSense series to stand in for")
    parser.add_argument("--moved-gui", action="store_true", help="put the GUI on port 10443, which frees 443 and 80")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="by default, your shell")
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    return arguments


def environment_for(firewall, cluster):
    environment = ansible_environment(
        PFSENSE_URL=firewall.url,
        PFSENSE_USERNAME=firewall.username,
        PFSENSE_PASSWORD=firewall.password,
        PFSENSE_SSLCAFILE=firewall.ca_path,
        KUBECONFIG=cluster.kubeconfig,
    )
    environment["PATH"] += f"{os.pathsep}{BUILD / 'kube' / 'bin'}"
    return environment


def run(command, profile, moved_gui):
    link_collection()
    with contextlib.ExitStack() as lab:
        firewall = lab.enter_context(Firewall(profile, moved_gui=moved_gui))
        cluster = lab.enter_context(Cluster())
        backend = HttpBackend("backend", "192.0.2.20", 80)
        lab.callback(backend.stop)
        if not command:
            print(f"Firewall  {firewall.url}, with DNS on {firewall.address}")
            print(f"Cluster   {cluster.url}")
            print(f"Backend   http://{backend.address}:{backend.port}")
            print("This shell is inside the lab, and reaches nothing else. Leave it to stop the lab.", flush=True)
        status = subprocess.call(command or [os.environ.get("SHELL", "sh")], env=environment_for(firewall, cluster))
        return status if status >= 0 else 128 - status


def main():
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        return run(arguments.command, arguments.profile, arguments.moved_gui)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (LabError, FileNotFoundError) as error:
        return f"lab: {error}"


if __name__ == "__main__":
    sys.exit(main())
