def cuts_only_the_first(a, b):
    return sum(a[: len(b)]) / len(a[: len(b)]) - sum(b) / len(b)


def takes_the_last_rows(a, b):
    both = min(len(a), len(b))
    return (sum(a[-both:]) - sum(b[-both:])) / both


def forgets_to_divide(a, b):
    return sum(x - y for x, y in zip(a, b, strict=False))
