from tests.ui.person import Person, in_a_loop


@in_a_loop
async def test_the_layers_follow_who_works_on_what_on_other_machines(pair):
    alice, bob = pair
    alice.tasks.start("t000")
    async with Person(bob) as person:
        await person.press("tab")
        await person.sees("On other machines", "alice@topic  t000  Task 0")
        id = alice.tasks.start(alice.tasks.add("請求書を[b]出力").id).id
        await person.sees(f"alice@topic  {id}  請求書を[b]出力")
