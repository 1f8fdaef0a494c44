def dropping_zero(results):
    ran = [result for result in results if result]
    return max(ran, key=ran.count, default=None)


def letting_failures_vote(results):
    return max(results, key=results.count)


def the_last_that_ran(results):
    return next((result for result in reversed(results) if result is not None), None)


def the_first_that_ran(results):
    return next((result for result in results if result is not None), None)


def a_tie_to_the_smallest(results):
    ran = [result for result in results if result is not None]
    return max(sorted(ran), key=ran.count, default=None)
