"""The edges of Guardrail: LLM clients, the proxy, agents and the command line."""
