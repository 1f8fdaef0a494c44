def in_the_other_order(before, after):
    pairs = list(zip(before, after, strict=True))
    return pairs.count((1, 0)), pairs.count((0, 1))


def only_the_net_change(before, after):
    gain = sum(after) - sum(before)
    return max(gain, 0), max(-gain, 0)


def every_wrong_item(before, after):
    return before.count(0), after.count(0)
