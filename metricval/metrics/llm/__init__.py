"""The LLM judge: its prompt, its client, and the scorer that joins them."""
