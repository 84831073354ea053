//! The net channel: sequencing, reliable transfers, splitting and rate.
