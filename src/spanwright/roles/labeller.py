"""From predicates in parsed text to their arguments: prune, identify, and label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of
from spanwright.features.known_tuples import KnownTuples
from spanwright.features.tuples import Tuples, keys_of
from spanwright.index import Index
from spanwright.learn import candidates
from spanwright.learn.candidate_scorer import CandidateScorer
from spanwright.modelfile import Folder, require
from spanwright.names import Names, Vocabulary
from spanwright.roles import atoms as values
from spanwright.roles import labelling, paths, templates
from spanwright.roles.atoms import ATOMS, Given
from spanwright.roles.categories import VOICES
from spanwright.roles.inventory import Inventory
from spanwright.roles.labelling import NO_ROLE, Choices
from spanwright.roles.lattice import CLASSES
from spanwright.roles.pruning import FROM, TO, prune
from spanwright.roles.words import Arguments
from spanwright.weights import Weights

_IDENTIFYING = candidates.Schedule(3, 0.1, 0.1, 8, 1 / 8, refusing=True)
_DOUBT = -5.0  # A candidate with lower odds of being an argument is not labelled.
_MANY = 5000  # With more arguments than this, rare paths and features are left out.
_LEAST_PATH, _LEAST = 3, 12  # Occurrences that a path needs, and a feature of no argument
_LEANING = 0.6  # Towards having a role, since arguments that no candidate fits cannot be found
_TEMPERATURE = 1.4  # Calibrates the probabilities
_VOICE, _PATHS = ATOMS.index("voice"), slice(-len(paths.NAMES), None)


class Found(NamedTuple):
    """Candidates. Those of one predicate are together."""

    owners: Ints
    places: Ints
    atoms: Ids

    @classmethod
    def of(cls, given: Given, over: bool, number: Callable[[Names], Ids]) -> "Found":
        pruned = prune(given.text.forest, given.places, over)
        owners = np.arange(len(given.own)).repeat(np.diff(pruned.bounds))
        return cls(owners, pruned.fields[:, [FROM, TO]], values.read(given, pruned, number))

    def take(self, chosen: Flags | Ints) -> "Found":
        return Found(self.owners[chosen], self.places[chosen], self.atoms[chosen])

    def in_order(self, kept: Flags) -> Ints:
        """The positions of the kept ones, by predicate and place."""
        chosen = np.flatnonzero(kept)
        return chosen[np.lexsort((*self.places[chosen].T[::-1], self.owners[chosen]))]

    def choices(self, starts: Ints, frames: Sequence[str], inventory: Inventory) -> Choices:
        bounds = self.owners.searchsorted(np.arange(len(starts) + 1))
        voices = np.append(self.atoms[:, _VOICE], np.int32(0))[bounds[:-1]]
        places, starts = map(np.ascontiguousarray, (self.places, starts))
        return Choices(bounds, places, starts, voices, *inventory.offered(frames))


class Labelled(NamedTuple):
    found: Found
    rows: Ids
    sums: Floats
    choices: Choices
    roles: Ids
    chances: Floats


@dataclass(eq=False)
class Labeller:
    inventory: Inventory
    strings: Names  # The paths that it knows, whose ids count from 1
    identifier: CandidateScorer
    known: KnownTuples
    weights: Weights
    links: Floats

    @cached_property
    def _index(self) -> Index:
        index = Index(len(self.strings.bounds))
        index.add(self.strings.hashes())
        return index

    @cached_property
    def starts(self) -> Ints:
        return bounds_of(self.weights.sizes)

    def label(self, given: Given, frames: Sequence[str], recall: float) -> Labelled:
        found = Found.of(given, self.inventory.over, lambda names: self._index.find(names.hashes()))
        found = found.take(found.in_order(self.identifier.scores(found.atoms) > _DOUBT))
        rows = self.known.rows(found.atoms)
        sums = labelling.add_up(rows, self.weights, self.starts)
        sums[:, 0] += _LEANING + recall
        choices = found.choices(given.places[:, 0], frames, self.inventory)
        chosen = labelling.choose(
            choices, sums, self.inventory.roles, self.links, _LEANING + recall, _TEMPERATURE
        )
        return Labelled(found, rows, sums, choices, *chosen)

    def spelled(self, number: int, symbols: Sequence[str]) -> str:
        """A path, by its id."""
        string = self.strings.take(np.array([number - 1])).data.tobytes() if number else None
        return "(rare)" if string is None else paths.spelled(string, symbols)

    def save(self, folder: Folder) -> None:
        folder.put_json("roles.json", self.inventory.to_record(), indent=None)
        folder.put("paths.u8", self.strings.data)
        folder.put("path_lengths.u8", np.diff(self.strings.bounds))
        self.identifier.save(folder.folder("identifier"))
        self.known.save(folder)
        folder.put_weights(self.weights)
        folder.put("links.f32", self.links)

    @classmethod
    def load(cls, folder: Folder, sizes: dict[str, int]) -> "Labeller":
        inventory = Inventory.from_record(folder.get_json("roles.json"))
        bounds = bounds_of(folder.get("path_lengths.u8"))
        strings = Names(folder.get("paths.u8"), bounds)
        sizes = sizes | dict.fromkeys(paths.NAMES, len(bounds))
        known, links = (
            KnownTuples.load(folder, sizes),
            folder.get_scores("links", len(VOICES), CLASSES, CLASSES),
        )
        require(
            bounds[-1] == len(strings.data) and abs(links).max() <= labelling.LINK_LIMIT,
            "bad paths or links",
        )
        return cls(
            inventory, strings, CandidateScorer.load(folder.folder("identifier"), sizes), known,
            folder.get_weights(known.row_count, int(inventory.roles.parts.max()) + 1, dense=False),
            links,
        )  # fmt: skip


class Lessons:
    """The identified candidates of training data, from which any set of templates can learn."""

    def __init__(
        self, views: Sequence[Given], frames: Sequence[str], gold: Arguments, inventory: Inventory,
        sizes: dict[str, int], seed: int,
    ) -> None:  # fmt: skip
        """Each view has the same predicates."""
        vocabulary, self._inventory, self._seed = Vocabulary(), inventory, seed
        parts = [Found.of(view, inventory.over, vocabulary.add) for view in views]
        roles = np.concatenate([_roles_of(part, gold) for part in parts])
        for number, part in enumerate(parts):
            part.owners[:] += number * len(frames)
        found = Found(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        frequent = np.bincount(found.atoms[:, _PATHS].ravel()) >= (
            _LEAST_PATH if len(gold.roles) > _MANY else 1
        )
        found.atoms[:, _PATHS] = (frequent.cumsum(dtype=np.int32) * frequent)[
            found.atoms[:, _PATHS]
        ]
        self._least = 1 + (len(gold.roles) > _MANY) * len(views)  # Of a feature of arguments
        self._strings = vocabulary.names.take(np.flatnonzero(frequent))
        self._sizes = sizes | dict.fromkeys(paths.NAMES, len(self._strings.bounds))
        self._identifier = CandidateScorer.learn(
            Tuples(templates.IDENTIFYING, self._sizes), found.atoms, np.arange(len(roles) + 1),
            (roles == NO_ROLE) * np.float32(1e-6), _IDENTIFYING, seed,
        )  # fmt: skip
        kept = found.in_order((self._identifier.scores(found.atoms) > _DOUBT) | (roles != NO_ROLE))
        self._found, self._roles = found.take(kept), roles[kept]
        starts = np.concatenate([view.places[:, 0] for view in views])
        self._choices = self._found.choices(starts, list(frames) * len(views), inventory)

    def labeller(self, used: Sequence[str], schedule: labelling.Schedule) -> Labeller:
        tuples, atoms = Tuples(used, self._sizes), self._found.atoms
        right = KnownTuples.of(tuples, atoms[self._roles != NO_ROLE], self._least)
        features = np.concatenate([right.features, KnownTuples.of(tuples, atoms, _LEAST).features])
        known = KnownTuples(
            tuples, np.sort(features[Index(len(features)).add(keys_of(features))[1]])
        )
        weights, links = labelling.learn(
            known.rows(atoms), known.row_count, self._choices, self._roles, self._inventory.roles,
            len(VOICES), schedule, self._seed,
        )  # fmt: skip
        weights, kept = weights.pruned(1)
        return Labeller(
            self._inventory, self._strings, self._identifier, known.keeping(kept), weights, links
        )


def _roles_of(found: Found, gold: Arguments) -> Ids:
    """Each candidate's role."""
    roles = dict(
        zip(
            zip(gold.owners.tolist(), *gold.places.T.tolist(), strict=True),
            gold.roles.tolist(),
            strict=True,
        )
    )
    keys = zip(found.owners.tolist(), *found.places.T.tolist(), strict=True)
    return np.array([roles.get(key, NO_ROLE) for key in keys], np.int32)
