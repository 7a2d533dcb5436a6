# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads and checks certificates and keys. No message quotes what it was given.

Import this where it is used: loading the library takes 40 ms, and most runs have no certificate.
"""

from __future__ import annotations

import re
from datetime import datetime, timezone
from functools import lru_cache
from typing import Any

from ..._schema.errors import EdgeError, Refusal
from .chain import Chain

try:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
except ImportError:
    HAS_CRYPTOGRAPHY = False
else:
    HAS_CRYPTOGRAPHY = hasattr(x509.Certificate, "not_valid_after_utc")

MAX_LENGTH = 65_536
# HAProxy chooses only among RSA and ECDSA certificates, and OpenSSL refuses to load a weaker one.
_RSA_BITS = range(2048, 8193)
_CURVES = ("secp256r1", "secp384r1", "secp521r1")
_WEAK_HASHES = ("md5", "sha1")
_NAME = re.compile(r"[a-z0-9*._-]{1,253}")
_REMEMBERED = 4096


def _require_library() -> None:
    if not HAS_CRYPTOGRAPHY:
        raise EdgeError(
            "Certificates need the Python package cryptography, version 42 or later.",
            "Install it for the Python that runs this task: pip install --upgrade cryptography",
        )


@lru_cache(maxsize=_REMEMBERED)
def read_chain(pem: str) -> Chain:
    _require_library()
    if len(pem) > MAX_LENGTH:
        raise Refusal(f"the certificate and its chain are longer than {MAX_LENGTH:,} characters; shorten the chain")
    try:
        certificates = x509.load_pem_x509_certificates(pem.encode())
        own = certificates[0]
        return Chain(
            "".join(one.public_bytes(serialization.Encoding.PEM).decode() for one in certificates),
            _names(own),
            own.not_valid_before_utc,
            own.not_valid_after_utc,
            _public_bytes(own.public_key()),
            _weakness(certificates),
        )
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension):
        raise Refusal("the certificate cannot be read; give it as PEM, followed by its issuers") from None
    except x509.UnsupportedGeneralNameType:
        raise Refusal("the certificate has a kind of name that cannot be read; issue it for DNS names") from None


def _names(certificate: x509.Certificate) -> tuple[str, ...]:
    """Clients no longer look at the common name. What no host can be called is left out, as the names get printed."""
    lists = (one.value for one in certificate.extensions if isinstance(one.value, x509.SubjectAlternativeName))
    found = {name.lower() for names in lists for name in names.get_values_for_type(x509.DNSName)}
    return tuple(sorted(filter(_NAME.fullmatch, found)))


def _public_bytes(key: Any) -> bytes:
    return bytes(key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo))


def _weakness(certificates: list[x509.Certificate]) -> str:
    key = certificates[0].public_key()
    is_rsa = isinstance(key, rsa.RSAPublicKey) and key.key_size in _RSA_BITS
    if not is_rsa and not (isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVES):
        return "HAProxy cannot serve the certificate's key; use RSA of 2,048 to 8,192 bits, or ECDSA with P-256 or up"
    signatures = (one.signature_hash_algorithm for one in certificates if one.issuer != one.subject)
    if weak := [used.name for used in signatures if used and used.name in _WEAK_HASHES]:
        return f"the certificate or its chain is signed with {weak[0].upper()}; have it issued with SHA-256"
    return ""


def _load_key(pem: str, is_quick: bool) -> Any:
    try:
        return serialization.load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=is_quick)
    except TypeError:
        raise Refusal("the private key has a passphrase; give it without one") from None
    except (ValueError, UnsupportedAlgorithm):
        raise Refusal("the private key cannot be read; give it as PEM") from None


@lru_cache(maxsize=_REMEMBERED)
def require_fitting_key(pem: str, public_key: bytes) -> None:
    """Quick, as it takes an RSA key's numbers on trust. Only `sound_key` checks them, in a tenth of a second."""
    if len(pem) > MAX_LENGTH or _public_bytes(_load_key(pem, is_quick=True).public_key()) != public_key:
        raise Refusal("the private key is not that of the first certificate; correct the pair, or the chain's order")


@lru_cache(maxsize=_REMEMBERED)
def sound_key(pem: str) -> str:
    return _key_text(_load_key(pem, is_quick=False))


def _key_text(key: Any) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return str(key.private_bytes(*form).decode())


@lru_cache(maxsize=1)
def placeholder_pair() -> tuple[str, str]:
    """A certificate and its key, for a name that nobody can have."""
    _require_library()
    key, name = ec.generate_private_key(ec.SECP256R1()), "placeholder.invalid"
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2020, 1, 1, tzinfo=timezone.utc))
        .not_valid_after(datetime(2099, 1, 1, tzinfo=timezone.utc))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM).decode(), _key_text(key)
