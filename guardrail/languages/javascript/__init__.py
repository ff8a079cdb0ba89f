"""JavaScript, with TypeScript, JSX and the scripts of Vue and Svelte files: npm and tsc."""

from guardrail.languages._signs import Signs

# npm takes all of these, the slips of the fingers included.
INSTALL_WORDS = frozenset(
    {"install", "add", "i", "in", "ins", "inst", "insta", "instal", "isnt", "isnta", "isntal"}
    | {"isntall", "install-test", "it", "a"}
)
RUN_WORDS = frozenset({"exec", "x", "dlx"})
CREATE_WORDS = frozenset({"init", "create", "innit"})
RUNNERS = ("npx", "pnpx", "bunx")

_ACTIONS = "|".join(sorted(INSTALL_WORDS | RUN_WORDS | CREATE_WORDS, reverse=True))
_FRAMEWORKS = (
    "node next nuxt vue react express nest angular ember backbone three d3 chart p5 moment day "
    "alpine solid electron tensorflow babylon pixi leaflet pdf video discord ethers web3 passport"
)

SIGNS = Signs(
    name="javascript",
    title="JavaScript",
    noun="package",
    package_name=r"(?:@[\w.~-]+/)?[\w.~-]+",
    labels=frozenset(
        {"javascript", "js", "jsx", "mjs", "cjs", "node", "nodejs", "es6", "javascriptreact"}
        | {"typescript", "ts", "tsx", "mts", "cts", "typescriptreact", "vue", "svelte"}
    ),
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    manifests=(
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
        *("yarn.lock", "bun.lock", "tsconfig.json", "jsconfig.json"),
    ),
    installers=("npm", "pnpm", "yarn", "bun", "deno", *RUNNERS),
    skipped_folders=("node_modules", "bower_components", "dist", "build", "out", "coverage"),
    gates=("tsc", "tests", "run"),
    default_gates=("tsc",),
    manifest="package.json",
    manifest_labels=frozenset({"json", "jsonc", "json5"}),
    installs=(
        r"(?:(?:npm|pnpm|yarn|bun)[ \t]++"
        r"(?:(?:(?:--(?:filter|prefix|workspace|cwd|dir|registry)|-[wFC]|workspace)[ \t]++\S++"
        rf"|-\S++|global)[ \t]++){{0,4}}(?:{_ACTIONS})(?![\w-])|npx|pnpx|bunx"
        r"|(?:p?npm|bun pm)[ \t]++pkg[ \t]++set(?=[^\n]{0,200}ependencies[.\[])"
        r"|deno[ \t]++(?:add|install)(?=[^\n]{0,200}npm:))"
    ),
    source_trace=r"""\b(?:require|import)\(|\bimport (?:\\*["']|[\w$ ,*{}]{1,200}? from )""",
    source_hints=(
        ";",
        "{",
        "require(",
        "import(",
        *(w + q for w in ("from ", "import ") for q in "\"'\\"),
    ),
    manifest_hints=("ependencies",),
    keywords=("import", "export", "const", "let", "var", "function", "class", "async", "await"),
    import_words=("import", "from", "require"),
    formatters=("prettier",),
    not_files=tuple(f"{name}.js" for name in _FRAMEWORKS.split()),
    fetch_words=INSTALL_WORDS | {"ci", "update", "up", "upgrade"},
    add_command="npm install",
    example_packages=("zod", "express@5"),
    advisory_source="OSV's records of malicious packages",
)
