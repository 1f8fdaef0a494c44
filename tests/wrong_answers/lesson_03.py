def _tidy(answers):
    return [answer.strip().casefold() for answer in answers]


def agreement(answers):
    return max(map(answers.count, answers)) / len(answers)


def the_share_outside_the_majority(answers):
    return 1 - max(map(_tidy(answers).count, _tidy(answers))) / len(answers)


def spellings_kept_apart(answers):
    return len(set(answers)) / len(answers)


def spaces_kept(answers):
    return len({answer.lower() for answer in answers}) / len(answers)
