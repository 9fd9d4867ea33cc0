"""Draws docs/chart.png with the README's own first example, so that the two cannot differ."""

import re
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).parent.parent

example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
with chdir(ROOT / "docs"):
    exec(example, {})
