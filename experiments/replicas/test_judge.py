from experiments.replicas.judge import share


def test_a_span_that_is_left_out_takes_its_calls_with_its_seconds():
    times = [-1, 0, 1, 2, 4, 4.5, 5, 8, 10]
    assert share(times, 2, (0, 10)) == 7 / 20
    assert share(times, 2, (0, 10), [(4, 6), (8, 9)]) == 3 / 14
