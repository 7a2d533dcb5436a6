"""A config.xml for the BGP plans."""

import xml.etree.ElementTree as ElementTree

from tests.driving import module

ENABLED = {"frr": [{"enable": "on"}], "frrbgp": [{"enable": "on", "asnum": 64512, "routerid": "192.0.2.1"}]}
OPENBGPD = {"package": "OpenBGPD", "openbgpd": [{"asnum": 64512}]}
INTERFACES = "".join(
    f"<{key}><ipaddr>{address}</ipaddr><subnet>24</subnet></{key}>"
    for key, address in (("lan", "192.0.2.1"), ("opt1", "203.0.113.1"))
)


def write_backup(tmp_path, package="FRR", **sections):
    def section(name, rows):
        entries = ("".join(f"<{key}>{value}</{key}>" for key, value in row.items()) for row in rows)
        return f"<{name}>{''.join(f'<config>{entry}</config>' for entry in entries)}</{name}>"

    packages = f"<package><name>{package}</name></package>" + "".join(section(*item) for item in sections.items())
    path = tmp_path / "config.xml"
    path.write_text(
        f"<pfsense><interfaces>{INTERFACES}</interfaces><installedpackages>{packages}</installedpackages></pfsense>"
    )
    return path


def stored(path, section="frrbgpneighbors"):
    entries = ElementTree.parse(path).findall(f"installedpackages/{section}/config")
    return [{child.tag: child.text for child in entry} for entry in entries]


def gathered(path, kind="frr_peers", scope="bgp"):
    return {entry["peer"]: entry for entry in module(path, kind, None, state="gathered", scope=scope)["gathered"]}
