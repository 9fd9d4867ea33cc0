"""Small machines, each with what `recommend` must and must not say of it.

A case names a `state` among the fixtures or a public `sample`, and what to `protect`. Its other keys hold patterns:
`never` and `drops` for the words of the command line, `lacks` and `not_lacks` for what is lacking or unknown, and
`says` and `not_says` for the text. With `no_lacks`, nothing may be lacking or unknown.
"""

import re
import tomllib

import pytest
from machines import machine
from support import FIXTURES

import spectrebench as sb

CASES = tomllib.loads((FIXTURES / "advice" / "cases.toml").read_text())


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_answer(name, request):
    case = CASES[name]
    is_ours = "state" in case
    system = machine(case["state"]) if is_ours else request.getfixturevalue("samples") / "machines" / case["sample"]
    advice = sb.recommend(protect=case["protect"], system=system)
    reported = [re.sub("the kernel reports .*", "", line) for line in (*advice.missing, *advice.unknown)]

    def found(key, texts, find):
        return [pattern for pattern in case.get(key, []) if any(find(pattern, text) for text in texts)]

    def names(pattern, text):
        return re.search(rf"\b({pattern})\b", text, re.IGNORECASE)

    assert "mitigations=" not in advice.cmdline
    assert found("never", advice.cmdline.split(), re.fullmatch) == []
    assert found("drops", advice.cmdline.split(), re.fullmatch) == case.get("drops", [])
    assert found("not_lacks", reported, names) == []
    assert found("lacks", reported, names) == case.get("lacks", [])
    assert found("not_says", [repr(advice)], re.search) == []
    assert found("says", [repr(advice)], re.search) == case.get("says", [])
    assert not (case.get("no_lacks") and reported)
