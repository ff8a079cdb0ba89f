"""Starts each real agent against a scripted model on loopback, in a home folder of its own."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from guardrail_adapters.hook._install import add_server
from guardrail_adapters.testing import Raw, Say, ScriptedModel
from tests.agents.projects import write
from tests.support.command import BIN
from tests.support.ecosystem import node_env
from tests.support.npm import NpmRegistry

SERVER = {"command": str(BIN / "guardrail"), "args": ["mcp"]}
LOOKUP = "guardrail_lookup_crates"


def environment(home):
    """Nothing of the tester's own is passed on but the Rust toolchain, and cargo is offline."""
    return {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "CARGO_NET_OFFLINE": "true",
        "DO_NOT_TRACK": "1",
    }


class Claude:
    name = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"

    def shell(self, command):
        return "Bash", {"command": command}

    def read(self, file):
        return [("Read", {"file_path": str(file)})]

    def edit(self, file, old, new):
        return "Edit", {"file_path": str(file), "old_string": old, "new_string": new}

    def look_up(self, name):
        return f"mcp__guardrail__{LOOKUP}", {"names": [name]}

    @contextmanager
    def session(self, steps, home, project):
        """Yields the command, its variables, and the requests that the model gets."""
        # npm may be set not to run the script that puts the binary in place; this finds it.
        wrapper = _modules(self) / "@anthropic-ai/claude-code/cli-wrapper.cjs"
        servers = json.dumps({"mcpServers": {"guardrail": SERVER}})
        command = ["node", wrapper, "-p", "Go.", "--mcp-config", servers]
        command += ["--allowedTools", "Bash,Read,Edit,mcp__guardrail"]
        with _chat_model(steps) as model:
            variables = {
                "ANTHROPIC_BASE_URL": model.url,
                "ANTHROPIC_API_KEY": "scripted",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "DISABLE_AUTOUPDATER": "1",
                "DISABLE_ERROR_REPORTING": "1",
                "DISABLE_TELEMETRY": "1",
                "MCP_CONNECTION_NONBLOCKING": "false",
            }
            yield command, variables, model.requests


class Codex:
    name = "codex"
    package = "@openai/codex@0.177.3"

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def read(self, file):
        return []

    def edit(self, file, old, new):
        lines = [*(f"-{each}" for each in old.split("\n")), *(f"+{e}" for e in new.split("\n"))]
        patch = ["*** Begin Patch", f"*** Update File: {file}", "@@", *lines, "*** End Patch"]
        return self.shell("\n".join(["apply_patch <<'EOF'", *patch, "EOF"]))

    def look_up(self, name):
        """Codex wants an MCP tool's namespace beside its name, which `Say` has no place for."""
        call = {"type": "function_call", "call_id": "lookup", "namespace": "mcp__guardrail"}
        call |= {"name": LOOKUP, "arguments": json.dumps({"names": [name]})}
        events = [
            {"type": "response.output_item.done", "item": call},
            {"type": "response.completed", "response": {"id": "resp_lookup"}},
        ]
        return Raw("".join(f"data: {json.dumps(each)}\n\n" for each in events), "text/event-stream")

    @staticmethod
    def settings(model, base_url):
        """With these, Codex speaks to nobody else."""
        return f"""
            model = "{model}"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            features.apps = false
            otel = {{ exporter = "none", metrics_exporter = "none" }}
            model_providers.scripted = {{ name = "scripted", base_url = "{base_url}" }}
        """

    @contextmanager
    def session(self, steps, home, project):
        with ScriptedModel(*map(_say, steps), always="Done.") as model:
            settings = f"""
                {self.settings("scripted", model.openai_url)}
                projects."{project}".trust_level = "trusted"
                [mcp_servers.guardrail]
                command = "{SERVER["command"]}"
                args = ["mcp"]
                required = true
                startup_timeout_sec = 60
            """
            write(home, {".codex/config.toml": settings})
            # The only hook is the one under test. Codex's sandbox cannot start in every container.
            flags = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
            yield [_modules(self) / ".bin/codex", "exec", *flags, "Go."], {}, model.requests


class Gemini:
    name = "gemini"
    package = "@google/gemini-cli@0.72.0"

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def read(self, file):
        return []

    def edit(self, file, old, new):
        change = {"instruction": "Change it.", "old_string": old, "new_string": new}
        return "replace", {"file_path": str(file), **change}

    def look_up(self, name):
        return f"mcp_guardrail_{LOOKUP}", {"names": [name]}

    @contextmanager
    def session(self, steps, home, project):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "mcpServers": {"guardrail": SERVER},
        }
        write(home, {".gemini/settings.json": json.dumps(settings)})
        command = [_modules(self) / ".bin/gemini", "-m", "scripted", "--yolo", "-p", "Go."]
        with ThreadingHTTPServer(("127.0.0.1", 0), _GeminiModel) as server:
            server.script, server.requests = iter(steps), []
            threading.Thread(target=server.serve_forever, daemon=True).start()
            variables = {
                "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{server.server_port}",
                "GEMINI_API_KEY": "scripted",
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_CLI_NO_RELAUNCH": "true",
            }
            try:
                yield command, variables, server.requests
            finally:
                server.shutdown()


class Copilot:
    name = "copilot"
    package = "@github/copilot@1.0.102"

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it."}

    def read(self, file):
        return []

    def edit(self, file, old, new):
        return "edit", {"path": str(file), "old_str": old, "new_str": new}

    def look_up(self, name):
        return f"guardrail-{LOOKUP}", {"names": [name]}

    @contextmanager
    def session(self, steps, home, project):
        add_server(self.name, str(BIN / "guardrail"))
        with _chat_model(steps) as model:
            variables = {
                "COPILOT_OFFLINE": "true",
                "COPILOT_AUTO_UPDATE": "false",
                "COPILOT_PROVIDER_BASE_URL": model.openai_url,
                "COPILOT_MODEL": "scripted",
                # With `-p` there is nobody to ask whether the folder is trusted.
                "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
                "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP": "true",
            }
            command = [_modules(self) / ".bin/copilot", "--allow-all-tools", "-p", "Go."]
            yield command, variables, model.requests


class OpenCode:
    name = "opencode"
    package = "opencode-ai@1.19.5"

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it."}

    def read(self, file):
        return [("read", {"filePath": str(file)})]

    def edit(self, file, old, new):
        return "edit", {"filePath": str(file), "oldString": old, "newString": new}

    def look_up(self, name):
        return f"guardrail_{LOOKUP}", {"names": [name]}

    @contextmanager
    def session(self, steps, home, project):
        add_server(self.name, str(BIN / "guardrail"))
        # It would install its plug-in library at start, and does without.
        with _chat_model(steps) as model, NpmRegistry() as npm:
            options = {"baseURL": model.openai_url, "apiKey": "scripted"}
            provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
            settings = {"model": "scripted/m", "provider": {"scripted": provider}}
            settings |= {"enabled_providers": ["scripted"], "share": "disabled"}
            settings |= dict.fromkeys(("lsp", "formatter", "snapshot"), False)
            downloads = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
            variables = {f"OPENCODE_DISABLE_{each}": "true" for each in downloads} | {
                "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
                "npm_config_registry": npm.url,
            }
            yield [_modules(self) / ".bin/opencode", "run", "Go."], variables, model.requests


def _chat_model(steps):
    script = iter(steps)
    return ScriptedModel(
        always=lambda request: _say(next(script, "Done.")) if request.get("tools") else "A title"
    )


class _GeminiModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_turn = "streamGenerateContent" in self.path
        if is_turn:
            self.server.requests.append(request)
        step = next(self.server.script, "Done.") if is_turn else "{}"
        is_text = isinstance(step, str)
        part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        body = json.dumps({"candidates": [candidate]})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_turn else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\n" if is_turn else body).encode())

    def log_message(self, *_):
        pass


def _say(step):
    return Say(tool_calls=[step]) if isinstance(step, tuple) else step


def _modules(agent):
    return node_env(f"agent-{agent.name}", agent.package) / "node_modules"
