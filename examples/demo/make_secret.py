"""Prints the TLS Secret of the demo's Ingress, with a new key and a self-signed certificate."""

import json
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(timezone.utc)
name = x509.Name.from_rfc4514_string("CN=shop.example.com")
hosts = x509.SubjectAlternativeName([x509.DNSName("shop.example.com"), x509.DNSName("api.example.com")])
valid = now - timedelta(hours=1), now + timedelta(days=90)
unsigned = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *valid)
pair = {
    "tls.crt": unsigned.add_extension(hosts, critical=False).sign(key, hashes.SHA256()).public_bytes(Encoding.PEM),
    "tls.key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
}
secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "storefront", "namespace": "shop"}}
print(json.dumps({**secret, "stringData": {field: pem.decode() for field, pem in pair.items()}}))
