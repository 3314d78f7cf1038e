# The LLMs that studies may send posts to. A variant that names one runs only if it is set up here,
# so by default nothing is sent and nothing is paid for. The keys are those of `rewrite` in
# params.yaml. To set one up, uncomment it.

# gpt-4:  # the paper's GPT-4 is retired, so a current model replaces it
#   backend: openai
#   model: gpt-6-luna
#   base_url: https://api.openai.com/v1

# qwen:
#   backend: transformers
#   model: Qwen/Qwen2.5-7B-Instruct
