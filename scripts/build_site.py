"""Builds the manual as a site in site/, which works offline. A broken link fails the build."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import typer

import spectrebench as sb
from spectrebench._cli.app import make_app
from spectrebench._model.workload_names import natural

ROOT = Path(__file__).parent.parent
SITE = ROOT / "site"
SETTINGS = f"""
project, version, root_doc = "spectrebench", "{sb.__version__}", "index"
extensions = ["myst_nb", "sphinx.ext.autodoc", "numpydoc"]
html_theme, html_title, html_show_copyright, html_copy_source = "furo", "spectrebench", False, False
myst_heading_anchors, nb_execution_mode, myst_update_mathjax = 3, "off", False
numpydoc_show_class_members, autodoc_typehints, default_role = False, "none", "code"
mathjax_path, html_static_path = "no-maths.js", ["static"]  # the usual one would be fetched
html_css_files = ["tables.css"]
"""
TABLES = (
    ".cell_output :is(table, th, td) { border: 0; border-collapse: collapse; padding: .15em .6em; font-size: .9rem }"
)


def contents(caption, pages):
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(pages) + "\n```\n"


def front_page():
    """The README, whose own table of pages gives their order."""
    readme = (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| (\w+) \| (\[.*)", readme, re.MULTILINE)
    parts = [(name, re.findall(r"\]\(([\w/-]+)\.md\)", links)) for name, links in rows]
    notebooks = [f"notebooks/{path.stem}" for path in sorted((ROOT / "notebooks").glob("*.ipynb"), key=natural)]
    sections = dict([*parts[:2], ("Notebooks", notebooks), *parts[2:]])
    sections["Reference"] += ["gallery", "commands", "reference"]
    return readme + "".join(contents(*section) for section in sections.items())


def reference():
    lines = ["# Python reference"]
    for module in (sb, sb.plots, sb.articles):
        lines.append(f"## {module.__name__}")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isclass(member) or inspect.isfunction(member):
                kind, options = ("class", "()\n   :members:") if inspect.isclass(member) else ("function", "")
                lines.append(f"```{{eval-rst}}\n.. auto{kind}:: {module.__name__}.{name}{options}\n```")
    return "\n\n".join(lines)


def commands():
    lines = ["# Commands"]
    for name, command in typer.main.get_command(make_app()).commands.items():
        context = command.make_context(f"spectrebench {name}", [], resilient_parsing=True, terminal_width=90)
        lines += [f"## {name}", f"```text\n{command.get_help(context)}\n```"]
    return "\n\n".join(lines)


def gallery(folder):
    """Each chart, as the example in its own docstring draws it."""
    lines = ["# Gallery", "Each example runs as it is, with data that comes with the package."]
    for name in sb.plots.__all__:
        text = inspect.getdoc(getattr(sb.plots, name))
        code = "".join(example.source for example in doctest.DocTestParser().get_examples(text))
        exec(code, names := {})
        if "ax" in names:
            names["ax"].figure.savefig(folder / f"{name}.png", dpi=100)
            summary = textwrap.dedent(text).partition("\n")[0]
            lines += [f"## {name}", summary, f"```python\n{code}```", f"![{summary}]({name}.png)"]
        plt.close("all")
    return "\n\n".join(lines)


def main():
    warnings.simplefilter("ignore", sb.SpectrebenchWarning)
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "source")
        for folder in ("docs", "notebooks"):
            shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns(".*"))
        for page in ("CHANGELOG.md", "CONTRIBUTING.md"):
            shutil.copy(ROOT / page, source)
        for page in source.rglob("*.md"):
            page.write_text(page.read_text().replace("README.md", "index.md"))
        pages = {"index": front_page(), "reference": reference(), "commands": commands(), "gallery": gallery(source)}
        for page, text in pages.items():
            (source / f"{page}.md").write_text(text)
        (source / "static").mkdir()
        (source / "static" / "no-maths.js").touch()
        (source / "static" / "tables.css").write_text(TABLES)
        (source / "conf.py").write_text(SETTINGS)
        # myst-nb leaves a folder of its own beside the output, so that is built out of the checkout's sight.
        built = Path(name, "site")
        build = ["-m", "sphinx", "--quiet", "--fail-on-warning", "-d", Path(name, "trees"), source, built]
        if subprocess.run([sys.executable, *build]).returncode:
            sys.exit("The site has a broken link or another fault, which is named above.")
        shutil.copytree(built, SITE, dirs_exist_ok=True)
    for page in SITE.rglob("*.html"):
        if fetched := re.search(r'<(script|link|img)\b[^>]*(src|href)="(https?:)?//[^"]*', page.read_text()):
            sys.exit(f"{page} would not work offline: {fetched[0]}")
    print(f"Open {SITE.relative_to(ROOT)}/index.html.")


if __name__ == "__main__":
    main()
