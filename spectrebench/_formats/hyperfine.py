"""hyperfine's --export-json."""

from spectrebench._errors import FormatError
from spectrebench._formats.reading import Reading, json_documents


def recognises(text: str) -> bool:
    return all(key in text for key in ('"results"', '"command"', '"mean"'))


def read(text: str) -> list[Reading]:
    found = []
    for result in (result for document in json_documents(text, "results") for result in document["results"]):
        command = str(result["command"])
        if any(code != 0 for code in result.get("exit_codes") or []):
            raise FormatError(f"{command!r} failed in some runs, so its times are no result. Fix it and run again.")
        times = [float(time) for time in result.get("times") or [result["mean"]]]
        notes = [] if all(times) else [f"{command!r} has times of 0 s, which give no ratio. Time it with --shell=none."]
        parameters: dict[str, object] = {
            f"parameter_{key}": value for key, value in result.get("parameters", {}).items()
        }
        found += [Reading(command, {"duration": time}, parameters, "hyperfine", notes=notes) for time in times]
    return found
