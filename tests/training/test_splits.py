from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesift.training.data import splits
from facesift.training.data.item import Item

SHARES = {"val": 0.1, "test": 0.1}


def item(name, label=0, **facts):
    return Item(Path(f"{name}.mp4"), label, "set", **facts)


def assigned(items, faces=()):
    links = splits.same_footage(items, []) + splits.same_people(items, faces, 0.5)
    return splits.assign(items, links, SHARES)


FACTS = st.fixed_dictionaries(
    {
        "label": st.integers(0, 1),
        "source": st.integers(0, 60).map(str),
        "people": st.lists(st.integers(0, 90).map(str), max_size=2).map(tuple),
        "split": st.sampled_from([None, None, None, "train", "val", "test"]),
    }
)


@given(st.lists(FACTS, min_size=1, max_size=40))
def test_no_source_or_person_crosses_a_split(rows):
    items = [item(index, **facts) for index, facts in enumerate(rows)]
    crossed = splits.crossing(items)
    items = [each for index, each in enumerate(items) if index not in crossed]
    sides = defaultdict(set)
    for each, split in zip(items, assigned(items), strict=True):
        if split is not None:
            assert each.split in (None, "train", split)
            for key in (("source", each.source), *each.people):
                sides[key].add(split)
    assert all(len(own) == 1 for own in sides.values())


def test_each_class_gets_its_share():
    items = [item(index, label=int(index >= 20)) for index in range(120)]
    counts = Counter(zip((each.label for each in items), assigned(items), strict=True))
    assert [counts[label, split] for label in (0, 1) for split in SHARES] == [2, 2, 10, 10]


def test_a_forgery_follows_its_source_by_name_or_by_picture():
    items = [item("a"), item("b"), item("c"), item("a", 1), item("other", 1)]
    scenes = np.random.default_rng(0).integers(0, 200, (5, 144))
    scenes[4] = scenes[1] + 20
    links = splits.same_footage(items, list(enumerate(scenes)))
    assert sorted(splits.components(5, links)) == [[0, 3], [1, 4], [2]]


def test_faces_keep_a_person_together():
    people = np.eye(30)
    chosen = assigned([item(n) for n in range(90)], [(n, people[n % 30]) for n in range(90)])
    assert chosen[:30] == chosen[30:60] == chosen[60:]
    assert set(chosen) == {"train", "val", "test"}


def test_look_alikes_do_not_chain_a_large_set_together(caplog):
    people = np.random.default_rng(0).normal(size=(300, 24))
    chosen = assigned([item(n) for n in range(600)], [(n, people[n % 300]) for n in range(600)])
    assert chosen[:300] == chosen[300:]
    assert chosen.count("test") >= 60
    assert "look-alikes" in caplog.text
