"""What `recommend` says of a core's other thread. Right answers are from l1tf.rst, mds.rst and core-scheduling.rst."""

import pytest
from machines import machine

import spectrebench as sb


def lacks(name, protect):
    table = sb.recommend(protect=protect, system=machine(name)).exposures.query("status == 'lacking'")
    return dict(zip(table["flaw"], table["vectors"], strict=True))


def test_a_default_skylake_is_open_to_the_vectors_that_each_flaw_crosses():
    buffers = ("mds", "tsx_async_abort", "mmio_stale_data")
    assert lacks("skylake-smt-host", "user_user") == dict.fromkeys(buffers, "user_kernel,user_user")
    assert lacks("skylake-smt-host", "guest_guest") == {
        **dict.fromkeys(("l1tf", *buffers), "guest_host,guest_guest"),
        "vmscape": "guest_host",
    }


@pytest.mark.parametrize("name", ["sapphire-6.12", "zen2-6.12", "zen3-6.12", "zen5-6.14"])
def test_a_cpu_with_no_such_gap_raises_no_alarm(name):
    assert "SMT" not in " ".join(sb.recommend(protect="user_user,guest_guest", system=machine(name)).missing)


def test_no_cross_thread_silences_only_what_needs_a_sibling():
    assert lacks("skylake-smt-host", "guest_guest,user_user,no_cross_thread") == {}
    assert lacks("zen1-smt", "guest_host,no_cross_thread") == {}
    found = sb.recommend(protect="user_kernel,no_cross_thread", system=machine("skylake-smt-host", mds="Vulnerable"))
    assert found.missing == ["mds is open to user_kernel: the kernel reports 'Vulnerable'."]
    assert "With no_cross_thread" in repr(found)


def test_the_other_remedies_are_named_with_what_they_leave_open_unless_nosmt_is_advised():
    def text(protect):
        return " ".join(repr(sb.recommend(protect=protect, system=machine("skylake-smt-host"))).split())

    assert "guards neither the kernel nor the host" in text("guest_host") and "spectre_v2_user=on" in text("guest_host")
    assert "core scheduling" not in text("guest_host,cross_thread")


@pytest.mark.parametrize(
    ("protect", "error"),
    [
        ("user_kernel,cross_thread,no_cross_thread", "say the opposite"),
        ("no_cross_thread", "names no vector"),
        ("none,no_cross_thread", "stands alone"),
        ("no_user_kernel", "no attack vector no_user_kernel.*no_cross_thread, none"),
    ],
)
def test_words_that_contradict_or_protect_nothing_are_refused(protect, error):
    with pytest.raises(sb.SpectrebenchError, match=error):
        sb.recommend(protect=protect, system=machine("zen1-smt"))
