"""The module certificates, on a file."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from lxml import etree

from tests.driving import changes, module, skips
from tests.lab import pki
from tests.secured import issue, traces_of

HOST = "shop.example.com"


def given(pair, name="shop", **options):
    return {"name": name, "certificate": pair.certificate, "private_key": pair.key, **options}


def stored(backup, field):
    return [element.text for element in etree.parse(backup).findall(f"cert/{field}")]


def add_to(backup, xml):
    backup.write_text(backup.read_text().replace("</pfsense>", f"{xml}</pfsense>"))


def test_a_renewal_keeps_the_id_and_the_operators_fields_and_a_removal_gives_back_the_file(backup):
    before, first = backup.read_bytes(), pki.Authority("Issuing CA", pki.authority()).issue(HOST)
    result = module(backup, "certificates", [given(first, hosts=[HOST])])
    assert f"+ certificate shop: for {HOST} until " in result["summary"][1]
    assert not any(trace in json.dumps(result) for trace in traces_of(first))
    assert [base64.b64decode(text).decode() for text in stored(backup, "crt")] == [first.certificate]
    assert not module(backup, "certificates", [given(first)])["changed"]

    refids = stored(backup, "refid")
    backup.write_text(backup.read_text().replace("<type>server</type>", "<type>server</type><note>mine</note>"))
    assert changes(module(backup, "certificates", [given(issue(HOST))])) == [("changed", "shop")]
    assert (stored(backup, "refid"), stored(backup, "note")) == (refids, ["mine"])
    module(backup, "certificates", [{"name": "shop"}], state="deleted")
    assert backup.read_bytes() == before


def with_passphrase(pair):
    key = serialization.load_pem_private_key(pair.key.encode(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"pw")
    return given(pair, private_key=key.private_bytes(*form).decode())


FAULTS = {
    "cannot be read": lambda pair: given(pair, certificate=pair.certificate[:200]),
    "the certificate cannot be read": lambda pair: given(pair, certificate=pair.key),
    "the private key cannot be read": lambda pair: given(pair, private_key=pair.key[:-40]),
    "is not that of the first certificate": lambda pair: given(issue(HOST), private_key=pair.key),
    "the chain's order": lambda pair: given(pair, certificate=pki.authority().certificate + pair.certificate),
    "has a passphrase": with_passphrase,
    "private_key is missing": lambda pair: given(pair, private_key=None),
    "certificate is missing": lambda pair: given(pair, certificate=None),
    "it is not text": lambda pair: given(pair, private_key=[pair.key]),
    "ended on": lambda pair: given(issue(HOST, days=(-9, -1))),
    "is not valid before": lambda pair: given(issue(HOST, days=(1, 9))),
    "does not cover a.b.example.com": lambda pair: given(issue("*.example.com"), hosts=["a.b.example.com"]),
    "use RSA of 2,048": lambda pair: given(issue(HOST, key=rsa.generate_private_key(65537, 1024))),
    "ECDSA with P-256": lambda pair: given(issue(HOST, key=ec.generate_private_key(ec.SECP224R1()))),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_bad_pair_is_refused_and_the_good_one_stays(backup, said):
    module(backup, "certificates", [given(issue(HOST))])
    before, pair = backup.read_bytes(), issue(HOST)
    message = module(backup, "certificates", [FAULTS[said](pair)], fails=True)
    assert said in message
    assert "shop" in message
    assert not any(trace in message for trace in traces_of(pair))
    assert backup.read_bytes() == before


def test_line_ends_and_text_around_the_pem_change_nothing(backup):
    pair = issue(HOST)
    module(backup, "certificates", [given(pair)])
    untidy = f"subject=CN = {HOST}\n{pair.certificate}\n\n".replace("\n", "\r\n")
    assert not module(backup, "certificates", [given(pair, certificate=untidy)])["changed"]


@pytest.mark.parametrize(
    ("xml", "user"),
    [
        ("<openvpn><openvpn-server><certref>{}</certref></openvpn-server></openvpn>", "OpenVPN"),
        ("<kea><ha><scertref>{}</scertref></ha></kea>", "the setting kea/ha/scertref"),
    ],
)
def test_one_that_something_else_uses_stays_and_its_renewal_names_the_user(backup, xml, user):
    module(backup, "certificates", [given(issue(HOST))])
    add_to(backup, xml.format(*stored(backup, "refid")))
    (warning,) = module(backup, "certificates", [given(issue(HOST))])["warnings"]
    assert f"{user} uses it" in warning
    result = module(backup, "transaction", None, remove_scopes=["*"])
    assert skips(result) == [("", "shop", "in use")]
    assert user in result["skips"][0]["reason"]


def test_one_that_a_foreign_frontend_uses_stays(backup):
    module(backup, "certificates", [given(issue(HOST))])
    frontend = {"name": "tls", "listen": [{"address": "lan", "port": 8443, "tls": True}], "certificates": ["shop"]}
    module(backup, "haproxy_frontends", [frontend], owner="operator")
    assert skips(module(backup, "certificates", [], state="overridden")) == [("", "shop", "in use")]


def test_the_operators_certificate_of_that_name_is_not_replaced(backup):
    add_to(backup, "<cert><refid>5f0000000000a</refid><descr>shop</descr><crt>eA==</crt><prv>eQ==</prv></cert>")
    assert skips(module(backup, "certificates", [given(issue(HOST))])) == [("", "shop", "conflict")]
    assert stored(backup, "prv") == ["eQ=="]


def test_a_second_certificate_of_one_name_holds_only_the_frontend_that_uses_it(backup):
    twin = "<cert><refid>{}</refid><descr>wildcard</descr></cert>"
    add_to(backup, twin.format("5f0000000000a"))
    frontend = {"name": "tls", "listen": [{"address": "lan", "port": 8443, "tls": True}], "certificates": ["wildcard"]}
    module(backup, "haproxy_frontends", [frontend])
    add_to(backup, twin.format("5f0000000000b"))
    part = {"haproxy_frontends": [frontend], "unbound_overrides": [{"name": HOST, "addresses": ["192.0.2.50"]}]}
    result = module(backup, "transaction", [part])
    assert changes(result) == [("added", HOST)]
    assert "2 certificates are named wildcard, so the frontend tls keeps its own" in result["warnings"][0]
    assert "Strict mode" in module(backup, "transaction", [part], strict=True, fails=True)
