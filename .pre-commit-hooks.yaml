- id: guardrail
  name: guardrail
  description: Stops a commit that brings in an invented or unsafe Rust crate.
  entry: guardrail check
  args: [--gates, none]
  language: python
  files: (\.rs|(^|/)Cargo\.toml)$
  require_serial: true
- id: guardrail-python
  name: guardrail (Python)
  description: Stops a commit that brings in an invented or unsafe Python package.
  entry: guardrail check --languages python
  args: [--gates, none]
  language: python
  files: (\.(pyi?|ipynb)|(^|/)(pyproject\.toml|setup\.cfg|Pipfile|[^/]*requirements[^/]*\.txt))$
  require_serial: true
