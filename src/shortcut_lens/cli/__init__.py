"""The shortcut-lens command."""
