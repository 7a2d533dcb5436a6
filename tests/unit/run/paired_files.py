"""Two config.xml files as an HA pair. A save on the first copies the ticked sections, and either can be down."""

import shutil
import xml.etree.ElementTree as ElementTree
from contextlib import contextmanager

from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._run import execute
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import Unreachable
from ansible_collections.pfkube.edge.plugins.module_utils._targets.file import FileTarget

SECTIONS = {
    "virtualip": "virtualip",
    "aliases": "aliases",
    "nat": "nat",
    "rules": "filter",
    "dnsforwarder": "unbound",
    "haproxy": "installedpackages/haproxy",
}
_CARP = "<mode>carp</mode><interface>lan</interface><subnet>192.0.2.3</subnet><subnet_bits>24</subnet_bits>"
_CARP = f"<virtualip><vip>{_CARP}<vhid>3</vhid><advskew>0</advskew><uniqid>5c0a</uniqid></vip></virtualip>"


class FileNode(FileTarget):
    def __init__(self, path):
        super().__init__(str(path), CATALOG)
        self.is_down = False
        self.request_sync = self.after_save = lambda: None

    def read(self, services, owner):
        if self.is_down:
            raise Unreachable(f"Cannot reach {self.path.name}.")
        return super().read(services, owner)

    def commit(self, plan, request):
        receipt = super().commit(plan, request)
        if not request.check_mode:
            self.after_save()
        return receipt

    def replace(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new, 1))

    @contextmanager
    def down(self):
        self.is_down = True
        yield
        self.is_down = False


class Pair:
    """From now on, every run in this process has these two as its firewalls."""

    def __init__(self, backup, monkeypatch, copied=tuple(SECTIONS)):
        self.primary = FileNode(backup)
        self.primary.replace("</pfsense>", f"{_CARP}</pfsense>")
        self.secondary = FileNode(shutil.copy(backup, backup.with_name("secondary.xml")))
        self.secondary.replace("<ipaddr>192.0.2.1<", "<ipaddr>192.0.2.2<")
        self.secondary.replace("<ipaddr>203.0.113.1<", "<ipaddr>203.0.113.2<")
        switches = "".join(f"<synchronize{name}>on</synchronize{name}>" for name in copied if name != "haproxy")
        sync = f"<hasync><synchronizetoip>192.0.2.2</synchronizetoip>{switches}</hasync>"
        self.primary.replace("</pfsense>", f"{sync}</pfsense>")
        if "haproxy" in copied:
            self.primary.replace("<haproxy>", "<haproxy><enablesync></enablesync>")
        self.nodes, self._copied = (self.primary, self.secondary), copied
        self.primary.request_sync = self.primary.after_save = self._copy
        monkeypatch.setattr(execute, "LiveTarget", FileNode)
        monkeypatch.setattr(execute, "targets_from", lambda *given: self.nodes)

    def _copy(self):
        if self.secondary.is_down:
            return
        source, target = (ElementTree.parse(node.path) for node in self.nodes)
        for path in map(SECTIONS.get, self._copied):
            parent = target.find(path.rpartition("/")[0] or ".")
            for section in target.findall(path):
                parent.remove(section)
            parent.extend(source.findall(path))
        target.write(self.secondary.path)
