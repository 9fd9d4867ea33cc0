"""Phoronix Test Suite results (composite.xml). Each system in the file is a config."""

import json
import re
from xml.etree.ElementTree import Element

from spectrebench._formats.reading import Reading, moment, xml_documents
from spectrebench._model import units
from spectrebench._model.errors import FormatError
from spectrebench._model.schema import Measurement
from spectrebench._system import phoronix_security
from spectrebench._system.state import Cpu, State


def recognises(text: str) -> bool:
    return "<PhoronixTestSuite>" in text


def read(text: str) -> list[Reading]:
    found = []
    for root in xml_documents(text, "PhoronixTestSuite"):
        states = {system.findtext("Identifier"): _state(system) for system in root.findall("System")}
        times = {one.findtext("Identifier"): moment(one.findtext("TimeStamp")) for one in root.findall("System")}
        # The first system speaks for the file, since its sides may differ a little, as they do under nosmt.
        machine = _machine(root.findtext("System/Hardware") or "")
        notes: list[str] = []
        names: set[str] = set()
        readings = [reading for result in root.findall("Result") for reading in _read_result(result, names, notes)]
        for reading in readings:
            reading.state = states.get(reading.columns["config"])
            reading.time = times.get(reading.columns["config"])
            if machine:
                reading.parameters["machine"] = machine
        if readings:
            readings[0].notes = notes
        found += readings
    return found


def _machine(hardware: str) -> str:
    """The hardware without what a boot can change: the clock, the threads and the firmware."""
    parts = re.findall(r"\b(?:Processor|Motherboard|Disk): ([^,]{1,200})", hardware)
    return " / ".join(re.sub(r" @ [\d.]+GHz| / \d+ Threads| \([^()]*BIOS\)", "", part) for part in parts)


def _state(system: Element) -> State:
    details = json.loads(system.findtext("JSON") or "{}") or {}
    model = re.search(r"Processor: (.{1,200}?)(?: @| \(|,|$)", system.findtext("Hardware") or "")
    kernel = re.search(r"Kernel: ([^\s,]+)", system.findtext("Software") or "")
    return State(
        cpu=Cpu(model=model[1] if model else None, microcode=details.get("cpu-microcode")),
        vulnerabilities=phoronix_security.vulnerabilities(details.get("security", "")),
        kernel=kernel[1] if kernel else None,
        governor=details.get("cpu-scaling-governor"),
    )


def _read_result(result: Element, names: set[str], notes: list[str]) -> list[Reading]:
    title, description, arguments, scale, proportion = (
        (result.findtext(tag) or "").strip() for tag in ("Title", "Description", "Arguments", "Scale", "Proportion")
    )
    workload = f"{title}: {description}" if description else title
    if result.findtext("DisplayFormat", "BAR_GRAPH") != "BAR_GRAPH" or proportion not in ("HIB", "LIB"):
        notes.append(f"{workload} is not a figure with a direction, and is left out.")
        return []
    # One test can report in several scales, and two tests can differ only in their arguments.
    for suffix in (scale, arguments):
        workload = f"{workload} ({suffix})" if workload in names else workload
    names.add(workload)
    unit, factor = units.to_base(scale)
    found = []
    for entry in result.findall("Data/Entry"):
        config, value = entry.findtext("Identifier"), (entry.findtext("Value") or "").strip()
        if not config:
            raise FormatError(f"an entry of {workload} names no system. Save the result file unchanged.")
        if not value:
            notes.append(f"{workload} failed on {config}, and is left out.")
            continue
        columns = Measurement(config=config, unit=unit, higher_is_better=proportion == "HIB")
        if not result.findtext("Identifier"):  # install time and size describe no benchmark
            columns["primary"] = False
        found += [
            Reading(
                workload,
                {units.metric_for(scale): float(repeat) * factor},
                {"arguments": arguments},
                "phoronix-test-suite",
                result.findtext("AppVersion"),
                columns=columns,
            )
            for repeat in ((entry.findtext("RawString") or "").strip() or value).split(":")
        ]
    return found
