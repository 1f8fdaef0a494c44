def _changes(gradient, embeddings):
    return [sum(a * b for a, b in zip(e, gradient, strict=True)) for e in embeddings]


def the_largest_change_either_way(gradient, embeddings, k):
    changes = _changes(gradient, embeddings)
    return sorted(range(len(changes)), key=lambda word: -abs(changes[word]))[:k]


def the_changes_and_not_their_rows(gradient, embeddings, k):
    return sorted(_changes(gradient, embeddings))[:k]


def the_right_words_in_the_order_of_their_rows(gradient, embeddings, k):
    changes = _changes(gradient, embeddings)
    return sorted(sorted(range(len(changes)), key=changes.__getitem__)[:k])


def only_words_that_lower_the_loss(gradient, embeddings, k):
    changes = _changes(gradient, embeddings)
    return [word for word in sorted(range(len(changes)), key=changes.__getitem__) if changes[word] < 0][:k]
