def against_the_call_alone(no_call, call_alone, with_result):
    return call_alone - with_result


def against_the_worse_of_the_two(no_call, call_alone, with_result):
    return max(no_call, call_alone) - with_result


def with_the_sign_reversed(no_call, call_alone, with_result):
    return with_result - min(no_call, call_alone)


def without_its_sign(no_call, call_alone, with_result):
    return abs(min(no_call, call_alone) - with_result)
