//! Maps: built-in and VBSP, with traces and visibility.

pub struct Map;
