"""Pictures. `content` decides what one says; `svg`, `dot` and `mermaid` only write that down."""
