import shutil
import sys
import venv
from pathlib import Path

import pytest

from tests.project import ROOT, Project

PACKAGED = ("goldenfish", ".memory-template", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_inits_learns_and_recalls(tmp_path, source):
    checkout = Project(tmp_path / "checkout")
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, checkout.path / name)
    checkout.git("init", "-q")
    checkout.commit()
    # The new environment borrows this one's dependencies, so that the test needs no network.
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    (site,) = (tmp_path / "env" / "lib").glob("python*/site-packages")
    (site / "borrowed.pth").write_text("\n".join(path for path in sys.path if path.endswith("-packages")))
    pip = ("-m", "pip", "--python", python)
    offline = ("-q", "--no-deps", "--no-build-isolation", "--no-index")
    wanted = f"git+{checkout.path.as_uri()}"
    if source == "wheel":
        checkout.run(*pip, "wheel", *offline, "-w", tmp_path, ".", program=sys.executable)
        (wanted,) = tmp_path.glob("*.whl")
    checkout.run(*pip, "install", *offline, "--ignore-installed", wanted, program=sys.executable)
    shutil.rmtree(checkout.path)

    project, fish = Project(tmp_path / "project"), python.with_name("fish")
    assert Path(
        project.run("-c", "import goldenfish; print(goldenfish.__file__)", program=python).out.strip()
    ).is_relative_to(site)
    project.run("init", program=fish)
    project.run("learn", "fact", "The walrus eats at noon", program=fish)
    assert "noon" in project.run("recall", "walrus", program=python.with_name("goldenfish")).out
    template = ROOT / ".memory-template"
    assert {str(path.relative_to(template)) for path in template.rglob("*") if path.is_file()} <= set(project.files())
    assert (site / "goldenfish" / "py.typed").exists()
