//! Protocol 24 to the bit: codecs that hold no connection state.
