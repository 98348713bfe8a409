"""The OpenAPI document. Importing apispec takes a while, so views do that on first use."""
