"""Sample arguments and expected results, taken from a repository's tests or made up."""
