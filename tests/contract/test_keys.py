from bridge.contract.keys import free_key


class CountingSet(set):
    lookups = 0

    def __contains__(self, key):
        self.lookups += 1
        return super().__contains__(key)


def test_a_name_that_keeps_clashing_is_numbered_without_starting_over():
    taken, next_numbers = CountingSet({"a_attr3"}), {}
    for _ in range(1000):
        taken.add(free_key("a", "_attr", taken, next_numbers))
    assert taken == {"a", "a_attr", *(f"a_attr{number}" for number in range(2, 1001))}
    assert taken.lookups < 3000
