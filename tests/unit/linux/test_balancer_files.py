"""Which lines of a daemon's file are the role's."""

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._linux.balancer.files import layout_of, place_for_copy, sealed

from tests.released_balancer import HAPROXY, KEEPALIVED

ADMITTED = "    acl admitted src 192.0.2.0/24\n    tcp-request connection reject unless admitted\n    default_backend"
UNICAST = "    unicast_src_ip 192.0.2.81\n    unicast_peer {\n        192.0.2.82\n    }\n    virtual_ipaddress"
CONNECT = HAPROXY.replace("    option httpchk GET /readyz\n    http-check expect status 200\n", "")
BLOCKS = {
    "haproxy": HAPROXY,
    "sources": HAPROXY.replace("    default_backend", ADMITTED),
    "connect": CONNECT.replace(" check-ssl verify none", ""),
    "keepalived": KEEPALIVED,
    "unicast": KEEPALIVED.replace("    virtual_ipaddress", UNICAST),
    "sealed": sealed(HAPROXY),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
@pytest.mark.parametrize(("head", "tail"), [("", ""), ("# ours\n", "\nlisten mail\n    server one 192.0.2.9:25")])
def test_what_stands_around_the_block_is_not_the_roles(block, head, tail):
    found = layout_of(head + block + tail)
    assert (found.head, found.block, found.tail, found.is_edited) == (head, block, tail, False)
    assert found.served == "192.0.2.110:6443"


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_no_added_line_counts_as_the_roles(block):
    lines = block.splitlines(keepends=True)
    for place in range(len(lines) + 1):
        found = layout_of("".join([*lines[:place], "    # note\n", *lines[place:]]))
        assert found.is_edited or "# note" in found.head + found.tail


def test_a_server_that_was_added_by_hand_is_an_edit_or_is_doubted():
    extra = "    server spare 192.0.2.9:6443\n"
    assert layout_of(sealed(HAPROXY).replace("    server cp22", f"{extra}    server cp22")).is_edited
    assert layout_of(HAPROXY + extra).doubtful_lines(sealed(HAPROXY)) == [extra.strip()]
    assert layout_of(KEEPALIVED).doubtful_lines(sealed(KEEPALIVED)) == []


def test_a_copy_overwrites_no_earlier_one(tmp_path):
    (tmp_path / "haproxy.cfg.orig").write_text("first")
    names = [place_for_copy(tmp_path / "haproxy.cfg", text).name for text in ("first", "second")]
    assert names == ["haproxy.cfg.orig", "haproxy.cfg.orig.1"]
