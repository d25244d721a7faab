import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.formats.harnesses.shell import CommandLine
from goldenfish.formats.harnesses.triggers import is_trigger, program_of, runs


def meets(trigger, line):
    return program_of(trigger) in line and any(runs(program, trigger) for program in CommandLine(line).programs)


@pytest.mark.parametrize(
    ("trigger", "line"),
    [
        ("pytest", "python3.12 -m pytest -x"),
        ("pytest", "cd api && CI=1 timeout -k 5 10m uv run --with httpx --frozen pytest 2>&1 | tail"),
        ("pytest", "for n in 1 2; do .venv/bin/pytest; done"),
        ("pytest", 'out="$(poetry run pytest)"'),
        ("pytest", "docker compose run --rm web pytest"),
        ("pytest", "bash -e -c 'cd api; pytest'"),
        ("pytest", "C:\\env\\Scripts\\pytest.exe"),
        ("git commit", "git -C api -c user.name=A --no-pager commit -m \"$(cat <<'E'\nIt's done\nE\n)\""),
        ("git push --force", "git push -uf origin main"),
        ("git push main", 'git push origin "main"'),
        ("rm -rf", "find . -name x -exec rm -f -r {} +"),
        ("npm test", "npm run test -- --watch"),
        ("npm run build", "npm --prefix web run build"),
        ("prisma migrate", "npx -y prisma migrate dev"),
        ("jest", "yarn jest"),
        ("pytest", "micromamba run -n api pytest"),
        ("pytest", "doppler run -- pytest"),
        ("pytest", "uv tool run pytest@8"),
        ("pytest", "timeout 1.5m pytest"),
        ("terraform apply", "aws-vault exec prod -- terraform apply"),
        ("git commit", "bash -euo pipefail -c 'git commit'"),
        ("git commit", 'pwsh -NoProfile -Command "git commit"'),
        ("npm install", "npm.cmd i -D left-pad"),
        ("cargo test", "cargo +nightly test"),
        ("rm -rf", "rm -R --force build"),
        ("pip install", "sudo -u app python -m pip install -U x"),
        ("python", "env A=1 python3 x.py"),
        ("uv add", "uv add httpx"),
        ("make deploy", "make -j4 build deploy"),
        ("./deploy.sh", "bash scripts/deploy.sh prod"),
        ("manage.py migrate", "uv run python manage.py migrate"),
        ("docker compose up", "docker compose -f dev.yml up -d"),
        ("deploy --env prod", "deploy --env=prod"),
        ("gh pr create", "gh pr -R a/b create --fill"),
        ("aws s3 rm", "aws --profile prod s3 rm s3://a"),
        ("docker compose down", "docker-compose -f dev.yml down"),
        ("docker-compose down", "docker compose down -v"),
        ("pytest", "docker-compose run web pytest"),
        ("pytest", "nix develop .#ci -c pytest"),
        ("git push", "nix-shell --run 'make && git push'"),
        ("git push", "cmd /c git push"),
        ("git push", 'cmd.exe /S /C "git push"'),
    ],
)
def test_a_trigger_meets_its_command_in_any_form(trigger, line):
    assert meets(trigger, line)


@pytest.mark.parametrize(
    ("trigger", "line"),
    [
        ("pytest", "uv add pytest; pip install -U pytest; command -v pytest; which pytest"),
        ("pytest", "uv run --with pytest ruff check; ls | xargs -0 grep pytest; cat pytest.ini"),
        ("git commit", "git --no-pager log --grep commit; git help commit # git commit"),
        ("git commit", "echo 'git commit' \"; git commit\"; cat <<E\ngit commit\nE"),
        ("git push", "git stash push; git push --help"),
        ("pytest", "grep run pytest; npm run lint -- pytest"),
        ("find -delete", "find . -maxdepth 1 -type l -follow"),
        ("git push --force", "git push --force-with-lease; git commit -m '--force'"),
        ("git commit --amend", "git commit -m '--amend'"),
        ("npm test", "npm install test"),
        ("gh pr create", "gh pr list --search create"),
        ("git stash drop", "git stash push -m drop"),
        ("docker compose down", "docker-compose logs web --grep down"),
        ("pytest", "nix search nixpkgs pytest; nix develop -c echo pytest"),
        ("rm -rf", "rm -f x; git rm -rf y"),
        ("deploy --env prod", "deploy --env staging"),
    ],
)
def test_words_that_are_only_text_or_another_command_do_not(trigger, line):
    assert not meets(trigger, line)


@pytest.mark.parametrize("text", ["", "--force", "make && make test", "A=1", "# note"])
def test_a_trigger_is_one_command(text):
    assert not is_trigger(text)


WORDS = st.lists(st.sampled_from(["git", "uv", "run", "-C", "-exec", "find", "'", "a=", "-", ";", "docker", "*", "./"]))


@given(WORDS.map(" ".join), WORDS.map(" ".join))
def test_any_trigger_can_be_tried_on_any_line(trigger, line):
    assert not meets(trigger, f"# {line}")
    assert meets(trigger, f"true; {line}") == meets(trigger, line) or "'" in line
