//! Why bytes could not be read or written.

/// A codec's failure. `Copy` and unformatted, so that junk costs nothing to refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    /// The data ended in the middle of a field.
    #[error("the data ends in the middle of a field")]
    Truncated,
    /// What was written does not fit the buffer or its length field.
    #[error("the data does not fit its buffer")]
    Overflow,
    /// Messages carry no length, so nothing after an unknown one can be read.
    #[error("unknown message id {0}")]
    UnknownMessage(u8),
    /// A field holds something that the protocol forbids.
    #[error("{0}")]
    Invalid(&'static str),
}
