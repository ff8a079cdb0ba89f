"""The main job in each language, for an installed Guardrail: catch, re-prompt, build and log."""

from pathlib import Path

from guardrail import Guard, report_of

REPLIES = {
    "rust": ("use zorblax::Thing;\nfn main() {}", "fn main() { std::thread::yield_now(); }"),
    "python": ("import zorblax", "import os\nprint(os.getpid())"),
    "javascript": (
        'import z from "zorblax";',
        'import os from "node:os";\nconsole.log(os.arch());',
    ),
    "ruby": ('require "zorblax"', 'require "json"\nputs JSON.generate([1])'),
}

Path("names.txt").write_text("left-pad\n")
guard = Guard(languages="all", inventory=dict.fromkeys(REPLIES, "names.txt"))
for language, codes in REPLIES.items():
    replies = iter(f"```{language}\n{code}\n```" for code in codes)
    report = report_of(guard.wrap(lambda messages, replies=replies: next(replies))(messages=[]))
    gates = [gate.gate for gate in report.gates if gate.status == "passed"]
    print(language, report.verdict, report.model_calls, *gates)
