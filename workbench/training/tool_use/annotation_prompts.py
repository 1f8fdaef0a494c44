"""The few-shot prompts with which a model proposes calls to Toolformer's five tools."""


def _prompt(instruction: str, *examples: tuple[str, str, str]) -> str:
    """Each example is a text's start, the call that belongs there, and the rest of the text."""
    shots = (f"Input: {start} {rest}\nOutput: {start} [{call}] {rest}" for start, call, rest in examples)
    return "\n\n".join([instruction, *shots, "Input: {input}\nOutput:"])


PROMPTS = {
    "calculator": _prompt(
        "Copy the text, and put a calculator call before each number that can be worked out.",
        ("The choir has 23 women and 18 men, so it has", "calculator(23 + 18)", "41 singers."),
        ("Each of the 7 vans took 60 parcels, which makes", "calculator(7 * 60)", "420 parcels."),
        ("Of the 95 lamps, 32 were broken, and the other", "calculator(95 - 32)", "63 still worked."),
        ("We split 84 coins among 6 friends, and each got", "calculator(84 / 6)", "14 coins."),
    ),
    "question_answering": _prompt(
        "Copy the text, and put a question before each fact that it would help to look up.",
        ("Hamlet was written by", "question_answering(Who wrote Hamlet?)", "William Shakespeare."),
        (
            "We flew to the capital of Peru,",
            "question_answering(What is the capital of Peru?)",
            "Lima, in the spring.",
        ),
        ("Bees make honey from", "question_answering(What do bees make honey from?)", "nectar."),
    ),
    "search": _prompt(
        "Copy the text, and put a search before each fact that an encyclopaedia would give.",
        ("The Eiffel Tower was finished in", "search(Eiffel Tower finished)", "1889."),
        ("Marie Curie was born in", "search(Marie Curie born)", "Warsaw and moved to Paris."),
        ("The main export of Ghana is", "search(Ghana main export)", "gold."),
    ),
    "translation": _prompt(
        "Copy the text, and put a translation call before the English for each foreign phrase.",
        (
            'The sign said "sortie de secours", which means',
            "translation(sortie de secours)",
            "emergency exit.",
        ),
        ('Her book "Der alte Garten", or', "translation(Der alte Garten)", "The Old Garden, sold well."),
        ('He ordered "pan con queso", that is,', "translation(pan con queso)", "bread with cheese."),
    ),
    "calendar": _prompt(
        "Copy the text, and put a calendar call before whatever depends on today's date.",
        ("The shop is shut because today is", "calendar()", "Sunday."),
        ("This year,", "calendar()", "2019, has been a wet one."),
        ("We are now in the month of", "calendar()", "April, and the lambs are out."),
    ),
}
