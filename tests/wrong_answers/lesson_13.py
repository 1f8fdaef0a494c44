def half_is_enough(samples):
    return next((one for one in samples if samples.count(one) >= len(samples) / 2), None)


def any_answer_that_is_given_twice(samples):
    commonest = max(samples, key=samples.count)
    return commonest if samples.count(commonest) > 1 else None


def only_if_all_agree(samples):
    return samples[0] if len(set(samples)) == 1 else None


def only_the_first_sample_is_counted(samples):
    return samples[0] if samples.count(samples[0]) > len(samples) / 2 else None
