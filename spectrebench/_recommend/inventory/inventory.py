"""`inventory`, and the result that it returns."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from spectrebench._compare.forms import export
from spectrebench._model.errors import InputError, Option, SpectrebenchError
from spectrebench._model.files import Paths, each_of
from spectrebench._model.text_table import printable
from spectrebench._model.words import as_list, listing
from spectrebench._recommend import exposure_table
from spectrebench._recommend.demand import Demand, demand_of, require_known_gate
from spectrebench._recommend.exposure_table import Status
from spectrebench._recommend.inventory import words
from spectrebench._recommend.inventory.groups import JudgedHost, judged, rows_for
from spectrebench._recommend.inventory.hosts import read_hosts


class Inventory:
    """What each of many hosts lacks, as `inventory` returns it. It displays itself, with alike hosts together.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each `host` and `flaw`, with its `cpu` and `kernel`. The `status` is protected, lacking, unknown or
        not_needed, `vectors` are those of which it speaks, and `remedy` says what to do. A host that could not be
        read has one unknown row, whose remedy gives the cause.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.inventory(sb.articles.example_store(), protect="user_kernel").table["host"].nunique()
    2
    """

    def __init__(self, _hosts: list[JudgedHost], _demand: Demand) -> None:
        self._hosts, self._demand = _hosts, _demand
        self.table: pd.DataFrame = exposure_table.frame(row for host in _hosts for row in rows_for(host, _demand))

    def to_csv(self) -> str:
        """Give `table` as CSV.

        Returns
        -------
        str
            CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front.

        Examples
        --------
        >>> import spectrebench as sb
        >>> sb.inventory(sb.articles.example_store(), protect="user_kernel").to_csv()
        'host,cpu,kernel,flaw,vectors,status,remedy...'
        """
        return export.to_csv(self.table)

    def to_json(self) -> str:
        """Give the inventory as JSON.

        Returns
        -------
        str
            One object with `protect` and `table`.

        Examples
        --------
        >>> import json
        >>> import spectrebench as sb
        >>> json.loads(sb.inventory(sb.articles.example_store(), protect="user_user").to_json())["protect"]
        ['user_kernel', 'user_user']
        """
        return export.to_json({"protect": self._demand.words, "table": self.table})

    def __repr__(self) -> str:
        return screen_of(self, "The attribute `table` has a row for each host and flaw.")

    def _repr_html_(self) -> str:
        return words.for_a_notebook(self._hosts, self._demand)


def screen_of(found: Inventory, every_row: str) -> str:
    return printable(words.text(found._hosts, found._demand, every_row))


def hosts_that_are(status: Status, found: Inventory) -> list[str]:
    return [one.host.name for one in found._hosts if one.status is status]


def inventory(
    paths: Paths = (),
    *,
    protect: str | Sequence[str] = (),
    ssh: str | Sequence[str] = (),
    fail_on: Literal["exposed"] | None = None,
) -> Inventory:
    """Say what each of many hosts lacks, as `recommend` would for each alone. Nothing is changed.

    A host that does not answer, or a file that cannot be read, is listed as unknown.

    Parameters
    ----------
    paths : path or list of paths, optional
        Saved states as `probe` reads them, folders of such, or stores. A state with no host name takes its
        file's or its folder's.
    protect : str or list of str
        The attack vectors that must stay protected, as for `recommend`.
    ssh : str or list of str, optional
        Servers to read, several at once, through your own OpenSSH set-up.
    fail_on : "exposed", optional
        Raise SpectrebenchError if any host lacks a needed protection, or if that is unknown.

    Returns
    -------
    Inventory
        The hosts, grouped by what they lack, and a table of every host and flaw.

    Examples
    --------
    >>> import spectrebench as sb
    >>> found = sb.inventory(sb.articles.example_store(), protect="user_kernel")
    >>> found.table.query("flaw == 'meltdown'")["status"].unique().tolist()
    ['protected']
    """
    require_known_gate(fail_on)
    demand, given = demand_of(protect), each_of(paths)
    destinations = as_list(name.strip() for names in as_list(ssh) for name in names.split(",") if name.strip())
    if not given and not destinations:
        raise InputError("Name saved states, a folder of them or a store, or give servers with ", Option("ssh"), ".")
    found = Inventory([judged(host, demand) for host in read_hosts(given, destinations)], demand)
    exposed = [*hosts_that_are(Status.LACKING, found), *hosts_that_are(Status.UNKNOWN, found)]
    if fail_on and exposed:
        raise SpectrebenchError(
            f"{words.headline(found._hosts, demand)} Not shown to be protected: {listing(exposed)}."
        )
    return found
