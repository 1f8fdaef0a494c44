def _weighted(weights, probabilities):
    return sum(w * p for w, p in zip(weights, probabilities, strict=True))


def the_plain_mean(cosines, probabilities):
    return sum(probabilities) / len(probabilities)


def weights_that_do_not_sum_to_one(cosines, probabilities):
    return _weighted(cosines, probabilities)


def no_case_for_zeros(cosines, probabilities):
    return _weighted(cosines, probabilities) / sum(cosines)


def one_zero_levels_all(cosines, probabilities):
    weights = cosines if all(cosines) else [1] * len(cosines)
    return _weighted(weights, probabilities) / sum(weights)
