# Posts each pull request's memory changes, and fails it if doctor finds a problem. Copy it to .github/workflows/, and
# set the repository's variable GOLDENFISH_SOURCE to what you install goldenfish from.
name: Memory
on:
  pull_request:
    paths: [".memory/**"]
permissions:
  contents: read
  pull-requests: write
jobs:
  memory:
    runs-on: ubuntu-latest
    env:
      SOURCE: ${{ vars.GOLDENFISH_SOURCE }}
      BASE: origin/${{ github.base_ref }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the diff needs the commit at which the branch left its base
      - run: pipx install "$SOURCE"
      - run: goldenfish diff "$BASE..HEAD" | tee -a "$GITHUB_STEP_SUMMARY" > "$RUNNER_TEMP/memory.md"
        shell: bash
      - name: Post the diff
        if: github.event.pull_request.head.repo.full_name == github.repository  # a fork's token cannot comment
        env:
          GH_TOKEN: ${{ github.token }}
        run: head -c 60000 "$RUNNER_TEMP/memory.md" | gh pr comment "$NUMBER" --body-file - --edit-last --create-if-none
      - run: goldenfish init && goldenfish doctor
