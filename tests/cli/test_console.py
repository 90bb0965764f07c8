import logging
import re

import pytest

from suffice.cli import console

log = logging.getLogger("suffice.test")


def test_a_table_has_aligned_columns_and_no_trailing_spaces(capsys):
    console.print_table(["Set", "", "IoU", "Note"], [["discs", "", 0.5, None], ["a", "", 12, ""]])
    assert capsys.readouterr().out == "Set      IoU    Note\ndiscs    0.500  -\na        12\n\n"


def test_names_in_wide_scripts_align(capsys):
    console.print_table(["Class", "n"], [["猫と犬", 1], ["cat", 2]])
    assert capsys.readouterr().out.splitlines()[:3] == ["Class   n", "猫と犬  1", "cat     2"]


@pytest.mark.parametrize("text", ["[bold]a[/bold]", "[/nothing]", ":cat:", "https://host.test/1"])
def test_a_users_text_is_printed_as_it_is(capsys, monkeypatch, text):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("COLUMNS", "20")
    console.print_table([text, "n"], [[text, 1]])
    assert capsys.readouterr().out == f"{text}  n\n{text}  1\n\n"


def test_wide_tables_and_long_lines_fit_and_lose_nothing(capsys):
    header, row = [f"column {number}" for number in range(30)], [f"cell{number}" for number in range(30)]
    console.print_table(["name", *header], [["long name " * 50, *row]])
    console.say("Caption    " + "word " * 60)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 100 and set(row) <= set(printed.split())
    assert printed.count("word") == 60 and printed.splitlines()[-1].startswith(" " * 11 + "word")


def test_control_characters_in_a_cell_are_escaped(capsys):
    console.print_table(["Name"], [["a\nb\x1b[2J\tc\u2028d"]])
    assert capsys.readouterr().out.splitlines() == ["Name", r"a\nb\x1b[2J\tc\u2028d", ""]


def test_a_log_line_names_its_level_from_a_warning_up_and_cannot_be_forged(capsys):
    console.prepare()
    log.info("Fine.")
    log.warning("%s is odd.", "a\nError: b")
    assert capsys.readouterr().err == "Fine.\nWarning: a\\nError: b is odd.\n"


def test_a_long_running_command_logs_times_and_tracebacks(capsys):
    console.prepare()
    console.show_times()
    log.error("It broke.", exc_info=ValueError("why"))
    console.prepare()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d Error: It broke.\nValueError: why\n", capsys.readouterr().err)
