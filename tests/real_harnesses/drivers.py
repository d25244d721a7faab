"""Each harness, run headless with nothing of this machine's: a new home, a dummy key and the scripted model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests.agents.hooks.hooked import wait_for_spool
from tests.project import ROOT, Project
from tests.real_harnesses.model import Move

PACKAGES = ROOT / ".harnesses" / "node_modules"
KEY = "not-a-real-key"
RULE = "Releases wait for the heron review"
ERROR = "ModuleNotFoundError: No module named 'axolotl_core'"
CURE = "Run make vendor-axolotl"
_SECONDS_FOR_A_RUN = 240


class Driver:
    """A subclass says how its harness is configured and started, and how its model calls each kind of tool."""

    def __init__(self, folder, model):
        self.model = model
        self.folder, self.home = folder, folder / "home"
        self.project = Project(folder / "project")
        self._processes = []
        for name in ("home", "bin", "tmp"):
            (folder / name).mkdir()
        (folder / "bin" / "node").symlink_to(shutil.which("node"))
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{folder / 'bin'}:/usr/bin:/bin",
            "TMPDIR": str(folder / "tmp"),
            "XDG_RUNTIME_DIR": str(folder / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
        }
        self.put(".profile", f"PATH={self.environment['PATH']}\n")  # a login shell forgets PATH
        self.wrap_goldenfish("")
        self._make_project()
        self.configure()

    def wrap_goldenfish(self, first):
        """Put goldenfish on the harness's PATH, behind a line of shell."""
        program = self.folder / "bin" / "goldenfish"
        program.write_text(f'#!/bin/sh\n{first}\nexec {Path(sys.executable).with_name("goldenfish")} "$@"\n')
        program.chmod(0o755)

    def _make_project(self):
        self.project.git("init", "-q")
        self.project.write("build.sh", f'echo building\necho "{ERROR}" >&2\nexit 3\n')
        self.project.write("notes.txt", f"Last week it said:\n{ERROR}\n")
        self.project.write("src/app.py", "STATE = 'broken'\n")
        self.memory = self.project.init().open()
        self.memory.learn.fact(RULE, pinned=True)
        self.memory.learn.fix("Axolotl is not vendored", error=ERROR, solution=f"{CURE} 2>&1")

    def put(self, name, content):
        """Save a file in the harness's home."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def set_up(self, *flags):
        self.project.run("setup", self.name, *flags, env={"HOME": str(self.home)})
        self.project.commit()

    def start(self, script, *flags, folder=".", trusting=True):
        """With `trusting`, the user has allowed every tool. Without, only what `setup` approved can run."""
        cwd = self.project.path / folder
        with open(self.folder / "output.log", "a") as log:
            process = subprocess.Popen(
                [*map(str, self.command(script.prompt, flags, trusting))],
                cwd=cwd,
                env={**self.environment, "PWD": str(cwd)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def play(self, *moves, flags=(), **options):
        """Run a whole session, and give its script."""
        script = self.model.script(*moves)
        status = self.start(script, *flags, **options).wait(_SECONDS_FOR_A_RUN)
        assert (status, script.played >= max(1, len(moves))) == (0, True), (self.folder / "output.log").read_text()
        wait_for_spool(self.project)
        return script

    def kill(self):
        """End the newest session as a closed terminal or a crash would, with no word to any hook."""
        time.sleep(1)  # a harness writes its transcript a little behind
        os.killpg(self._processes[-1].pid, signal.SIGKILL)

    def stop(self):
        for process in self._processes:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        wait_for_spool(self.project)

    def turns(self):
        records = [record for record in self.memory.export().records if record["kind"] == "turn"]
        return [turn["text"] for turn in sorted(records, key=lambda turn: (turn["session"], turn["seq"]))]


class ClaudeCode(Driver):
    name = "claude-code"

    def configure(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_TMPDIR": self.environment["TMPDIR"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.put(".claude.json", {"projects": {str(self.project.path): {"hasTrustDialogAccepted": True}}})

    def command(self, prompt, flags, trusting):
        program = next(PACKAGES.glob("@anthropic-ai/claude-code-linux-*/claude"))
        allowed = ["--allowedTools", "Bash,Write,Agent,TaskCreate,TaskUpdate"] if trusting else []
        return [program, "-p", prompt, "--permission-mode", "default", *flags, *allowed]

    def shell(self, line):
        return Move(tool="Bash", arguments={"command": line})

    def read(self, path):
        return Move(tool="Read", arguments={"file_path": str(self.project.path / path)})

    def write(self, path):
        return Move(tool="Write", arguments={"file_path": str(self.project.path / path), "content": "new\n"})

    def plan(self, done, active, *pending):
        titles = [done, active, *pending]
        created = [Move(tool="TaskCreate", arguments={"subject": title, "description": "-"}) for title in titles]
        statuses = {"1": "completed", "2": "in_progress"}
        return created + [Move(tool="TaskUpdate", arguments={"taskId": id, "status": s}) for id, s in statuses.items()]

    def delegate(self, script):
        arguments = {"description": "Help", "prompt": script.prompt, "run_in_background": False}
        return [Move(tool="Agent", arguments={**arguments, "subagent_type": "general-purpose"})]

    def mcp(self, tool, **arguments):
        return Move(tool=f"mcp__goldenfish__{tool}", arguments=arguments)


class Codex(Driver):
    name = "codex"

    def configure(self):
        self.environment["SCRIPTED_KEY"] = KEY
        settings = (
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "tools.update_plan.enabled = true",
            # The project lies in the temporary folder, which the sandbox would otherwise leave open.
            "sandbox_workspace_write.exclude_slash_tmp = true",
            f'projects."{self.project.path}".trust_level = "trusted"',
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.model.url}/v1"',
            'env_key = "SCRIPTED_KEY"',
            'wire_api = "responses"',
        )
        self.put(".codex/config.toml", "\n".join(settings))

    def command(self, prompt, flags, trusting):
        # This is Codex's flag for automation whose hooks have been vetted. It stands for the user's `/hooks`.
        vetted = "--dangerously-bypass-hook-trust"
        return [PACKAGES / ".bin/codex", "exec", vetted, "--sandbox", "workspace-write", *flags, prompt]

    def _script(self, tool, argument):
        return Move(tool="exec", arguments=f"text(await tools.{tool}({json.dumps(argument)}))")

    def shell(self, line):
        return self._script("exec_command", {"cmd": line})

    def read(self, path):
        return self.shell(f"sed -n '1,20p' {path}")

    def write(self, path):
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch")

    def plan(self, *titles):

        return [self._script("update_plan", {"plan": plan}) for plan in _plans("step", *titles)]

    def delegate(self, script):
        spawn = Move(tool="spawn_agent", namespace="collaboration")
        spawn.arguments = {"task_name": "helper", "message": script.prompt}
        return [spawn, Move(tool="wait_agent", namespace="collaboration", arguments={"timeout_ms": 60_000})]

    def mcp(self, tool, **arguments):
        return self._script(f"mcp__goldenfish__{tool}", arguments)


class Gemini(Driver):
    name = "gemini"

    def configure(self):
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        self.put(".gemini/trustedFolders.json", {str(self.project.path): "TRUST_FOLDER"})
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.put(".gemini/settings.json", settings)

    def command(self, prompt, flags, trusting):
        mode = ["--approval-mode", "yolo" if trusting else "default"]
        return [PACKAGES / ".bin/gemini", "--model", "gemini-2.5-pro", *mode, *flags, "--prompt", prompt]

    def shell(self, line):
        return Move(tool="run_shell_command", arguments={"command": line})

    def read(self, path):
        return Move(tool="read_file", arguments={"file_path": path})

    def write(self, path):
        return Move(tool="write_file", arguments={"file_path": path, "content": "new\n"})

    def plan(self, *titles):
        return [Move(tool="write_todos", arguments={"todos": plan}) for plan in _plans("description", *titles)]

    def delegate(self, script):
        script.moves.append(Move(tool="complete_task", arguments={"result": {"response": "Done."}}))
        return [Move(tool="invoke_agent", arguments={"agent_name": "generalist", "prompt": script.prompt})]

    def mcp(self, tool, **arguments):
        return Move(tool=f"mcp_goldenfish_{tool}", arguments=arguments)


class OpenCode(Driver):
    name = "opencode"

    def configure(self):
        for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.environment[f"OPENCODE_DISABLE_{part}"] = "1"
        model = {"limit": {"context": 200_000, "output": 8000}}
        provider = {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}, "models": {"scripted": model}}
        settings = {"share": "disabled", "model": "anthropic/scripted", "provider": {"anthropic": provider}}
        self.put(".config/opencode/opencode.json", settings)
        self.put(".npmrc", "offline=true\n")

    def command(self, prompt, flags, trusting):
        return [min(PACKAGES.glob("opencode-linux-*/bin/opencode")), "run", *flags, prompt]

    def shell(self, line):
        return Move(tool="bash", arguments={"command": line, "description": "Run it"})

    def read(self, path):
        return Move(tool="read", arguments={"filePath": path})

    def write(self, path):
        return Move(tool="write", arguments={"filePath": path, "content": "new\n"})

    def plan(self, *titles):
        plans = ([{**item, "priority": "medium"} for item in plan] for plan in _plans("content", *titles))
        return [Move(tool="todowrite", arguments={"todos": plan}) for plan in plans]

    def delegate(self, script):
        arguments = {"description": "Help", "prompt": script.prompt, "subagent_type": "general"}
        return [Move(tool="task", arguments=arguments)]

    def mcp(self, tool, **arguments):
        return Move(tool=f"goldenfish_{tool}", arguments=arguments)


class Copilot(Driver):
    name = "copilot"

    def configure(self):
        provider = {"TYPE": "anthropic", "BASE_URL": self.model.url, "API_KEY": KEY}
        self.environment |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
        self.environment |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
        self.environment["COPILOT_MODEL"] = "claude-sonnet-4.5"
        self.put(".copilot/config.json", {"trustedFolders": [str(self.project.path)]})
        # It unpacks itself there, which takes longer than most tests.
        (unpacked := PACKAGES.parent / "copilot-unpacked").mkdir(exist_ok=True)
        if not (link := self.home / ".cache/copilot/pkg").exists():
            link.parent.mkdir(parents=True)
            link.symlink_to(unpacked)

    def command(self, prompt, flags, trusting):
        allowed = ["--allow-all-tools", "--allow-all-paths"] if trusting else []
        return [next(PACKAGES.glob("@github/copilot-linux-*/copilot")), "--prompt", prompt, *allowed, *flags]

    def shell(self, line):
        return Move(tool="bash", arguments={"command": line, "description": "Run it"})

    def read(self, path):
        return Move(tool="view", arguments={"path": str(self.project.path / path)})

    def write(self, path):
        (self.project.path / path).parent.mkdir(parents=True, exist_ok=True)  # its tool makes no folder
        return Move(tool="create", arguments={"path": str(self.project.path / path), "file_text": "new\n"})

    def plan(self, *titles):
        return []  # it keeps its plan in a database, which goldenfish does not read

    def delegate(self, script):
        arguments = {"description": "Help", "prompt": script.prompt, "agent_type": "general-purpose"}
        return [Move(tool="task", arguments={**arguments, "name": "helper", "mode": "sync"})]

    def mcp(self, tool, **arguments):
        return Move(tool=f"goldenfish-{tool}", arguments=arguments)


def _plans(title_key, done, active, *pending):
    """A whole plan as it is first written, and again once its first item is done and its second begun."""
    later = {done: "completed", active: "in_progress"}
    for statuses in ({}, later):
        yield [{title_key: title, "status": statuses.get(title, "pending")} for title in (done, active, *pending)]


DRIVERS = {driver.name: driver for driver in (ClaudeCode, Codex, Gemini, OpenCode, Copilot)}
