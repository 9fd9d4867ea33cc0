"""The command line that a paste shows above a tool's output. It tells options that the output itself does not."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

#: What a shell prints ahead of a command, such as `$`, `me@box:~$` or, in a script's trace, `+`.
PROMPT = r"^[ \t]*(?:\S{0,80}[$#%>]|\[[^\]\n]{0,80}\][$#]|\++) +"


@dataclass(frozen=True)
class CommandOptions:
    """How a tool is started."""

    program: str
    #: For each parameter that changes the figure, a pattern for its flags.
    options: Mapping[str, str]
    #: The same for flags that take no value.
    switches: Mapping[str, str] | None = None

    def runs(self, text: str) -> Iterator[tuple[str, dict[str, object]]]:
        """The text from each command line to the next, with the parameters that the line gives."""
        command = re.compile(rf"{PROMPT}(?:\S+ +){{0,8}}?(?:\S*/)?{self.program}\b(.*)", re.MULTILINE)
        lines = list(command.finditer(text)) if self.program in text else []
        starts = [line.start() for line in lines]
        yield text[: starts[0]] if lines else text, {}
        for line, end in zip(lines, [*starts[1:], len(text)], strict=False):
            yield text[line.start() : end], self._parameters(line[1])

    def _parameters(self, arguments: str) -> dict[str, object]:
        found: dict[str, object] = {}
        for name, flags in self.options.items():
            if value := re.search(rf"""\s(?:{flags})(?:[= ]+|(?<=\s-\w)(?=\d))('[^']*'|"[^"]*"|\S+)""", arguments):
                found[name] = value[1].strip("'\"")
        switches = (self.switches or {}).items()
        return found | {name: True for name, flags in switches if re.search(rf"\s(?:{flags})(?!\S)", arguments)}
