"""Chooses splits so that no source video, and no person, is on two sides."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from facesift.training.data.item import Item
from facesift.training.prepared import Split

log = logging.getLogger(__name__)

Link = tuple[int, int]
Vectors = Sequence[tuple[int, Sequence[float]]]
"""Each with the index of its item."""

SAME_SCENE = 0.97
"""The correlation from which two thumbnails show the same footage."""
CROWD = 200
"""More files than this, if they are also most of the data, are look-alikes and not one person."""
HELD_OUT_FIRST: tuple[Split, ...] = ("test", "val", "train")


def sharing(keys: Iterable[Iterable[Hashable]]) -> Iterator[Link]:
    """Links the items that have a key in common."""
    first: dict[Hashable, int] = {}
    for index, own in enumerate(keys):
        yield from ((first.setdefault(key, index), index) for key in own)


def resembling(vectors: Vectors, threshold: float) -> Iterator[Link]:
    """Links the items whose vectors have at least that cosine."""
    if not vectors:
        return
    rows = np.array([vector for _, vector in vectors], np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
    for start in range(0, len(rows), 1024):
        close = rows[start : start + 1024] @ rows[start:].T >= threshold
        yield from ((vectors[a][0], vectors[b][0]) for a, b in np.argwhere(close) + start)


def components(count: int, links: Iterable[Link]) -> list[list[int]]:
    """The sets of items that chains of links join."""
    sets = DisjointSet(range(count))
    for a, b in links:
        sets.merge(a, b)
    return [sorted(members) for members in sets.subsets()]


def same_footage(items: Sequence[Item], scenes: Vectors) -> list[Link]:
    """Links the items of one source. Without a named source, a name or a picture in common tell."""
    centred = [(index, (np.array(scene) - np.mean(scene)).tolist()) for index, scene in scenes]
    names = ([item.source or (item.set, item.split, item.path.stem)] for item in items)
    return [*sharing(names), *resembling(centred, SAME_SCENE)]


def same_people(items: Sequence[Item], faces: Vectors, threshold: float) -> list[Link]:
    """Links the items of one person, by the layout's word or by their faces."""
    strict = threshold
    while True:
        links = list(resembling(faces, strict))
        largest = max(map(len, components(len(items), links)))
        if largest <= max(CROWD, len(items) / 2) or strict > 0.9:
            break
        strict += 0.05
    if strict > threshold:
        log.warning(
            "look-alikes chained most files together, so faces count as one person only from a "
            "cosine of %.2f, not %.2f; a table with a `person` column leaves no doubt",
            *(strict, threshold),
        )
    return [*sharing(item.people for item in items), *links]


def crossing(items: Sequence[Item]) -> set[int]:
    """The items whose given split shares a source or a person with a more held-out one."""
    taken: dict[Hashable, Split] = {}
    crossed = set()
    for split in HELD_OUT_FIRST:
        for index, item in enumerate(items):
            if item.split == split:
                keys = [*item.people, *([("source", item.source)] if item.source else [])]
                if any(taken.get(key, split) != split for key in keys):
                    crossed.add(index)
                else:
                    taken |= dict.fromkeys(keys, split)
    return crossed


def leaking(items: Sequence[Item], links: Iterable[Link]) -> set[int]:
    """Of each two linked items that were given different splits, the less held-out one."""
    rank = {
        index: HELD_OUT_FIRST.index(item.split) for index, item in enumerate(items) if item.split
    }
    return {
        a if rank[a] > rank[b] else b
        for a, b in links
        if a in rank and b in rank and rank[a] != rank[b]
    }


def assign(
    items: Sequence[Item], links: Iterable[Link], shares: dict[Split, float]
) -> list[Split | None]:
    """Each item's split. Given splits stay, and pass to the items linked to them; an item that is
    linked to two gets none. A split that nobody gave is filled, up to its share of each class, with
    whole sets of linked items."""
    splits: list[Split | None] = [item.split for item in items]
    free = []
    for members in components(len(items), links):
        given = {items[index].split for index in members} - {None} or {"train"}
        if len(given) == 1:
            (split,) = given
            for index in members:
                splits[index] = split
            free += [members] if split == "train" else []
    # By a hash, so that most files keep their split when more are added.
    free.sort(key=lambda members: hashlib.sha256(os.fsencode(items[members[0]].path.name)).digest())

    totals = Counter(item.label for item in items)
    left = Counter(item.label for item, to in zip(items, splits, strict=True) if to == "train")
    for split, share in shares.items():
        if split in splits:
            continue
        held: Counter[int] = Counter()
        wanted = {label: round(share * total) for label, total in totals.items()}
        for members in free:
            counts = Counter(items[index].label for index in members)
            needed = any(held[label] < wanted[label] for label in counts)
            fits = all(
                held[label] + count <= 2 * wanted[label] + 1 and count < left[label]
                for label, count in counts.items()
            )
            if needed and fits and splits[members[0]] == "train":
                held += counts
                left -= counts
                for index in members:
                    splits[index] = split
    return splits
