"""Python: PyPI, pip and uv, and the type checker ty."""

from guardrail.languages._signs import Signs

_OPTIONS = r"(?:-\S++[ \t]++){0,4}"

SIGNS = Signs(
    name="python",
    title="Python",
    noun="package",
    package_name=r"[A-Za-z0-9][\w.-]*",
    labels=frozenset({"python", "py", "python3", "py3", "pycon", "ipython", "ipython3", "pyi"}),
    suffixes=(".py", ".pyi", ".pyw", ".ipynb"),
    manifests=(
        *("pyproject.toml", "requirements.txt", "requirements*.txt", "*requirements.txt"),
        *("requirements*.in", "requirements/*.txt", "requirements/*.in"),
        *("setup.cfg", "pipfile", "pipfile.lock", "pylock*.toml"),
        *("uv.lock", "poetry.lock", "pdm.lock"),
    ),
    installers=("pip", "pip3", "pipx", "pipenv", "uv", "uvx", "poetry", "pdm", "rye"),
    skipped_folders=("build", "dist", "site-packages", "__pypackages__"),
    gates=("ty", "tests", "run"),
    default_gates=("ty",),
    manifest="pyproject.toml",
    manifest_labels=frozenset({"toml", "ini", "cfg", "requirements", "pip", "pip-requirements"}),
    installs=(
        rf"(?:py(?:thon[\d.]*+)?[ \t]++(?:-[^m\s]\S*+[ \t]++){{0,4}}-m[ \t]*+)?"
        rf"(?:pip[\d.]*+[ \t]++{_OPTIONS}(?:install|download|wheel)"
        rf"|uv[ \t]++{_OPTIONS}(?:add|pip[ \t]++install|tool[ \t]++(?:install|run)"
        r"|run(?=[^\n]{0,200}[ \t](?:--with|-w)\b))"
        rf"|uvx|pipx[ \t]++{_OPTIONS}(?:install|run|inject)"
        rf"|(?:poetry|pdm|rye)[ \t]++{_OPTIONS}add|pipenv[ \t]++install)"
    ),
    source_trace=r"\bfrom [\w.]++ import [\w(*]|\bdef \w++\([^\n]{0,200}:|\bimport [\w.]++ as \w"
    r"|(?:^|\n|\\n)import [a-z_][\w.]*+(?:\n|\\n|$)",
    source_hints=("import", "(", "="),
    manifest_hints=("requirements", "- pip:"),
    keywords=("import", "from", "def", "class", "async"),
    import_words=("import",),
    lookalikes=("swift", "kotlin", "scala", "haskell", "julia", "nim", "mojo", "cython"),
    not_files=("discord.py", "web3.py", "web.py"),
    long_string=('"""', '"""'),
    folder_marks=("pyvenv.cfg", "conda-meta"),
    fetch_words=frozenset({"sync", "lock", "run", "-r", "--requirement", "-e", "."}),
    add_command="pip install",
    example_packages=("requests", "numpy@2"),
    advisory_source="a folder of OSV records",
)
