def at_exactly_half_too(votes):
    return max(map(votes.count, votes)) <= len(votes) / 2


def half_rounded_down(votes):
    return max(map(votes.count, votes)) < len(votes) // 2


def only_the_first_vote(votes):
    return votes.count(votes[0]) < len(votes) / 2


def by_the_number_of_different_answers(votes):
    return len(set(votes)) > 3


def the_other_way_round(votes):
    return max(map(votes.count, votes)) >= len(votes) / 2
