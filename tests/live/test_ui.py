from tests.cli.ui.person import Person, in_a_loop


@in_a_loop
async def test_the_layers_follow_who_works_on_what_on_other_machines(pair):
    alice, bob = pair
    alice.tasks.start("t000")
    async with Person(bob) as person:
        await person.press("tab")
        await person.sees("On other machines", "alice@topic  Task 0")
        alice.tasks.start(alice.tasks.add("請求書を[b]出力").id)
        await person.sees("alice@topic  請求書を[b]出力")
