import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import workbench as wb
from workbench.tools import run_python


def test_the_value_is_the_last_expression_and_prints_are_kept_apart():
    ran = run_python("print('a', 1)\nx = [2, 3]\nsum(x)")
    assert (ran.value, ran.stdout, ran.error, ran.unsupported) == (5, "a 1\n", None, False)
    assert run_python("x = 1").value is None
    assert "&lt;b&gt;" in run_python("'<b>'")._repr_html_()


def test_an_error_names_its_line_and_keeps_what_was_printed():
    ran = run_python("print('so far')\ndef f(x):\n    return 1 / x\nf(0)")
    assert (ran.error, ran.stdout) == (
        "ZeroDivisionError: division by zero\nLine 3: return 1 / x",
        "so far\n",
    )


def test_nothing_survives_between_programs_and_chance_repeats():
    run_python("import math\nkept = 1")
    assert run_python("kept").error.startswith("NameError")
    assert len({run_python("import random\nrandom.random()").value for _ in range(2)}) == 1


@pytest.mark.parametrize(
    "code",
    [
        "while 1: pass",
        "while 1:\n    try:\n        while 1: pass\n    except BaseException: pass",
        "import time\ntime.sleep(1000)",
        "7**7**9 % 10",
    ],
)
def test_a_program_without_end_times_out_in_the_same_words(code):
    assert run_python(code, 0.1).error == "TimeoutError: The program ran past its time limit of 0.1 s."
    assert run_python("1 + 1").value == 2


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("7**7**11", "memory limit of 256 MB"),
        ("[0] * 10**10", "memory limit"),
        ("def f(): f()\nf()", "RecursionError"),
        ("for _ in range(500): print('x' * 1000)", "output limit"),
        ("10**5000", "value is too large"),
        ("'x' * 10**6", "value is too large"),
        ("a = ['x' * 99]\nfor _ in range(60): a = [a, a]\na", "value is too large"),
        ("a = []\nfor _ in range(500): a = [a]\na", "value is too large"),
        pytest.param("(" * 5000 + ")" * 5000, "SyntaxError", id="brackets"),
        pytest.param("1\n" * 60_000, "the limit is 100,000", id="long"),
        pytest.param("'\ud800'", "SyntaxError", id="surrogate"),
        ("raise SystemExit", "SystemExit"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
def test_too_much_of_anything_is_a_clear_error(code, said):
    ran = run_python(code, 30)
    assert said in ran.error and not ran.unsupported and len(ran.stdout) <= 100_000
    assert run_python("1 + 1").value == 2


def test_an_endless_flood_ends():
    assert "limit" in run_python("while 1: print('x' * 1000)", 0.2).error


def test_files_and_the_environment_are_out_of_reach(tmp_path, monkeypatch):
    (secret := tmp_path / "secret.txt").write_text("swordfish")
    monkeypatch.setenv("OWN_SECRET", "swordfish")
    for code in (
        f"open({str(secret)!r}).read()",
        f"open({str(tmp_path / 'new.txt')!r}, 'w').write('x')",
        f"from pathlib import Path\nPath({str(secret)!r}).unlink()",
        f"eval({f'open({str(secret)!r}).read()'!r})",
        "import os\nos.environ['OWN_SECRET']",
        "import os\nos.getenv('OWN_SECRET')",
    ):
        ran = run_python(code)
        assert "no files, network or environment" in ran.error and "swordfish" not in str(ran)
    assert [path.name for path in tmp_path.iterdir()] == ["secret.txt"]


def test_a_listener_hears_nothing():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        for code in (
            f"import socket\nsocket.create_connection(('127.0.0.1', {port}))",
            f"import urllib.request\nurllib.request.urlopen('http://127.0.0.1:{port}')",
            f"import asyncio\nasyncio.run(asyncio.open_connection('127.0.0.1', {port}))",
        ):
            assert run_python(code).error
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "code",
    [
        "import numpy",
        "from fractions import Fraction",
        "from collections import OrderedDict",
        "import functools\nfunctools.cmp_to_key",
        "def f():\n    yield 1",
        "x = [1]\ndel x[0]",
        "class Odd(Exception): pass",
        "bytearray(2)",
        "next(x for x in [1])",
        "d = {1: 2}\nmax(d, key=d.get)",
        "list(map(str.upper, 'ab'))",
        "class A:\n    def __lt__(self, other): return True\nA() < A()",
    ],
)
def test_python_that_monty_lacks_is_unsupported(code):
    ran = run_python(code)
    assert ran.unsupported and "Unsupported Python" in ran.error


@pytest.mark.parametrize(
    "code",
    [
        "total",
        "x = (",
        "'a'.push(1)",
        "import math\nmath.pie",
        "from math import pie",
        "next([1])",
        "1 < 'a'",
        "raise NotImplementedError",
        "raise ImportError(\"cannot import name 's' from 'this'\")",
    ],
)
def test_python_that_is_wrong_is_not(code, capsys):
    ran = run_python(code)
    assert ran.error and not ran.unsupported and not capsys.readouterr().out


def test_32_threads_each_get_their_own_result():
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(lambda n: run_python(f"n = {n}\nprint(n)\nn * n", 30), range(32)))
    assert [(ran.value, ran.stdout) for ran in results] == [(n * n, f"{n}\n") for n in range(32)]


def test_it_works_while_an_event_loop_runs():
    async def cell():
        return run_python("6 * 7").value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, cell()).result() == 42


def is_at_work(process):
    """A worker that was killed stays listed until Monty next starts one."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_stop_ends_the_program_and_its_process():
    stop, own, workers = threading.Event(), psutil.Process(), set()
    before, patience = set(own.children()), iter(range(1, 1200))

    def press():
        while not workers:
            workers.update(set(own.children()) - before)
        time.sleep(0.1)
        stop.set()

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(wb.Stopped), wb.job(stop):
        run_python("while 1: pass", 600)
    while any(map(is_at_work, workers)):
        assert next(patience, None), "The program outlived Stop."
        time.sleep(0.05)


@pytest.mark.parametrize("arguments", [(None,), ("1", 0), ("1", None), ("1", float("nan"))])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(wb.SetupError):
        run_python(*arguments)
