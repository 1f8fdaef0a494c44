"""Programs as reasoning: the model writes Python, and the sandbox works out the answer."""

from workbench.programs._pal import ProgramAided, pal
from workbench.programs._pot import ProgramOfThought, program_of_thought
from workbench.programs._sample_and_test import passes_gold_tests, sample_and_test, write_function
from workbench.programs.writing import Programmer, execute

__all__ = [
    "ProgramAided",
    "ProgramOfThought",
    "Programmer",
    "execute",
    "pal",
    "passes_gold_tests",
    "program_of_thought",
    "sample_and_test",
    "write_function",
]
