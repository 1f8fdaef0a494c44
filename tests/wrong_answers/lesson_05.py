def the_last_answer(answers):
    return answers[-1]


def none_can_win(answers):
    return max(answers, key=answers.count)


def zero_is_no_answer(answers):
    return max(filter(None, answers), key=answers.count, default=None)


def the_smallest(answers):
    return min((answer for answer in answers if answer is not None), default=None)


def the_median(answers):
    given = sorted(answer for answer in answers if answer is not None)
    return given[len(given) // 2] if given else None
