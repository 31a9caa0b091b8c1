"""Outside judges: cases whose expected values come from another runtime or framework."""
