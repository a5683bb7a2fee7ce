"""The catalog over HTTP and MCP: thin, over the library's public API."""
