- id: guardrail
  name: guardrail
  description: Stops a commit that brings in an invented or unsafe Rust crate.
  entry: guardrail check
  args: [--gates, none]
  language: python
  files: (\.rs|(^|/)Cargo\.toml)$
  require_serial: true
