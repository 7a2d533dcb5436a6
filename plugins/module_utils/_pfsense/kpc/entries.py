# SPDX-License-Identifier: GPL-3.0-or-later
"""How to tell the entries that kubernetes-pfsense-controller (kpc) has left.

kpc's marker names no cluster, and its declared backends and frontends have none. So an entry is adopted only if this
run wants it or this cluster's kpc store lists it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._model.kind import Adopter, Entry
from ..._model.request import Adoption
from ..._schema.errors import Aborted
from ..._schema.fields import Field, Table
from ..._schema.values import BOOL, WORDS, Type, list_of

KPC_TEXT = "created by kpc - do not edit"
# A peer's MD5 secret: the options, then the packages' own fields as a template gives them.
_MD5_SECRETS = ("password", "md5_key", "md5sigpass", "md5sigkey")
_OPTIONS = Table(Field("listed", list_of(WORDS)), Field("controller_id", WORDS), Field("declared", BOOL))


def _parse(value: Any) -> Adoption:
    given = _OPTIONS.parse(value)
    return Adoption("listed" in given, frozenset(given.pop("listed", ())), **given)


def has_kpc_text(entry: Entry) -> bool:
    return bool(entry.values.get("description") == KPC_TEXT)


def _is_declared(entry: Entry, adoption: Adoption) -> bool:
    return adoption.declared and not has_kpc_text(entry) and (entry.key in adoption.listed or not adoption.has_store)


def _is_peer(entry: Entry, adoption: Adoption) -> bool:
    return bool(entry.values.get("description") == f"kpc-{entry.key}")


def _require_md5_secret(staying: list[Entry], config: Sequence[Any]) -> None:
    def has_secret(options: Any) -> bool:
        return isinstance(options, Mapping) and any(map(options.get, _MD5_SECRETS))

    signed = [entry.key for entry in staying if has_secret(entry.values)]
    if signed and not any(has_secret(item) or has_secret(item.get("extra")) for item in config):
        raise Aborted(
            f"kpc's BGP peer {', '.join(signed[:5])} has an MD5 secret and this run gives none, so adopting it would "
            "break its session. Set pfsense_bgp_password to that secret."
        )


KPC_DECLARATIONS = Adopter(_is_declared)
KPC_PEERS = Adopter(_is_peer, check=_require_md5_secret)
ADOPT_KPC = Field("adopt_kpc", Type({"type": "dict", "options": _OPTIONS.spec()}, _parse))
