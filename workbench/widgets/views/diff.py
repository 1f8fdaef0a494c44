"""What changed from one version to another."""

from workbench import _html, conversations
from workbench._diff import text_diff
from workbench.tuning import ORDERS, TECHNIQUES
from workbench.widgets.core.parts import div, say
from workbench.widgets.store.versions import Version


def version_diff(a: Version, b: Version) -> str:
    """HTML: each text of the prompt that differs, and then each other setting that does."""
    parts = []
    for (title, old), new in zip(texts_of(a).items(), texts_of(b).values(), strict=True):
        if old != new:
            parts.append(div("", say("label", title), div("text", text_diff(old, new))))
    for (title, before), after in zip(_knobs(a).items(), _knobs(b).values(), strict=True):
        if before != after:
            change = div("", f"<del>{_html.text(before)}</del> → <ins>{_html.text(after)}</ins>")
            parts.append(div("change", say("label", title), change))
    return div("stack diff", *parts or [say("quiet", "The prompts and settings are the same.")])


def texts_of(version: Version) -> dict[str, str]:
    """Each text that was written for a version, by its title."""
    settings, prompt = version.settings, version.settings.prompt
    return {
        "System message": prompt.system,
        "Fixed turns": conversations.transcript(prompt.turns),
        "Instruction": prompt.instruction,
        "Template": prompt.template,
        "Start of the reply": prompt.prefill,
        "Schema": settings.schema,
        "Rubric": settings.rubric,
    }


def _knobs(version: Version) -> dict[str, object]:
    settings = version.settings
    return {
        "Shots": settings.shots,
        "Seed": settings.seed,
        "Selector": TECHNIQUES[settings.selector].title,
        "Order": ORDERS[settings.order],
        "Reasoning": settings.method.title,
        "Calibration": "On" if settings.calibrate else "Off",
        "Votes": settings.votes,
        "Threshold": f"{settings.threshold:g}",
        "Checks": ", ".join(check.title for check in settings.checks) or "none",
        "Options column": settings.options or "none",
        "Judge": settings.judge or "none",
        "Send as": settings.prompt.format,
        "Separator": repr(settings.prompt.separator),
        "Task": settings.kind.title,
        "Labels": ", ".join(settings.labels) or "none",
        "Reply tokens": settings.max_tokens,
        "Items": settings.items,
        "Model": version.model,
        "Data": version.data,
    }
