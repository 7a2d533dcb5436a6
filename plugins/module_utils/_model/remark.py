# SPDX-License-Identifier: GPL-3.0-or-later
"""Something amiss that both a run and the doctor tell of."""

from __future__ import annotations

from typing import NamedTuple


class Remark(NamedTuple):
    sentence: str
    # The same for the doctor, whose findings name no host and no address.
    finding: str
    remedy: str

    @property
    def warning(self) -> str:
        return f"{self.sentence} {self.remedy}"
