def precision(given, wanted):
    return len({*given} & {*wanted}) / len(given) if given else float(not wanted)


def recall(given, wanted):
    return len({*given} & {*wanted}) / len(wanted) if wanted else float(not given)


def shared_over_all(given, wanted):
    return len({*given} & {*wanted}) / len({*given, *wanted}) if given or wanted else 1.0


def nothing_for_rightly_giving_none(given, wanted):
    return 2 * len({*given} & {*wanted}) / max(len(given) + len(wanted), 1)
