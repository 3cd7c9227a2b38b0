import pytest

from tests.promises.error_codes import Unreadable, codes_in


@pytest.mark.parametrize(
    ("source", "codes"),
    [
        ("ToolError('a', m, r)", "a"),
        ("errors.ToolError(meaning=m, error='a')", "a"),
        ("FaultCode('ERR-1', 'a', m, r)", "a"),
        ("ToolError('a' if x else 'b')", "ab"),
        ("ToolError({1: 'a', 2: 'b'}.get(x, 'c'))", "abc"),
        ("def f():\n  code, m = 'a', 'words'\n  if x: code = 'b'\n  raise ToolError(code, m)", "ab"),
        ("refusal.error, refusal.meaning = 'a', 'words'", "a"),
        ("class Mine(ToolError):\n  def __init__(self): super().__init__('a', m)", "a"),
        ("class Mine(Other, ToolError):\n  def __init__(self): ToolError.__init__(self, 'a', m)", "a"),
        ("answer = {'error': 'a', 'meaning': m}", "a"),
        ("ToolError(entry.error, m), ToolError(**stored)", ""),
    ],
)
def test_a_code_is_found_however_it_is_given(source, codes):
    assert codes_in(source) == set(codes)


@pytest.mark.parametrize(
    "source",
    [
        "ToolError(f'no_{thing}')",
        "ToolError(*parts)",
        "FaultCode(*parts)",
        "ToolError(IMPORTED)",
        "def f(code):\n  if x: code = 'a'\n  raise ToolError(code)",
        "refusal.error, refusal.meaning = pair",
        "class Mine(ToolError): pass",
        "from bridge import ToolError as Refusal",
    ],
)
def test_a_code_that_cannot_be_followed_is_not_passed_over(source):
    with pytest.raises(Unreadable, match="spell out the code"):
        codes_in(source)
