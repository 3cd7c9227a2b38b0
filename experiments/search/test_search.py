from click.testing import CliRunner

from bridge.contract.search import SearchIndex
from experiments.search import examples
from experiments.search.contracts import read_contract
from experiments.search.scoring import Question, question_sets, rank
from tests.backends.soap.canned import document, sequence

ALL_OPTIONAL = sequence('<xs:element name="customer" type="xs:int" minOccurs="0"/>')


def test_no_question_is_in_two_sets_and_a_third_of_the_first_are_kept_aside():
    sets = question_sets()
    questions = [each for chosen in sets.values() for each in chosen]
    assert len({(each.contract, each.text) for each in questions}) == len(questions)
    assert all(each.answers for each in questions)
    assert (len(sets["tuning"]), len(sets["kept-aside"])) == (119, 59)


def test_a_question_is_ranked_by_any_of_its_answers(tmp_path):
    (tmp_path / "s.wsdl").write_text(document(ALL_OPTIONAL, ""), "utf-8")
    index = SearchIndex(read_contract(tmp_path / "s.wsdl"))
    assert rank(index, Question("s", "a client", frozenset({"Other", "Do"}))) == 1
    assert rank(index, Question("s", "a client", frozenset({"Other"}))) is None


def test_the_examples_of_a_folder_are_checked_and_counted(tmp_path):
    (tmp_path / "s.wsdl").write_text(document(ALL_OPTIONAL, ""), "utf-8")
    (tmp_path / "MANIFEST.tsv").write_text("slug\tentry\ns\ts.wsdl\n", "utf-8")
    result = CliRunner().invoke(examples.main, [str(tmp_path)])
    assert (result.exit_code, result.output.splitlines()[-1].replace("|", "").split()) == (0, [*"1111", "15", "15"])
