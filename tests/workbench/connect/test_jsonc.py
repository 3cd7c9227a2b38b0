import json
from itertools import count
from random import Random

import pytest

from bridge.workbench.connect import jsonc

AWKWARD = ["", "a", "http://x/*y*/", 'q"\\', ",}", "é\u2028", "[", "//"]


def value(random, depth):
    if depth and random.random() < 0.4:
        return {key: value(random, depth - 1) for key in random.sample(AWKWARD, random.randrange(3))}
    if depth and random.random() < 0.3:
        return [value(random, depth - 1) for _ in range(random.randrange(3))]
    return random.choice([*AWKWARD, None, True, -1.5e-7, 12])


def spell(data, random, numbers):
    def gap():
        number = next(numbers)
        return random.choice(["", "", " ", "\n  ", "\r\n\t", f' // <{number}> "}},\n', f"/* <{number}>\n ], */"])

    if not isinstance(data, dict | list):
        return gap() + json.dumps(data, ensure_ascii=False) + gap()
    if isinstance(data, dict):
        items = [f"{spell(key, random, numbers)}:{spell(item, random, numbers)}" for key, item in data.items()]
    else:
        items = [spell(item, random, numbers) for item in data]
    opening, closing = "{}" if isinstance(data, dict) else "[]"
    return gap() + opening + ",".join(items) + random.choice(["", "," * bool(items)]) + gap() + closing + gap()


def is_within(old, new):
    letters = iter(new)
    return all(letter in letters for letter in old if letter not in " \t")


@pytest.mark.parametrize("seed", range(4))
def test_edits_change_the_data_as_asked_and_additions_delete_nothing(seed):
    random = Random(seed)
    for _ in range(100):
        inner = {key: value(random, 2) for key in random.sample(AWKWARD, random.randrange(4))}
        data, new = {"top": inner, "list": list(inner)}, value(random, 2)
        text = spell(data, random, count())
        assert jsonc.load(text) == data
        added, appended = jsonc.put(text, ["top", "new"], new), jsonc.append(text, ["list"], new)
        assert jsonc.load(added) == data | {"top": inner | {"new": new}}
        assert jsonc.load(appended) == data | {"list": [*inner, new]}
        assert is_within(text, added) and is_within(text, appended)
        for key in inner:
            assert jsonc.load(jsonc.put(text, ["top", key], new))["top"] == inner | {key: new}
            assert jsonc.load(jsonc.remove(text, ["top", key]))["top"] == {k: v for k, v in inner.items() if k != key}


def test_addition_follows_the_files_own_layout():
    text = '{\r\n\t"a": 1 // one\r\n}\r\n'
    assert jsonc.put(text, ["b"], [2]) == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'
    assert jsonc.put('{"a": 1}', ["b"], [2]) == '{"a": 1, "b": [2]}'


def test_carriage_return_ends_a_comment():
    assert jsonc.load('// old Mac\r{"a": 1}') == {"a": 1}


def test_removal_takes_its_line_and_leaves_strict_json():
    assert jsonc.remove('{\n  "a": 1,\n  "b": 2\n}', ["b"]) == '{\n  "a": 1\n}'


@pytest.mark.parametrize(
    "text", ["{,}", "[1,,]", '{"a": 1} /* open', '{"a": 1 / 2}', "{'a': 1}", '{"a":,}', '{"a": NaN}']
)
def test_broken_text_does_not_load(text):
    with pytest.raises(ValueError):
        jsonc.load(text)
