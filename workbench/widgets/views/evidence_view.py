"""An answer from documents as HTML: its passages, the factors of its rivals, and its hops."""

import re
from collections.abc import Mapping, Sequence

import workbench as wb
from workbench import _html
from workbench.evidence import Candidate, Evidence, Hop, Passage
from workbench.retrieval import prior
from workbench.widgets.core.parts import count, div, say

MOST_CANDIDATES = 8


def highlighted(text: str, phrase: str) -> str:
    """`text` as HTML, with `phrase` marked wherever it stands as whole words.

    >>> highlighted("<Bree>, not Breeze", "the bree.")
    '&lt;<mark>Bree</mark>&gt;, not Breeze'
    """
    words = re.findall(r"\w+", re.sub(r"(?i)^(?:the|an?) ", "", phrase))
    if not words:
        return _html.text(text)
    parts = re.split(r"(?i)(?<!\w)(" + r"\W+".join(words) + r")(?!\w)", text)
    return "".join(
        f"<mark>{_html.text(part)}</mark>" if n % 2 else _html.text(part) for n, part in enumerate(parts)
    )


def _passage(passage: Passage, said: str, *heading: str) -> str:
    return div("passage", div("source", *heading), div("words", highlighted(str(passage), said)))


def ranked_passages(found: Sequence[Passage], answer: wb.Answer | None = None) -> str:
    """Each with its share of the retriever's scores, and with the answer marked once there is one."""
    evidence, said = (answer and answer.evidence) or Evidence(), _said(answer)
    cards = []
    for rank, (passage, share) in enumerate(zip(found, prior([p.score for p in found]), strict=True), 1):
        pills = [say("pill good", "cited")] * (passage in evidence.cited)
        pills += [say("pill odd", "did not fit")] * (passage in evidence.dropped)
        bar = div("bar best", f'<div style="width:{100 * share:.1f}%"></div>')
        score = say("quiet", f"{share:.0%} of the score")
        cards.append(_passage(passage, said, say("name", f"{rank}. {passage.citation}"), *pills, bar, score))
    return div("stack", say("label", "Passages, as retrieved"), *cards) if cards else ""


def _said(answer: wb.Answer | None) -> str:
    return str(answer.value) if answer and answer.status == "ok" else ""


def _factors(candidates: Sequence[Candidate], found: Sequence[Passage], weights: Mapping[str, float]) -> str:
    def cells(one: Candidate) -> str:
        whole = sum(abs(weight * one.factors[name]) for name, weight in weights.items()) or 1
        shaded = (
            f'<td class="wb-factor" style="--wb-share:{100 * abs(weight * one.factors[name]) / whole:.0f}%">'
            f"{one.factors[name]:.1f}</td>"
            for name, weight in weights.items()
        )
        named = f"<td>{_html.text(one.answer)}</td><td><b>{one.score:.1f}</b></td>"
        return f"<tr>{named}<td>{found.index(one.passage) + 1}</td>{''.join(shaded)}</tr>"

    titles = ["Answer", "Score", "Passage", *(f"{name}\n× {weight:.2g}" for name, weight in weights.items())]
    head = "".join(f"<th>{_html.text(title)}</th>" for title in titles)
    shown = candidates[:MOST_CANDIDATES]
    caption = (
        f"The best {len(shown)} of {count(len(candidates), 'pair')}. Factors are log-probabilities, "
        "and the shading is each one's share of the score."
    )
    return div("factors", f"<table><tr>{head}</tr>{''.join(map(cells, shown))}</table>") + say(
        "quiet", caption
    )


def _hop(number: int, hop: Hop, searched: bool) -> str:
    found = [_passage(passage, hop.said, say("name", passage.citation)) for passage in hop.found]
    nothing = say("quiet", "Nothing new was found." if searched else "Not searched.")
    query = say("asked", f"{number}. {hop.query}")
    return div("hop stack", query, *(found or [nothing]), say("text reply", hop.said or "(nothing)"))


def hops(answer: wb.Answer) -> str:
    """Every hop's query, what it found, and what the model said."""
    evidence = answer.evidence or Evidence()
    steps = [_hop(number, hop, bool(evidence.passages)) for number, hop in enumerate(evidence.hops, 1)]
    return div("stack", say("label", "Hops"), *steps) if steps else ""


def outcome(answer: wb.Answer, found: Sequence[Passage], weights: Mapping[str, float]) -> str:
    """The answer with its citations and, from a reranker with these `weights`, how it beat the others."""
    evidence = answer.evidence or Evidence()
    if answer.status == "ok":
        parts = [say("verdict plain", answer.value)]
    else:
        parts = [say("verdict odd", f"No answer: {answer.why_none}." if answer.calls else "No answer.")]
    if evidence.cited:
        parts.append(say("cites", f"Cites {'; '.join(passage.citation for passage in evidence.cited)}"))
    parts += [say("warning", note) for note in answer.notes]
    if evidence.candidates:
        parts += [_html.probability_bars(answer.probs or {}), _factors(evidence.candidates, found, weights)]
    if answer.calls:
        ends = {"First": answer.calls[0]} | ({"Last": answer.calls[-1]} if answer.calls[1:] else {})
        parts.append(say("quiet", f"{count(len(answer.calls), 'call')} · {answer.facts}"))
        for name, call in ends.items():
            parts.append(_html.folded(f"{name} prompt and reply", call.to_html()))
    return div("stack", *parts)
