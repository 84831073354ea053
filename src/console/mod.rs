//! The console: tokeniser, registry, command buffer and launch line.
