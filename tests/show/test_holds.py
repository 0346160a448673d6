import pytest

from transformer.show import holds


def test_a_true_sentence_is_silent(capsys):
    with holds("One is less than two"):
        assert 1 < 2
    assert capsys.readouterr() == ("", "")


def test_a_false_sentence_is_named_with_its_line_and_the_program_goes_on(capsys):
    heads = 8
    with holds("There are four heads"):
        assert heads == 4
    out, err = capsys.readouterr()
    assert not out
    assert 'no longer holds: "There are four heads"\n    assert heads == 4' in err


def test_a_check_that_cannot_run_gives_its_cause(capsys):
    with holds("The last head is silent"):
        assert [1][3] == 0
    err = capsys.readouterr().err
    assert "can no longer be checked" in err and "IndexError" in err


def test_an_interrupt_is_not_swallowed():
    with pytest.raises(KeyboardInterrupt), holds("Anything"):
        raise KeyboardInterrupt
