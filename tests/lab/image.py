"""Installs the stand-in's files and packages on a machine."""

import contextlib
import functools
import json
import os
import re
import shutil
import string
import tempfile
from pathlib import Path

from tests.lab.host import BUILD, PREFIXES, LabUnavailable, output_of, system_program

HERE = Path(__file__).parent
PROFILES = {
    "2.7": {"release": "2.7.2", "config_version": "23.3", "haproxy_version": "0.63_2", "frr_version": "2.1.1"},
    "2.8": {"release": "2.8.1", "config_version": "24.0", "haproxy_version": "0.63_10", "frr_version": "2.1.2_2"},
}
OLDEST_PHP = BUILD / "php74"
# Where an operator puts the GUI, to leave ports 443 and 80 to HAProxy.
MOVED_GUI = {"port": "10443", "disablehttpredirect": ""}
SYSTEM_PROGRAMS = ("sbin/unbound", "sbin/unbound-checkconf", "sbin/dnsmasq")
PACKAGE_PROGRAMS = {"haproxy": ("sbin/haproxy",), "frr": ("bin/vtysh",), "openbgpd": ("sbin/bgpd", "sbin/bgpctl")}
PACKAGE_TITLES = {"haproxy": "haproxy", "frr": "FRR", "openbgpd": "OpenBGPD"}
FOLDERS = (
    *("/cf/conf/backup", "/var/unbound", "/var/etc/frr", "/usr/local/bin", "/usr/local/sbin", "/usr/local/etc"),
    *("/usr/local/lib", "/usr/local/pkg", "/var/lab/calls", "/var/lab/faults", "/var/lab/jobs", "/etc/pam.d"),
)


@functools.cache
def _php():
    php = os.path.realpath(system_program("php"))
    missing = {"xml", "SimpleXML", "posix", "openssl"} - set(output_of([php, "-m"]).split())
    if missing:
        raise LabUnavailable(f"PHP lacks {', '.join(sorted(missing))}: run tests/setup.sh")
    return php


@functools.cache
def _frr_folder():
    folder = next((prefix / "lib/frr" for prefix in PREFIXES if (prefix / "lib/frr").is_dir()), Path("/usr/lib/frr"))
    for name in ("bgpd", "frr-reload.py"):
        system_program(folder / name)
    return folder


@functools.cache
def _frr_major_version():
    return int(re.search(r"version (\d+)", output_of([_frr_folder() / "bgpd", "--version"]))[1])


def _unbound_keys():
    """Making the keys takes seconds, so they are kept between runs. They guard nothing."""
    keys = BUILD / "lab" / "unbound-keys"
    if not keys.exists():
        keys.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=keys.parent) as scratch:
            made = Path(scratch, "keys")
            made.mkdir()
            output_of([system_program("unbound-control-setup"), "-d", made])
            with contextlib.suppress(OSError):  # Another process got there first.
                made.rename(keys)
    return keys


def _link_program(machine, name, target=None):
    link = f"/usr/local/{name}"
    target = target or os.path.realpath(system_program(Path(name).name))
    machine.path(link).unlink(missing_ok=True)
    machine.path(link).symlink_to(os.path.relpath(target, Path(link).parent))


def _copy_tree(source, target):
    # Contents only: the modes of a checkout, or of the keys, would lock the daemons' accounts out.
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
        copy.chmod(0o644)


def first_config(profile="2.8", number=1, moved_gui=False):
    gui = "".join(f"\t\t\t<{key}>{value}</{key}>\n" for key, value in MOVED_GUI.items() if moved_gui)
    return string.Template((HERE / "factory.xml").read_text()).substitute(PROFILES[profile], number=number, gui=gui)


def install_system(machine, profile, number, moved_gui, oldest_php):
    facts = PROFILES[profile]
    # It leads into the host's own folder, and the firewall has programs of its own there.
    machine.path("/sbin").unlink()
    _copy_tree(HERE / "system", machine.path("/"))
    # ansible-test allows no such first line in a collection's files.
    pfctl = machine.path("/sbin/pfctl")
    pfctl.write_text(f"#!/usr/local/bin/php\n{pfctl.read_text()}")
    pfctl.chmod(0o755)
    _copy_tree(_unbound_keys(), machine.path("/var/lab/unbound-keys"))
    for folder in FOLDERS:
        machine.path(folder).mkdir(parents=True, exist_ok=True)
        machine.path(folder).chmod(0o755)
    machine.path("/conf").symlink_to("cf/conf")
    machine.path("/etc/frr").symlink_to("../var/etc/frr")
    for name in SYSTEM_PROGRAMS:
        _link_program(machine, name)
    _link_program(machine, "lib/unbound-control")
    _link_program(machine, "lib/frr", _frr_folder())
    machine.path("/usr/local/sbin/unbound-control").chmod(0o755)
    shutil.chown(machine.path("/var/unbound"), "unbound")

    php_settings = {
        "include_path": "/etc/inc:/usr/local/www:/usr/local/pkg",
        "memory_limit": "128M",
        "error_reporting": "E_ERROR | E_PARSE",
        "display_errors": "On" if profile == "2.7" else "Off",
        "log_errors": "On",
        "error_log": "/tmp/PHP_errors.log",
    }
    _link_program(machine, "bin/php", _php())
    if oldest_php:
        machine.path("/etc/php/7.4/cli").mkdir(parents=True, exist_ok=True)
        starter = machine.path("/usr/local/bin/php")
        starter.unlink()
        starter.write_text(f'#!/bin/sh\nexec {OLDEST_PHP}/bin/php -c /etc/php/7.4/cli/php.ini "$@"\n')
        starter.chmod(0o755)
    files = {
        "/cf/conf/config.xml": first_config(profile, number, moved_gui),
        "/etc/version": f"{facts['release']}-RELEASE\n",
        # Debian's vtysh asks PAM, and complains on every run if it may not.
        "/etc/pam.d/frr": "auth sufficient pam_permit.so\naccount sufficient pam_permit.so\n",
        "/etc/platform": "pfSense\n",
        "/etc/resolv.conf": "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n",
        "/var/etc/frr/vtysh.conf": "service integrated-vtysh-config\n",
        "/var/lab/settings.json": json.dumps({"profile": profile, "frr_major_version": _frr_major_version()}),
        "/var/lab/carp": "MASTER" if number == 1 else "BACKUP",
        "/var/lab/events": "",
    }
    for path, text in files.items():
        machine.path(path).write_text(text)
    for folder in machine.path("/etc/php").glob("*/cli"):
        (folder / "php.ini").write_text("".join(f"{name} = {value}\n" for name, value in php_settings.items()))


def add_package(machine, package, profile):
    for name in PACKAGE_PROGRAMS[package]:
        _link_program(machine, name)
    _copy_tree(HERE / "packages" / package, machine.path("/usr/local/pkg"))
    if (package, profile) == ("haproxy", "2.7"):
        script = machine.path("/usr/local/pkg/haproxy/haproxy_sync.sh")
        script.write_text("#!/bin/sh\nexec flock /tmp/sync.lock php /usr/local/lab/synchronize.php haproxy\n")
        script.chmod(0o755)


def remove_package(machine, package):
    for name in PACKAGE_PROGRAMS[package]:
        machine.path(f"/usr/local/{name}").unlink(missing_ok=True)
    machine.path(f"/usr/local/pkg/{package}.inc").unlink(missing_ok=True)
    shutil.rmtree(machine.path(f"/usr/local/pkg/{package}"), ignore_errors=True)
