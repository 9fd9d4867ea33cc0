import pytest

import spectrebench as sb


def test_computerbase_has_every_published_value():
    frame = sb.articles.load("computerbase")
    assert frame["unit"].value_counts().to_dict() == {"B/s": 40, "s": 16}
    pair = frame.query("device == 'Samsung SSD 960 Pro 512 GB' and workload == 'randread-4k-q32t1'").set_index("config")
    assert pair["value"].to_dict() == pytest.approx({"unpatched": 594.1e6, "patched": 370e6})
    assert "microcode" in pair.loc["unpatched", "config_meaning"]


def test_the_other_exact_values():
    assert sb.articles.load("akiba")["value"].tolist() == pytest.approx([218.2e6, 170.4e6])
    changes = sb.plots.before_after(sb.compare(sb.articles.load("blog"), "unpatched"))["change"]
    assert changes.tolist() == ["+2.2%", "-3.3%", "-0.4%", "-10.4%", "+2.8%", "+2.3%", "-1.0%"]


@pytest.mark.parametrize("name", ["vondra", "tomshardware"])
def test_prose_gives_claims_and_no_invented_values(name):
    with pytest.raises(sb.SpectrebenchError, match="only prose"):
        sb.articles.load(name)
    assert set(sb.articles.claims(name)["kind"]) == {"value", "range", "bound"}
    assert "2018" in repr(sb.articles.about(name))


def test_claims_are_checked_against_the_values():
    checks = sb.articles.claims("computerbase").set_index("claim")["check"]
    assert set(checks.filter(regex="38%|30%|8% at most")) == {"follows"}
    assert set(checks.filter(like="The NVMe drive")) == {"does not follow"}
    assert set(checks.filter(like="writes")) == {"no values to check"}


def test_results_beside_claims():
    found = sb.articles.beside(sb.compare(sb.articles.load("computerbase"), "unpatched"), "blog")
    reads = found[found["claim"].str.contains("nearly 25%")]
    assert reads["relation"].tolist() == [
        "you seem to lose more",
        "you seem to lose less",
        "overlaps",
        "overlaps",
        "you seem to lose more",
    ]


def test_the_example_store_is_marked_as_emulated():
    frame = sb.load(sb.articles.example_store())
    assert frame["emulated"].all() and {"cdm6", "pgbench", "tpch"} <= set(frame["suite"])
