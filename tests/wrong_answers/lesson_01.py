def _solved(pairs):
    return [f"Q: {asked}\nA: {answer}" for asked, answer in pairs]


def ending_in_a_space(pairs, question):
    return "\n\n".join([*_solved(pairs), f"Q: {question}\nA: "])


def blank_lines_before_a_lone_question(pairs, question):
    return "\n\n".join(_solved(pairs)) + f"\n\nQ: {question}\nA:"


def only_the_last_pair(pairs, question):
    return "\n\n".join([*_solved(pairs[-1:]), f"Q: {question}\nA:"])


def each_pair_put_in_front(pairs, question):
    return "\n\n".join([*_solved(pairs[::-1]), f"Q: {question}\nA:"])
