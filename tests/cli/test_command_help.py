import pytest

from botsift.cli.main import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"example:\n  botsift {command} " in capsys.readouterr().out
