# With Guardrail installed beside litellm[proxy], and LITELLM_MASTER_KEY set:
#   litellm --config litellm_proxy.yaml
model_list:
  - model_name: coder
    litellm_params:
      model: openai/gpt-4o
  - model_name: claude
    litellm_params:
      model: anthropic/claude-sonnet-4-5

guardrails:
  - guardrail_name: rust
    litellm_params:
      guardrail: guardrail_adapters.litellm_plugin.CrateGuardrail
      mode: post_call
      default_on: true
      # Any keyword of `Guard`.
      settings:
        max_regenerations: 2
