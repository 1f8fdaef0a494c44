"""Five tools over the bundled tracker of an invented ferry-booking project."""

import re
from functools import cache

import pandas as pd

from workbench import paths
from workbench.evidence import Passage
from workbench.items import Row, rows_of
from workbench.retrieval.indexes import Index, bm25
from workbench.tools import Tool, tool
from workbench.tools.base import ToolError

HITS = 2
_REFERENCE = re.compile(r"(?:#|\bissue\s+#?)(?P<issue>\d+)|\b(?:EP-|epic\s+#?)(?P<epic>\d+)", re.IGNORECASE)


@cache
def _records() -> list[Row]:
    return rows_of(pd.read_csv(paths.bundled() / "tracker.csv", dtype=str, keep_default_na=False))


@cache
def _index(kind: str) -> Index:
    return bm25([Passage(r["text"], r["reference"], r["title"]) for r in _records() if r["kind"] == kind])


def _record(reference: str) -> Row:
    for record in _records():
        if record["reference"] == reference:
            return record
    raise ToolError(f"There is no {reference} in the tracker.")


def _heading(record: Row) -> str:
    return f"{record['reference']} {record['title']} ({record['state']})"


def _pages(kind: str, question: str) -> str:
    return "\n".join(map(str, _index(kind)(question, HITS))) or "No page matches."


def _headings(kind: str, question: str) -> str:
    found = _index(kind)(question, HITS)
    return "\n".join(_heading(_record(hit.source)) for hit in found) or f"No {kind} matches."


def ci_help(question: str) -> str:
    """Answer a question about CI: pipelines, builds, jobs, deploys, exit codes and the file pipeline.yml.

    question: The user's question
    """
    return _pages("ci", question)


def documentation(question: str) -> str:
    """Answer a question on how to use this site: accounts, roles, projects, reports, settings and limits.

    question: The user's question
    """
    return _pages("documentation", question)


def issue_finder(keywords: str) -> str:
    """Search by keywords for an issue, ticket or bug report whose number is not known. It gives only
    numbers and titles.

    keywords: What it is about, in a few words
    """
    return _headings("issue", keywords)


def epic_finder(keywords: str) -> str:
    """Search the roadmap by keywords for an epic, a large plan, whose number is not known. It gives only
    numbers and titles.

    keywords: What it is about, in a few words
    """
    return _headings("epic", keywords)


def resource_reader(number: str) -> str:
    """Get the details of issue #N or epic EP-N: who is assigned, what it says, the cause, the fix, the plan
    and the dates.

    number: The number of the issue or epic, such as #101, issue 101 or EP-1
    """
    text = f"#{number.strip()}" if number.strip().isdigit() else number
    # The first line that names any is the question's own, or else a finder's best hit.
    line = next(filter(_REFERENCE.search, text.splitlines()), "")
    named = (f"#{one['issue']}" if one["issue"] else f"EP-{one['epic']}" for one in _REFERENCE.finditer(line))
    if not (records := [_record(reference) for reference in dict.fromkeys(named)]):
        raise ToolError("No issue or epic is named by its number. Use a finder first.")
    return "\n".join(f"{_heading(r)}. Assigned to {r['owner']}. {r['text']}" for r in records)


def tracker_tools() -> list[Tool]:
    """The tools that the bundled `tracker_questions` are about.

    >>> print(tracker_tools()[2]("Has anyone reported the battery?"))
    #110 Battery drains during a crossing (open)
    """
    functions = (ci_help, documentation, issue_finder, epic_finder, resource_reader)
    return [tool(one, harmless=True) for one in functions]
