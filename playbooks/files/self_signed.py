"""self_signed.py NAMESPACE NAME HOST...: prints a TLS Secret with a new key and a self-signed certificate."""

import json
import sys
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

namespace, name, *hosts = sys.argv[1:]
key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(timezone.utc)
subject = x509.Name.from_rfc4514_string(f"CN={hosts[0]}")
names = x509.SubjectAlternativeName(list(map(x509.DNSName, hosts)))
valid = now - timedelta(hours=1), now + timedelta(days=90)
unsigned = x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), *valid)
pair = {
    "tls.crt": unsigned.add_extension(names, critical=False).sign(key, hashes.SHA256()).public_bytes(Encoding.PEM),
    "tls.key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
}
secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}}
print(json.dumps({**secret, "stringData": {field: pem.decode() for field, pem in pair.items()}}))
