import math


def without_the_root(mean, seen, total):
    return mean + math.log(total) / seen


def log_to_base_ten(mean, seen, total):
    return mean + math.sqrt(math.log10(total) / seen)


def seen_and_total_swapped(mean, seen, total):
    return mean + math.sqrt(math.log(seen) / total)
