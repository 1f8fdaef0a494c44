import re


def _numbers(text):
    return set(re.findall(r"\d+", text))


def found_inside_a_longer_number(reply, rule):
    return all(number in rule for number in _numbers(reply))


def one_known_number_is_enough(reply, rule):
    return not _numbers(reply) or bool(_numbers(reply) & _numbers(rule))


def every_number_of_the_rule_too(reply, rule):
    return not _numbers(reply) or _numbers(reply) == _numbers(rule)


def digits_and_not_numbers(reply, rule):
    return set(re.findall(r"\d", reply)) <= set(re.findall(r"\d", rule))
