"""Files to cases: JSON, JSON Lines, YAML, CSV and TSV."""

from digline.datasets._load import load_cases, load_pack

__all__ = ["load_cases", "load_pack"]
