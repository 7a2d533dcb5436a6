"""A private certificate authority."""

import datetime
import functools
import ipaddress
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


@dataclass(frozen=True)
class Identity:
    """A certificate and its key, as PEM text."""

    certificate: str
    key: str

    def save(self, directory, name):
        paths = Path(directory, f"{name}.crt"), Path(directory, f"{name}.key")
        paths[0].write_text(self.certificate)
        paths[1].write_text(self.key)
        return paths

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as directory:
            context.load_cert_chain(*self.save(directory, "server"))
        return context


def _alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    def __init__(self, name="Lab CA", parent=None):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
        unused += ("encipher_only", "decipher_only")
        usage = x509.KeyUsage(digital_signature=True, key_cert_sign=True, crl_sign=True, **dict.fromkeys(unused, False))
        extensions = [x509.BasicConstraints(True, None), usage]
        self.certificate = (parent or self)._sign(self._name, self._key, extensions, critical=True)
        # What a server sends after its own certificate.
        self._chain = self.certificate + parent._chain if parent else ""

    def issue(self, *names, groups=(), days=(-1, 30), key=None):
        """A certificate for these host names and addresses. The first is also its common name, or user."""
        key = key or ec.generate_private_key(ec.SECP256R1())
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
        subject.append(x509.NameAttribute(NameOID.COMMON_NAME, names[0]))
        extensions = [x509.SubjectAlternativeName(map(_alternative_name, names))]
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return Identity(
            self._sign(x509.Name(subject), key, extensions, critical=False, days=days) + self._chain, pem.decode()
        )

    def _sign(self, subject, key, extensions, critical, days=(-1, 30)):
        now = datetime.datetime.now(datetime.timezone.utc)
        builder = (
            x509.CertificateBuilder(self._name, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now + datetime.timedelta(days=days[0]))
            .not_valid_after(now + datetime.timedelta(days=days[1]))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


@functools.cache
def authority():
    """The authority behind every firewall and backend of this process."""
    return Authority()
