def test_a_match_is_sure_and_an_unknown_name_is_not(memory):
    memory.learn.fact("Run the tests with pytest")
    known, unknown = memory.recall("how do I run the tests?"), memory.recall("Storybook Chromatic tests")
    assert (known.sure, known.unknown, known.hits[0].is_sure) == (True, [], True)
    assert (unknown.sure, unknown.unknown, unknown.hits[0].is_sure) == (False, ["Storybook", "Chromatic"], False)
