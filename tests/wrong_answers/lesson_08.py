def sorted_and_not_in_order(collected, found, limit):
    return sorted({*collected, *found})[:limit]


def repeats_among_the_found(collected, found, limit):
    return [*collected, *(each for each in found if each not in collected)][:limit]


def cut_before_repeats_are_dropped(collected, found, limit):
    return list(dict.fromkeys((collected + found)[:limit]))


def the_newest_kept(collected, found, limit):
    return list(dict.fromkeys(collected + found))[-limit:]
