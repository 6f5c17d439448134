"""Path patching and ablation."""
