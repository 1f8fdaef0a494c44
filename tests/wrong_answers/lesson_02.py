def _shares(raised):
    return {label: value / sum(raised.values()) for label, value in raised.items()}


def not_summing_to_one(probs, bias):
    return {label: probs[label] / bias[label] for label in probs}


def multiplied(probs, bias):
    return _shares({label: probs[label] * bias[label] for label in probs})


def subtracted(probs, bias):
    return {label: probs[label] - bias[label] + 1 / len(probs) for label in probs}


def paired_by_position(probs, bias):
    return _shares({label: p / b for (label, p), b in zip(probs.items(), bias.values(), strict=True)})
