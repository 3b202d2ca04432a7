"""The roles of a corpus: their parts, which occur only once, and which each predicate takes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spanwright.arrays import Ints, bounds_of, numbered
from spanwright.modelfile import field, require, strings
from spanwright.roles.lattice import Roles

MAX_ROLES = 4000
_SHARED = 150  # With more roles than this, each frame has its own.
_CORE = re.compile(r"A(RG)?[0-5A]")
_PREFIX = re.compile(r"([RC]-)?(.*)", re.DOTALL)  # A reference to an argument, or more of it
_REPEATS = 0.02  # A role that repeats in a smaller share of its frames may occur only once.


@dataclass(eq=False)
class Inventory:
    names: list[str]  # The commonest first
    once: list[int]
    over: bool  # Whether an argument may lie over its predicate
    menus: dict[str, list[int]] | None  # Each frame's roles, unless all share them

    @classmethod
    def of(cls, frames: Sequence[str], roles: Sequence[Sequence[str]], over: bool) -> "Inventory":
        """From each predicate's frame and roles."""
        uses = Counter(role for some in roles for role in dict.fromkeys(some))
        repeats = Counter(
            role
            for some in roles
            if len(set(some)) < len(some)
            for role, n in Counter(some).items()
            if n > 1
        )
        number = {role: n for n, (role, _) in enumerate(uses.most_common())}
        once = [
            n
            for role, n in number.items()
            if _CORE.fullmatch(role) or repeats[role] < _REPEATS * uses[role]
        ]
        menus: dict[str, set[int]] = {}
        for frame, some in zip(frames, roles, strict=True):
            menus.setdefault(frame, set()).update(map(number.__getitem__, some))
        own = (
            {frame: sorted(some) for frame, some in menus.items()}
            if len(number) > _SHARED
            else None
        )
        return cls(list(number), once, over, own)

    @property
    def modifiers(self) -> list[int]:
        return [n for n, name in enumerate(self.names) if not _CORE.search(name)]

    @cached_property
    def roles(self) -> Roles:
        """Every role has column 0, that of its name without a prefix, and that of any prefix."""
        parts = [("", *_PREFIX.findall(name)[0][::-1]) for name in self.names]
        columns = numbered([part for some in parts for part in some])[0].reshape(-1, 3)
        columns[:, 1:][columns[:, 1:] == 0] = -1
        return Roles(columns.astype(np.int32), np.isin(np.arange(len(self.names)), self.once))

    @cached_property
    def _offered(self) -> tuple[dict[str, int], Ints, Ints]:
        menus = self.menus or {}
        offered = np.array([role for some in menus.values() for role in some], np.int64)
        return (
            {frame: n for n, frame in enumerate(menus)},
            bounds_of([*map(len, menus.values()), 0]),
            offered,
        )

    def offered(self, frames: Sequence[str]) -> tuple[Ints, Ints]:
        """For each frame a range, and the roles that those are ranges of."""
        if self.menus is None:
            return np.tile([0, len(self.names)], (len(frames), 1)), np.arange(len(self.names))
        number, bounds, offered = self._offered
        places = np.array([number.get(frame, len(number)) for frame in frames], np.int64)
        return np.stack([bounds[places], bounds[places + 1]], axis=1), offered

    def to_record(self) -> dict[str, Any]:
        return {"names": self.names, "once": self.once, "over": self.over, "menus": self.menus}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Inventory":
        names, menus = strings(record, "names"), record["menus"]
        for roles in field(record, "once", list), *(menus or {}).values():
            require(all(type(n) is int and 0 <= n < len(names) for n in roles), "a role is wrong")
        require(0 < len(names) <= MAX_ROLES, "the roles are wrong")
        return cls(names, record["once"], field(record, "over", bool), menus)
