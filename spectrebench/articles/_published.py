"""What the articles published."""

import re

import pandas as pd

from spectrebench._compare.comparison import compare
from spectrebench._model.completion import complete
from spectrebench._model.errors import InputError
from spectrebench._model.frames import in_reading_order
from spectrebench._model.text_table import Document, TextTable
from spectrebench._model.words import listing
from spectrebench.articles._claims import Article, Claim, article, geometric_mean, values_file


def about(name: str) -> object:
    """Describe an article: its source, machine, configs and caveats.

    Parameters
    ----------
    name : str
        akiba, blog, computerbase, tomshardware or vondra. Also three studies with several boots or blocks: freebsd,
        epyc and epyc-together.

    Returns
    -------
    object
        A table that displays itself.

    Examples
    --------
    >>> import spectrebench as sb
    >>> "April 2018" in repr(sb.articles.about("computerbase"))
    True
    """
    found = article(name)
    rows = [("source", found.source), ("machine", found.machine), *found.configs.items()]
    return Document([TextTable(("", ""), rows + [("note", text) for text in found.remarks], found.title)])


def load(name: str) -> pd.DataFrame:
    """Load an article's values as measurements.

    Parameters
    ----------
    name : str
        akiba, blog, computerbase, tomshardware or vondra. Also three studies with several boots or blocks: freebsd,
        epyc and epyc-together.

    Returns
    -------
    pandas.DataFrame
        The measurements. `config_meaning` says what each config was, and `source` whose they are.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.articles.load("vondra")["config"].nunique()
    6
    """
    found = article(name)
    if not values_file(name).exists():
        raise InputError(f"The article {name} gives no exact values, only prose. Use articles.claims({name!r}).")
    table = pd.read_csv(values_file(name))
    if "config" not in table:
        table = table.melt([column for column in table if column not in found.configs], var_name="config")
    described = {
        "host": found.machine if name.lower() != "blog" else None,
        "origin": "published",
        "source": found.source,
    }
    table = table.assign(**{column: cell for column, cell in described.items() if column not in table})
    measurements = complete(table.assign(config_meaning=table["config"].map(found.configs)))
    return in_reading_order(measurements.astype({"metric": str, "unit": str}))


def claims(name: str) -> pd.DataFrame:
    """List the figures that an article states in prose, each checked against its values where it has any.

    Parameters
    ----------
    name : str
        akiba, blog, computerbase, tomshardware or vondra. Also three studies with several boots or blocks: freebsd,
        epyc and epyc-together.

    Returns
    -------
    pandas.DataFrame
        A row for each claim. `kind` is value, range or bound. `low` and `high` are in `unit`, where % is a change
        in performance. `check` is the verdict, `from_values` its figures, and `tests` the tests behind them.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.articles.claims("computerbase")["check"].iloc[1]
    'follows'
    """
    found = article(name)
    table = compare(load(name), found.baseline).table if values_file(name).exists() else None
    rows = []
    for claim in found.claims:
        tested = pd.DataFrame({"workload": []}) if table is None else _rows_behind(claim, table)
        check, from_values = _checked(found, claim, tested) if len(tested) else ("no values to check", "")
        tests = listing(tested["workload"], 4)
        rows.append((claim.text, claim.kind, claim.stated, check, from_values, tests, *claim.span, claim.unit))
    columns = ["claim", "kind", "stated", "check", "from_values", "tests", "low", "high", "unit"]
    return pd.DataFrame(rows, columns=columns).rename_axis(columns="published claims")


def _rows_behind(claim: Claim, table: pd.DataFrame) -> pd.DataFrame:
    rows = claim.among(table)
    for column, pattern in (("device", claim.devices), ("host", claim.hosts), ("config", claim.configs)):
        rows = rows[[bool(re.search(pattern, str(cell))) for cell in rows[column]]] if len(rows) else rows
    return rows


def _checked(found: Article, claim: Claim, rows: pd.DataFrame) -> tuple[str, str]:
    """The verdict, and the figures behind it. An author is held only to the most favourable fair reading."""

    def reading(meant: Claim, some: pd.DataFrame) -> tuple[bool, str]:
        figures = _recomputed(found, meant, some)
        ends = dict.fromkeys(f"{end:+.1f}%" if claim.unit == "%" else f"{end:.1f} {claim.unit}" for end in figures)
        return all(claim.limits[0] <= figure <= claim.limits[1] for figure in figures), " to ".join(ends)

    agrees, figures = reading(claim, rows)
    if claim.unsettled:
        return "cannot be checked", f"{figures}, but {claim.unsettled}"
    if agrees:
        return "follows", figures
    on_average, mean = reading(claim.model_copy(update={"overall": True}), rows)
    if on_average:
        return "follows on average", f"{figures}, and {mean} on average"
    if claim.narrower:
        in_part, part = reading(claim, rows[rows["workload"].str.fullmatch(claim.narrower[0])])
        if in_part:
            return "follows in part", f"{figures}, and {part} {claim.narrower[1]}"
    return "does not follow", figures


def _recomputed(found: Article, claim: Claim, rows: pd.DataFrame) -> list[float]:
    """The least and the greatest of what the published values give for a claim."""
    if claim.config:
        return [geometric_mean(rows["value_baseline" if claim.config == found.baseline else "value_config"])]
    ratios = rows["ratio"].tolist()
    if claim.overall:
        ratios = [rows.groupby("device", dropna=False)["ratio"].agg(geometric_mean).min()]
    return [100 * (min(ratios) - 1), 100 * (max(ratios) - 1)]
