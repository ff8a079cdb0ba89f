- id: guardrail
  name: guardrail
  description: Stops a commit that brings in an invented or unsafe package.
  entry: guardrail check --skip-other-files
  args: [--gates, none]
  language: python
  files: |
    (?ix)(
      \.(rs|py[iw]?|ipynb|[cm]?[jt]s|[jt]sx|vue|svelte|rb|rake|gemspec|gemfile)
      | rakefile | config\.ru | requirements/?[^/]*\.(txt|in)
      | (^|/)(
        (cargo|pyproject|pylock[^/]*)\.toml | setup\.cfg | pipfile | gemfile | gems\.locked
        | (pipfile|uv|poetry|pdm|yarn|bun|gemfile)\.lock | pnpm-lock\.yaml
        | (package|package-lock|npm-shrinkwrap|[jt]sconfig)\.json
      )
    )$
  require_serial: true
