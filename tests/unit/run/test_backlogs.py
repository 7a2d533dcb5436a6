"""A backlog must not outlive its purpose, as any owner's run would then bring back what has gone since."""

from tests.driving import module
from tests.unit.run.paired_files import Pair

NAME = {"name": "app.example.com", "addresses": ["192.0.2.20"]}
VIP = {"address": "192.0.2.100", "interface": "192.0.2.3"}


def test_a_run_that_waits_for_a_virtual_ip_clears_the_backlog_too(backup, monkeypatch):
    pair = Pair(backup, monkeypatch, ["virtualip"])
    with pair.secondary.down():
        module(backup, "unbound_overrides", [NAME], fails=True)
    module(backup, "transaction", [{"unbound_overrides": [], "virtual_ips": [VIP]}], state="overridden")
    assert not module(backup, "unbound_overrides", [], owner="lab")["changed"]
    assert not any("<host>app<" in node.path.read_text() for node in pair.nodes)


def test_a_backlog_that_the_secondary_refuses_keeps_up_with_the_primary(backup, monkeypatch):
    pair = Pair(backup, monkeypatch, [])
    with pair.secondary.down():
        module(backup, "unbound_overrides", [NAME], fails=True)
    with monkeypatch.context() as broken:
        broken.setattr(pair.secondary, "_replace", lambda data: open(backup.parent, "w"))  # noqa: SIM115
        other = {**NAME, "name": "other.example.com"}
        assert "cannot be written" in module(backup, "unbound_overrides", [other], state="overridden", fails=True)
    module(backup, "unbound_overrides", [], owner="lab")
    assert not any("<host>app<" in node.path.read_text() for node in pair.nodes)
