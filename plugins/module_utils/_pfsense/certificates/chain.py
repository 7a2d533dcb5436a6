# SPDX-License-Identifier: GPL-3.0-or-later
"""What is known of a certificate once it is read."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import datetime

from ..._schema.errors import Refusal

_CLOCK_SKEW = 300


@dataclass(frozen=True)
class Chain:
    """A certificate, followed by those of its issuers. The facts are the first one's."""

    pem: str
    names: tuple[str, ...]
    starts: datetime
    ends: datetime
    public_key: bytes
    # Why a TLS server would not load it.
    weakness: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.pem.encode()).hexdigest()[:16]

    def covers(self, host: str) -> bool:
        return host in self.names or (not host.startswith("*") and f"*.{host.partition('.')[2]}" in self.names)

    def require_usable(self, now: float) -> None:
        if self.weakness:
            raise Refusal(self.weakness)
        if self.ends.timestamp() < now:
            raise Refusal(f"the certificate ended on {self.ends:%Y-%m-%d}; renew it")
        if self.starts.timestamp() > now + _CLOCK_SKEW:
            raise Refusal(f"the certificate is not valid before {self.starts:%Y-%m-%d %H:%M} UTC; check the clocks")
