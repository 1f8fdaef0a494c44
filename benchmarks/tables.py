"""How methods' scores become a table of docs/results.md."""

import numpy as np

from workbench.evaluation import stats


def markdown(columns):
    """A table from {title: cells}, without its empty columns."""
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    rows = [f"| {' | '.join(cells)} |" for cells in (shown, *zip(*shown.values(), strict=True))]
    return "\n".join([rows[0], "|---" * len(shown) + "|", *rows[1:]])


def accuracy(scores):
    low, high = stats.interval(scores)
    return f"{100 * scores.mean():.1f} ({100 * low:.1f} to {100 * high:.1f})"


def differences(pairs):
    """The columns that compare each pair of score arrays, with Holm's correction over them all."""
    tests = [stats.paired(before, after) for before, after in pairs]
    changes, verdicts = [], []
    corrected = stats.holm([p for _, p in tests])
    for (before, after), ((low, high), _), p in zip(pairs, tests, corrected, strict=True):
        gain = (after - before).mean()
        changes.append(f"{100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})")
        verdicts.append("cannot tell" if p >= stats.ALPHA else "better" if gain > 0 else "worse")
    return {"Difference, points": changes, "Verdict": verdicts}


def table(methods, more=None, measure="Accuracy, %"):
    """For {name: scores of each seed}, against the first. An item's score is its mean over seeds."""
    means = [np.mean(runs, axis=0) for runs in methods.values()]
    seeds = [100 * np.mean(runs, axis=1) for runs in methods.values()]
    changes, verdicts = differences([(means[0], mean) for mean in means[1:]]).values()
    return markdown(
        {
            "Method": list(methods),
            measure: list(map(accuracy, means)),
            "Range over seeds": [f"{each.min():.1f} to {each.max():.1f}" * (len(each) > 1) for each in seeds],
            "Difference, points": ["", *changes],
            "Verdict": ["baseline", *verdicts],
            **(more or {}),
        }
    )
