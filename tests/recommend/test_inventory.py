import io
import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from machines import NAMES, files_of, machine

import spectrebench as sb
from spectrebench._system.state import columns
from spectrebench._targets.ssh import SshTarget

LSCPU = "Vulnerability Meltdown: Vulnerable\nVulnerability Spectre v2: Vulnerable\n"
EVERYTHING_OFF = {"cmdline": "mitigations=off", "meltdown": "Vulnerable", "spectre_v1": "Vulnerable"}


def save(path, state):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(state if isinstance(state, str) else json.dumps(state.to_dict()))


def hosts_of(*paths):
    return sb.inventory(paths, protect="user_kernel").table["host"].unique().tolist()


@pytest.mark.parametrize("protect", ["user_user", "guest_guest,cross_thread", "guest_host,no_cross_thread", "none"])
def test_each_host_gets_just_what_recommend_gives_it(protect):
    for name in NAMES:
        save(f"fleet/{name}.json", machine(name))
    table = sb.inventory("fleet", protect=protect).table
    assert not table.duplicated(["host", "flaw"]).any()
    for name in NAMES:
        alone = sb.recommend(protect=protect, system=replace(machine(name), host=name))
        own = table[table["host"] == name].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone.exposures)
        assert own["status"].eq("lacking").any() == bool(alone.missing)
        assert own["status"].isin(["lacking", "unknown"]).any() == bool(alone.missing or alone.unknown)
        assert all(remedy.split(".")[0] in " ".join(repr(alone).split()) for remedy in own["remedy"])


def test_each_status_with_its_vectors_and_remedy():
    state = machine("skylake-smt-host", cmdline="nopti", meltdown="Vulnerable", old_microcode="Vulnerable")
    table = sb.recommend(protect="user_user,no_cross_thread", system=state).exposures.set_index("flaw")
    found = table.loc[["meltdown", "old_microcode", "mds", "vmscape", "tsa"], ["status", "vectors"]]
    assert found.to_numpy().tolist() == [
        ["lacking", "user_kernel"],
        ["unknown", "user_kernel,user_user"],
        ["protected", "user_kernel,user_user"],
        ["not_needed", ""],
        ["not_needed", ""],
    ]
    assert table.index[0] == "meltdown" and table.loc["meltdown", "remedy"].startswith("Take nopti off")
    power = sb.recommend(protect="user_kernel", system=machine("power9-6.12")).exposures
    assert set(power["status"]) == {"unknown", "not_needed"}


def test_two_hundred_hosts_are_grouped_worst_first_on_one_screen(cli):
    kinds = {
        "fine": (machine("zen3-6.12"), 120),
        "smt": (machine("skylake-smt-host"), 60),
        "off": (machine("skylake-smt-host", **EVERYTHING_OFF), 2),
        "old": (machine("ubuntu-backports"), 11),
        "guest": (machine("guest-with-masked-model"), 6),
        "broken": ("Permission denied", 1),
    }
    for kind, (state, count) in kinds.items():
        for number in range(count):
            save(f"fleet/{kind}{number:03}.txt", state)
    shown = cli("inventory", "fleet", "--protect", "user_kernel")
    titles = [line.partition(":")[0] for line in shown.out.splitlines() if line.startswith(("LACKING", "UNKNOWN"))]
    assert shown.code == 0 and shown.out.startswith("Of 200 hosts, 73 lack protection, 7 are unknown and 120 are prot")
    assert titles == [
        *(f"LACKING on {count} hosts" for count in (2, 11, 60)),
        "UNKNOWN on 6 hosts",
        "UNKNOWN, with no state to judge, on 1 host",
    ]
    assert "meltdown, spectre_v1: Take mitigations=off off" in shown.out and "broken000.txt holds no" in shown.out


def test_one_flaw_that_any_code_reaches_is_worse_than_three_that_need_a_sibling_thread():
    save("fleet/siblings.json", machine("skylake-smt-host"))
    save("fleet/anyone.json", machine("zen3-6.12", spectre_v1="Vulnerable"))
    assert re.findall(r"LACKING on 1 host: (\w+)", repr(sb.inventory("fleet", protect="user_kernel"))) == [
        "anyone",
        "siblings",
    ]


def test_groups_that_do_not_fit_the_screen_are_counted_and_are_all_in_the_other_forms(cli):
    flaws = ["meltdown", "spectre_v1", "retbleed", "gather_data_sampling", "mds", "srbds"]
    for number in range(1, 64):
        off = {flaw: "Vulnerable" for place, flaw in enumerate(flaws) if number >> place & 1}
        save(f"fleet/={number}.json", machine("skylake-smt-host", **off))
    arguments = ("inventory", "fleet", "--protect", "user_kernel", "--protect", "no_cross_thread")
    lines = cli(*arguments).out.splitlines()
    assert "(protecting user_kernel)" in lines[0] and "With no_cross_thread" in " ".join(lines)
    counts = [int(line.partition(" on ")[2].split()[0]) for line in lines if line.startswith("LACKING")]
    assert len(lines) <= 40 and max(map(len, lines)) <= 110 and sum(counts) == 63 and lines[2].endswith(": =63")
    rows = json.loads(cli(*arguments, "--format", "json").out)["table"]
    sheet = pd.read_csv(io.StringIO(cli(*arguments, "--format", "csv").out))
    assert len(rows) == len(sheet) and sheet["host"].nunique() == 63 and sheet["host"].str.startswith("'=").all()


@pytest.mark.parametrize(
    ("names", "code"),
    [(["zen3-6.12"], 0), (["zen3-6.12", "absent"], 2), (["power9-6.12"], 2), (["absent", "skylake-smt-host"], 1)],
)
def test_the_gate_exits_as_that_of_recommend(cli, names, code):
    for name in set(names) & set(NAMES):
        save(name, machine(name))
    assert cli("inventory", *names, "--protect", "user_kernel", "--fail-on", "exposed").code == code
    if code:
        with pytest.raises(sb.SpectrebenchError, match=f"Not shown to be protected: {names[-1]}"):
            sb.inventory(names, protect="user_kernel", fail_on="exposed")


def test_a_host_with_no_name_takes_its_files_or_its_folders():
    for path in ("a/db1.example.com", "a/db2.TXT", "a/web1/lscpu.txt", "a/web2/lscpu.txt", "a/.hidden"):
        save(path, LSCPU)
    for path, text in files_of("zen3-6.12").items():
        save(f"a/copied/{path}", text)
    save("a/file.json", replace(machine("zen3-6.12"), host="named"))
    Path("a/web1/loop").symlink_to("..")
    os.mkfifo("a/pipe")
    assert hosts_of("a", "a/db2.TXT") == ["copied", "db1.example.com", "db2", "named", "web1", "web2"]


def test_hosts_of_one_name_are_kept_apart():
    for file, name in (("1.json", "zen3-6.12"), ("2.json", "zen1-smt")):
        save(file, replace(machine(name), host="localhost"))
    assert hosts_of("*.json") == ["localhost (1.json)", "localhost (2.json)"]


def test_whatever_cannot_be_judged_is_unknown_with_its_cause_and_stops_no_other():
    save("fleet/good.json", machine("zen3-6.12"))
    save("fleet/cut.json", json.dumps(machine("zen3-6.12").to_dict())[:900])
    save("fleet/windows.txt", "BTIWindowsSupportEnabled : True")
    Path("fleet/photo").write_bytes(b"\x89PNG\0\0\1")
    Path("fleet/empty").mkdir()
    Path("fleet/link").symlink_to("nowhere")
    table = sb.inventory(["fleet", "none*"], protect="user_kernel").table
    causes = table.query("status == 'unknown'").set_index("host")["remedy"]
    expected = {"cut": "damaged", "empty": "is empty", "link": "Cannot read", "photo": "not text", "windows": "Windows"}
    assert all(words in causes[host] for host, words in (expected | {"none*": "No file matches"}).items())
    assert len(causes) == 6 and "protected" in set(table.query("host == 'good'")["status"])


def test_the_file_that_takes_the_output_is_no_host():
    save("fleet/db1.json", machine("zen3-6.12"))
    with Path("fleet/inventory.txt").open("w") as output:
        command = [sys.executable, "-m", "spectrebench", "inventory", "fleet", "--protect", "user_kernel"]
        subprocess.run(command, stdout=output, check=True)
    assert Path("fleet/inventory.txt").read_text().startswith("Of 1 host, 1 is protected")


def test_a_store_that_cannot_be_opened_is_named_without_its_keys():
    found = sb.inventory("nonsense://key:SECRET@bucket/runs?token=SECRET", protect="user_kernel")
    assert found.table["host"].tolist() == ["nonsense://bucket/runs"] and "SECRET" not in found.to_csv()


def test_a_store_gives_each_hosts_last_state_of_its_most_protected_config():
    fixed, old = machine("zen3-6.12"), machine("zen3-6.12", tsa="Vulnerable: No microcode")
    off = machine("zen3-6.12", cmdline="mitigations=off", spectre_v1="Vulnerable", tsa="Vulnerable")
    nights = {"a": [("on", old), ("on", fixed), ("off", off)], "b": [("on", old), ("on", fixed), ("on", old)]}
    # The same mitigations run in both states, so the later one counts.
    nights["d"] = [("before", fixed), ("after", machine("zen3-6.12", old_microcode="Vulnerable"))]
    rows = [
        columns(state) | {"host": host, "config": config, "time": f"2026-01-0{day}", "workload": "w", "value": day}
        for host, runs in (nights | {"c": [("on", sb.State())]}).items()
        for day, (config, state) in enumerate(runs, 1)
    ]
    pd.DataFrame(rows[::-1]).assign(unit="B/s").to_parquet("runs.parquet")
    sb.import_files("runs.parquet", store="all/results")
    found = sb.inventory("all", protect="user_kernel")
    gaps = found.table.query("status in ['lacking', 'unknown']")[["host", "flaw", "status"]]
    assert sorted(gaps.to_numpy().tolist()) == [
        ["b", "tsa", "lacking"],
        ["c", "state", "unknown"],
        ["d", "old_microcode", "unknown"],
    ]
    assert "may not be how it runs now" in repr(found)


def test_servers_are_read_at_once_and_one_that_is_down_stops_no_other(monkeypatch):
    all_are_asked, unreachable = threading.Barrier(3, timeout=60), SshTarget.probe

    def probe(target):
        all_are_asked.wait()
        return unreachable(target) if target.name == "down" else machine("zen1-smt")

    monkeypatch.setattr(SshTarget, "probe", probe)
    found = sb.inventory(ssh=["root@db1, down", "db2,db2"], protect="user_kernel")
    assert "LACKING on 2 hosts: db1, db2" in repr(found) and "down: Cannot reach down" in repr(found)


def test_a_notebook_shows_names_as_text():
    save("x.json", replace(machine("zen1-smt"), host="<b>x</b>"))
    assert "&lt;b&gt;x" in sb.inventory("x.json", protect="user_kernel")._repr_html_()


def test_it_asks_for_hosts_and_for_what_to_protect(cli):
    assert "give servers with --ssh" in cli("inventory", "--protect", "none").err
    assert "Say with --protect" in cli("inventory", "fleet").err
