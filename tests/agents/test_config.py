import pytest

from scopa_agents import load
from scopa_agents.settings import parse_assignments, read_toml
from scopa_cli.options import rules_from_flags
from scopa_env import Rules, ScopaError, view_from_position


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "settings.toml"
    path.write_text('name = "Niccolò"\ncount = 3\n', encoding, newline=newline)
    assert read_toml(path) == {"name": "Niccolò", "count": 3}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "cannot read"),
        (b"count = ", "not valid TOML"),
        (b'a = 1\nname = "Niccol\xf2"', "line 2: not UTF-8"),
        (b"#" * 1_000_001, "over 1 MB"),
        (b"a = " + b"[" * 50_000, "nested too deeply"),
    ],
    ids=["missing", "syntax", "latin-1", "huge", "nested"],
)
def test_a_bad_file_is_explained(tmp_path, data, cause):
    path = tmp_path / "settings.toml"
    if data:
        path.write_bytes(data)
    with pytest.raises(ScopaError, match=cause):
        read_toml(path)


def test_assignments_stay_text():
    assert parse_assignments(["a=1", " b = no ", "c=x=y"]) == {"a": "1", "b": "no", "c": "x=y"}


class Bot:
    def __init__(
        self, lang="it", loud=False, depth=1, code: "str" = "", tries: int | None = 1, **others
    ):
        self.given = {"lang": lang, "loud": loud, "depth": depth, "code": code, "tries": tries}
        self.given |= others

    def act(self, view):
        return view.legal_moves[0]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("lang=no", "no"),
        ("other=no", "no"),
        ("other=False", False),
        ("other=2", 2),
        ("loud=no", False),
        ("loud=ON", True),
        ("depth=2.5", 2.5),
        ("depth=none", None),
        ("code=007", "007"),
        ("tries=10,000", 10_000),
        ("tries=none", None),
    ],
)
def test_a_bots_option_is_read_as_its_parameter_asks(option, value):
    found = load(f"{__name__}:Bot:{option}").given[option.partition("=")[0]]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{__name__}:Bot:tries=many", "tries must be an integer"),
        ("ismcts:iteratons=1", "unknown option of ismcts 'iteratons'; did you mean 'iterations'"),
        ("ismcts:iterations=true", "iterations must be an integer"),
        ("ismcts:iterations=10.000", "decimals or thousands"),
        ("ismcts:seconds=fast", "seconds must be a number"),
    ],
)
def test_a_wrong_option_is_named(spec, cause):
    with pytest.raises(ScopaError, match=cause):
        load(spec)


@pytest.mark.parametrize(("word", "value"), [("yes", True), ("ON", True), ("no", False)])
def test_a_rule_reads_the_same_in_a_flag_and_in_a_position(word, value):
    position = view_from_position(f"napola={word} target=none hand=7d,3c,1s table=4s,3b,9c,10d")
    flags = rules_from_flags(None, None, None, [f"napola={word}", "target=none"])
    assert position.rules == flags == Rules(napola=value)
