def never_below_zero(reward, next_values):
    return reward + max([0, *next_values])


def the_mean_move(reward, next_values):
    return reward + sum(next_values) / max(len(next_values), 1)


def no_case_for_the_last_move(reward, next_values):
    return reward + max(next_values)


def the_best_of_all(reward, next_values):
    return max([reward, *next_values])
