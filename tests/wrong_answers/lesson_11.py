from math import hypot


def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1]


def by_the_dot_product(question, tools, size):
    return sorted(tools, key=lambda name: -_dot(question, tools[name]))[:size]


def the_farthest(question, tools, size):
    return sorted(tools, key=lambda name: _dot(question, tools[name]) / hypot(*tools[name]))[:size]


def all_of_them(question, tools, size):
    return sorted(tools, key=lambda name: -_dot(question, tools[name]) / hypot(*tools[name]))


def by_distance(question, tools, size):
    return sorted(
        tools, key=lambda name: hypot(*(a - b for a, b in zip(question, tools[name], strict=True)))
    )[:size]
