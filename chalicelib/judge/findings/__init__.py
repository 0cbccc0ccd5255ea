"""Pure checks, which turn the facts about an orphan into findings. `checks.py` lists them."""
